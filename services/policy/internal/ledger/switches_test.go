package ledger_test

import (
	"fmt"
	"testing"

	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// waiting returns the workspace once so many of its calls wait for a person.
func (w *workspace) waiting(calls int) *workspace {
	w = w.withAttempt(calls)
	var checks []*ledger.Admission
	for i := range calls {
		checks = append(checks, w.check(fmt.Sprint(i), "{}"))
	}
	w.commit(ledger.Batch{Admissions: checks})
	return w
}

func (w *workspace) itsSwitch() rule.Switch {
	return rule.Switch{Kind: rule.WorkspaceSwitch, Target: w.name}
}

func (w *workspace) suspend() (refused, cancelled int64) {
	ctx := w.t.Context()
	must(0, w.ChangeAll(ctx, "operator", func(t *ledger.Tx) (err error) {
		must(t.Exec(ctx, "INSERT INTO switches VALUES ($1, 'WORKSPACE', '', 'operator', now())", w.name))
		refused, cancelled, err = t.StopSwitched(ctx, w.itsSwitch())
		return err
	}))
	return refused, cancelled
}

func TestASuspensionOfVeryManyCallsLeavesTheirRecordToTheSweepAndRevivesNone(t *testing.T) {
	w, bystander := newWorkspace(t).waiting(500), newWorkspace(t)
	read, other := w.calling(lookUp), bystander.check("key", "{}")
	read.grantStanding(1, "")
	w.admit("granted AWAITING_APPROVAL", read.begin("in flight", "{}"), other)
	want := func(when string, refusals int) {
		t.Helper()
		const query = "SELECT count(*) FROM audit WHERE workspace = $1 AND action = 'operation.refused' AND actor = 'operator'"
		var got int
		if must(0, superuser.QueryRow(t.Context(), query, w.name).Scan(&got)); got != refusals {
			t.Errorf("%s, %d refusals are on record; want %d", when, got, refusals)
		}
	}

	if refused, cancelled := w.suspend(); refused != 500 || cancelled != 1 {
		t.Errorf("it counts %d unsent calls and %d in flight", refused, cancelled)
	}
	want("at once", 200)
	must(0, w.Sweep(t.Context()))
	want("after a sweep", 500)

	w = newWorkspace(t).waiting(300)
	w.suspend()
	must(0, w.ChangeAll(t.Context(), "operator", func(tx *ledger.Tx) error { return tx.EndSwitch(t.Context(), w.itsSwitch()) }))
	want("when it is lifted before a sweep", 300)
	w.wantState(other, rule.Awaiting)
}
