package web

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	day          = 24 * time.Hour
	maxChartSpan = 31 * day
	maxBars      = 48
)

// outcomes are the chart's series, from the bottom of a bar.
var outcomes = [...]string{"succeeded", "unsent", "failed", "ambiguous"}

// chart is calls by outcome over time. Its bars are one unit wide, and 100 high at most.
type chart struct {
	From, To string
	// Step is what one bar spans.
	Step   string
	Peak   int64
	Bars   []bar
	Totals [len(outcomes)]segment
}

type bar struct {
	Label    string
	Segments []segment
}

type segment struct {
	Outcome   string
	Count     int64
	Y, Height float64
}

// chart covers the filters' hours, by default the last day's. It is nil if no count is kept of them.
func (r *request) chart(since, until *timestamppb.Timestamp, now time.Time) (*chart, error) {
	to := now
	if until != nil && until.AsTime().Before(now) {
		to = until.AsTime()
	}
	from := to.Add(time.Hour - day)
	if since != nil {
		from = since.AsTime()
	}
	if oldest := now.Add(-maxChartSpan); from.Before(oldest) {
		from = oldest
	}
	if !from.Before(to) {
		return nil, nil
	}
	step := time.Hour
	for _, longer := range []time.Duration{6 * time.Hour, day} {
		if to.Sub(from) > maxBars*step {
			step = longer
		}
	}
	from = from.UTC().Truncate(step)
	found, err := r.inbox.CountOutcomes(r.ctx, &policyv1.CountOutcomesRequest{
		Workspace: r.Query("workspace"), Since: timestamppb.New(from),
	})
	return drawChart(found.GetCounts(), from, to.UTC(), step), err
}

func drawChart(hours []*policyv1.OutcomeCount, from, to time.Time, step time.Duration) *chart {
	const layout = "Jan 2 15:04"
	counts := make([][len(outcomes)]int64, (to.Sub(from)-1)/step+1)
	for _, h := range hours {
		if at := h.GetHour().AsTime(); !at.Before(from) && at.Before(to) {
			for i, n := range [...]int64{h.GetSucceeded(), h.GetUnsent(), h.GetFailed(), h.GetAmbiguous()} {
				counts[at.Sub(from)/step][i] += n
			}
		}
	}
	c := &chart{From: from.Format(layout), To: to.Format(layout), Step: brief(step)}
	for _, n := range counts {
		c.Peak = max(c.Peak, n[0]+n[1]+n[2]+n[3])
	}
	for x, n := range counts {
		b, top := bar{Label: from.Add(time.Duration(x) * step).Format(layout)}, 100.0
		for i, outcome := range outcomes {
			c.Totals[i] = segment{Outcome: outcome, Count: c.Totals[i].Count + n[i]}
			if n[i] > 0 {
				// One failure among thousands of calls must still be seen.
				height := 2 + 92*float64(n[i])/float64(c.Peak)
				top -= height
				b.Label += fmt.Sprintf(", %d %s", n[i], outcome)
				b.Segments = append(b.Segments, segment{outcome, n[i], top, height})
			}
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}
