package ledger_test

import (
	"testing"
	"time"

	"github.com/lumen/lumen/services/policy/internal/rule"
)

func TestACallInFlightIsATwinOnlyOnceItsAnswerIsUnlikely(t *testing.T) {
	for name, c := range map[string]struct {
		then func(w *workspace)
		want string
	}{
		"nothing":         {func(*workspace) {}, "APPROVED"},
		"its lease ended": {func(w *workspace) { w.sql("UPDATE operations SET expires_at = now() WHERE workspace = $1", w.name) }, "AWAITING_APPROVAL"},
		"it was cancelled": {func(w *workspace) {
			w.sql("UPDATE operations SET cancelled_at = now() WHERE workspace = $1", w.name)
		}, "AWAITING_APPROVAL"},
		"its adapter's stream broke":    {func(w *workspace) { must(0, w.LoseAdapter(t.Context(), w.name, "second")) }, "AWAITING_APPROVAL"},
		"an earlier stream of it broke": {func(w *workspace) { must(0, w.LoseAdapter(t.Context(), w.name, "first")) }, "APPROVED"},
		"its adapter went unseen":       {func(w *workspace) { must(0, w.SeeAdapter(t.Context(), w.name, "second", 0)) }, "AWAITING_APPROVAL"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.grantStanding(10, "")
			for _, stream := range []string{"first", "second"} {
				must(0, w.SeeAdapter(t.Context(), w.name, stream, time.Hour))
			}
			w.admit("granted", w.begin("first", "{}"))
			c.then(w)
			w.admit(c.want+" APPROVED", w.withAttempt(5).check("same", "{}"), w.check("other", `{"a":1}`))
		})
	}
}

func TestATwinIsReleasedOnlyIfNoSuchCallTookEffect(t *testing.T) {
	for name, c := range map[string]struct {
		older, newer rule.State
		want         rule.State
	}{
		"both failed":         {rule.Failed, rule.Failed, rule.Approved},
		"the older succeeded": {rule.Succeeded, rule.Failed, rule.Awaiting},
		"the newer succeeded": {rule.Failed, rule.Succeeded, rule.Awaiting},
	} {
		for _, order := range [][]int{{0, 1}, {1, 0}} {
			t.Run(name, func(t *testing.T) {
				w := newWorkspace(t)
				w.grantStanding(2, "")
				older, newer, twin := w.begin("older", `{"a":1}`), w.begin("newer", `{"a":1}`), w.check("twin", `{"a":1}`)
				w.admit("granted granted", older, newer)
				w.grantStanding(10, `{"required":["a"]}`)
				w.report(finish(older, rule.Ambiguous, lost))
				w.report(finish(newer, rule.Ambiguous, lost))
				w.admit("AWAITING_APPROVAL", twin)
				for _, i := range order {
					w.wantState(twin, rule.Awaiting)
					if i == 0 {
						must(w.Resolve(t.Context(), w.review(older), c.older))
					} else {
						must(w.Resolve(t.Context(), w.review(newer), c.newer))
					}
				}
				if r := w.wantState(twin, c.want); r.TwinID != "" {
					t.Errorf("it still names %s", r.TwinID)
				}
			})
		}
	}
}

func TestALateOutcomeReleasesTwinsAtTheNextSweep(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(10, "")
	first, twin := w.lose("first"), w.check("twin", "{}")
	w.admit("AWAITING_APPROVAL", twin)
	w.report(finish(first, rule.Failed, notSent))
	must(0, w.Sweep(t.Context()))
	must(0, w.Sweep(t.Context()))
	w.admit("granted", w.begin("twin", "{}"))
	if got := w.actions(twin); got != "awaiting_approval twin_settled approved dispatched" {
		t.Errorf("audited %q", got)
	}
}

func TestAReleasedTwinStillNeedsAStandingApprovalThatItMeets(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(1, "")
	first, twin := w.lose("first"), w.check("twin", "{}")
	w.grantStanding(10, `{"required":["a"]}`)
	w.admit("AWAITING_APPROVAL", twin)
	must(w.Resolve(t.Context(), w.review(first), rule.Failed))
	w.wantState(twin, rule.Awaiting)
}
