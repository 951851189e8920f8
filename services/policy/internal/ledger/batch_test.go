package ledger_test

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

func TestTheStepsOfOneBatchSeeEachOther(t *testing.T) {
	t.Run("one key is granted once", func(t *testing.T) {
		w := newWorkspace(t)
		w.grantStanding(10, "")
		first := w.begin("key", "{}")
		repeat := *first
		w.admit("APPROVED granted DISPATCHED granted ARGUMENTS_MISMATCH",
			w.check("key", "{}"), first, w.begin("key", "{}"), &repeat, w.begin("key", `{"a":1}`))
		if got := w.actions(first); got != "approved dispatched" {
			t.Errorf("audited %q", got)
		}
	})
	t.Run("a standing approval is not overspent", func(t *testing.T) {
		w := newWorkspace(t)
		w.grantStanding(2, "")
		w.admit("granted granted AWAITING_APPROVAL", w.begin("1", "{}"), w.withAttempt(5).begin("2", "{}"), w.begin("3", "{}"))
		w.admit("AWAITING_APPROVAL", w.begin("4", "{}"))
	})
	t.Run("nor is a budget, whichever tools share it", func(t *testing.T) {
		w := newWorkspace(t).withAttempt(2)
		read := w.calling(lookUp)
		w.grantStanding(10, "")
		read.grantStanding(10, "")
		w.admit("granted granted BUDGET_EXHAUSTED", w.begin("1", "{}"), read.begin("2", "{}"), w.begin("3", "{}"))
		w.admit("BUDGET_EXHAUSTED", w.begin("4", "{}"))
	})
	t.Run("a comment does not go beside its twin", func(t *testing.T) {
		w := newWorkspace(t).calling(tool.CreateIssueComment)
		one, two := w.check("1", "{}"), w.check("2", "{}")
		w.admit("AWAITING_APPROVAL AWAITING_APPROVAL", one, two)
		w.approve(one)
		w.approve(two)
		w.admit("granted REFUSED", w.begin("1", "{}"), w.begin("2", "{}"))
	})
	t.Run("the first outcome stands", func(t *testing.T) {
		w := newWorkspace(t)
		w.grantStanding(10, "")
		begin := w.begin("key", "{}")
		w.admit("granted", begin)
		w.report(finish(begin, rule.Succeeded, nil), finish(begin, rule.Failed, notSent))
		w.wantState(begin, rule.Succeeded)
	})
}

func TestAnAbandonedBeginLeavesNothingInFlightInAnyOrder(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(10, "")
	before, beside, after, lapsed := w.begin("1", "{}"), w.begin("2", "{}"), w.begin("3", "{}"), w.begin("4", `{"a":1}`)

	w.admit("granted granted", before, lapsed)
	w.sql("UPDATE operations SET expires_at = now() WHERE id = $1", lapsed.Answer.Operation.ID)
	must(0, w.Sweep(t.Context()))
	w.wantState(lapsed, rule.Ambiguous)
	w.commit(ledger.Batch{
		Admissions: []*ledger.Admission{beside},
		Outcomes:   []*ledger.Outcome{abandon(before), abandon(beside), abandon(after), abandon(lapsed)},
	})
	for _, begin := range []*ledger.Admission{before, beside, lapsed} {
		if r := w.wantState(begin, rule.Failed); r.Reason != corev1.Reason_REASON_NOT_SENT {
			t.Errorf("%s failed for %s", r.Key, r.Reason)
		}
	}
	w.admit("CANCELLED granted", after, w.begin("3", "{}"))
}

func TestAnotherWorkspaceCannotAbandonADispatch(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(1, "")
	begin := w.begin("key", "{}")
	w.admit("granted", begin)
	foreign := abandon(begin)
	foreign.Workspace = "elsewhere"
	w.report(foreign)
	w.wantState(begin, rule.Dispatched)
}

func TestAReadOnlyCallWithoutAnAnswerFailsAndMakesNoTwin(t *testing.T) {
	w := newWorkspace(t).calling(lookUp)
	w.admit("AWAITING_APPROVAL", w.begin("unapproved", "{}"))
	w.grantStanding(10, "")
	unanswered, lapsed := w.lose("lost"), w.begin("lapsed", "{}")
	w.admit("granted", lapsed)
	w.sql("UPDATE operations SET expires_at = now() WHERE id = $1", lapsed.Answer.Operation.ID)
	w.admit("granted", w.begin("again", "{}"))
	must(0, w.Sweep(t.Context()))
	for _, begin := range []*ledger.Admission{unanswered, lapsed} {
		if r := w.wantState(begin, rule.Failed); !strings.Contains(r.Message, "may have been sent") || !r.Pin.ReadOnly {
			t.Errorf("%s is on record as %+v", r.Key, r)
		}
	}
}
