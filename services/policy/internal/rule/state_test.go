package rule

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
)

var (
	open    = []State{Unrecorded, Awaiting, Approved, Dispatched, Ambiguous}
	settled = []State{Succeeded, Failed, Denied, Expired, Cancelled, Refused}
	states  = slices.Concat(open, settled)
)

func TestNoPathThroughTheLedgerSendsACallTwice(t *testing.T) {
	property(t, func(t *rapid.T) {
		o := &Operation{Pin: Pin{ToolID: oneOf(t, "tool", echo, tool.CreateIssueComment)}}
		var path []State
		for sent := false; len(path) < 12; path = append(path, o.State) {
			next := slices.DeleteFunc(slices.Clone(states), func(to State) bool { return !o.CanMove(to) })
			if (len(next) == 0) != slices.Contains(settled, o.State) {
				t.Fatalf("%v can go on to %v", path, next)
			}
			if o.State != Unrecorded && o.State.Unsent() != o.CanMove(Refused) {
				t.Fatalf("%s is unsent and cannot be stopped, or the reverse", o.State)
			}
			if len(next) == 0 {
				return
			}
			to := oneOf(t, "to", next...)
			provenAbsent := o.Pin.ToolID == tool.CreateIssueComment && sent && to == Approved
			isOutcome := to == Succeeded || to == Failed || to == Ambiguous
			if sent != isOutcome && !provenAbsent || to == Dispatched && o.State == Awaiting {
				t.Fatalf("%v can go on to %s", path, to)
			}
			o.State, sent = to, to == Dispatched || to == Ambiguous
		}
	})
}

func anyOperation(t *rapid.T) *Operation {
	return &Operation{
		Pin: oneOf(t, "tool", Pin{ToolID: echo}, Pin{ToolID: echo, Terms: tool.Terms{ReadOnly: true}},
			Pin{ToolID: tool.CreateIssueComment}, Pin{ToolID: tool.ReadIssue}),
		State:      oneOf(t, "state", states[1:]...),
		DispatchID: "one", ExpiresAt: around(t, "expiry", now),
	}
}

func TestTimeEndsWaitsApprovalsAndLeasesAndNothingElse(t *testing.T) {
	property(t, func(t *rapid.T) {
		o := anyOperation(t)
		want := map[State]State{Awaiting: Expired, Approved: Expired, Dispatched: Ambiguous}[o.State]
		if o.ExpiresAt.After(now) {
			want = Unrecorded
		} else if want == Ambiguous && (o.Pin.ToolID == tool.ReadIssue || o.Pin.ReadOnly) {
			want = Failed
		}
		if m := Lapse(o, now); m.To != want || want != Unrecorded && (!o.CanMove(want) || m.Why == nil) {
			t.Fatalf("%+v lapses to %+v", o, m)
		}
	})
}

func TestOnlyItsOwnDispatchSettlesACallAndOnlyOnce(t *testing.T) {
	property(t, func(t *rapid.T) {
		o, id, report := anyOperation(t), oneOf(t, "dispatch", "one", "two", ""), Move{oneOf(t, "report", Succeeded, Failed, Ambiguous), &fault.Error{}}
		want := report.To
		if id != "one" || o.State != Dispatched && o.State != Ambiguous || o.State == want {
			want = Unrecorded
		} else if want == Ambiguous && (o.Pin.ToolID == tool.ReadIssue || o.Pin.ReadOnly) {
			want = Failed
		}
		if m := Finish(o, id, report); m.To != want || want != Unrecorded && !o.CanMove(want) {
			t.Fatalf("%+v finishes as %+v", o, m)
		}
	})
}

func TestACommentIsAbsentOnlyToAScanBegunAfterItsSettleTime(t *testing.T) {
	const settle = time.Minute
	settledAt := now.Add(-time.Second)
	for name, c := range map[string]struct {
		scanned, approvalEnds time.Time
		want                  State
	}{
		"approval live":       {settledAt, now.Add(time.Microsecond), Approved},
		"approval ended":      {settledAt, now, Failed},
		"scanned too early":   {settledAt.Add(-time.Microsecond), now.Add(time.Hour), Unrecorded},
		"scanned in future":   {now.Add(time.Microsecond), now.Add(time.Hour), Unrecorded},
		"no time of scanning": {time.Time{}, now, Unrecorded},
	} {
		o := &Operation{Pin: Pin{ToolID: tool.CreateIssueComment}, State: Ambiguous, ExpiresAt: settledAt.Add(-settle), ApprovalExpiresAt: c.approvalEnds}
		if got := Absent(o, c.scanned, settle, now).To; got != c.want || got != Unrecorded && !o.CanMove(got) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
