package ledger_test

import (
	"fmt"
	"testing"

	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// asSession returns the same workspace with a session, as a gateway calls for it.
func (w *workspace) asSession() *workspace {
	s := w.withAttempt(100)
	s.origin.Worker, s.origin.Gateway, s.origin.Capability = "", "gateway", ledger.HashSessionToken(s.attempt)
	s.origin.HasAccess = func(id string) bool { return id == worker }
	s.sql("UPDATE attempts SET capability_hash = $2 WHERE id = $1", s.attempt, s.origin.Capability[:])
	return s
}

func (w *workspace) collect(a *ledger.Admission, written bool) {
	handed := ledger.Handed{Workspace: w.name, Token: w.origin.Capability, OperationID: a.Answer.Operation.ID, Written: written}
	must(0, w.Collect(w.t.Context(), []ledger.Handed{handed}))
}

// succeed makes a call to its end, as the first hand-over begins.
func (w *workspace) succeed() *ledger.Admission {
	w.t.Helper()
	begin := w.begin("1", "{}")
	w.admit("granted", begin)
	w.report(finish(begin, rule.Succeeded, nil))
	return begin
}

func TestASessionsRepeatJoinsItsCallUntilTheAnswerIsCollected(t *testing.T) {
	s := newWorkspace(t).asSession()
	first, beside, later := s.begin("1", "{}"), s.begin("2", "{}"), s.begin("3", "{}")
	s.admit("AWAITING_APPROVAL AWAITING_APPROVAL", first, beside)
	s.collect(first, true) // not final, so it counts for nothing
	s.approve(first)
	s.admit("granted DISPATCHED", later, s.begin("4", "{}"))
	if id := first.Answer.Operation.ID; beside.Answer.Operation.ID != id || later.Answer.Operation.ID != id {
		t.Fatal("the repeats made operations of their own")
	}
	s.report(finish(later, rule.Succeeded, nil))

	s.admit("handing_over", s.begin("5", "{}"))
	s.collect(first, false)
	s.admit("SUCCEEDED handing_over", s.begin("5", "{}"), s.begin("6", "{}"))
	s.admit("handing_over", s.begin("6", "{}"))
	s.collect(first, true)
	// A request that had joined it still gets that answer.
	s.admit("SUCCEEDED AWAITING_APPROVAL", s.begin("1", "{}"), s.begin("6", "{}"))
	s.collect(first, true)
	again := s.begin("7", "{}")
	if s.admit("AWAITING_APPROVAL", again); again.Answer.Operation.Key != "6" {
		t.Errorf("a late report on one call collected the next, and %s is a third", again.Answer.Operation.Key)
	}
}

func TestAClientThatAsksAgainAtOnceGetsANewCallAtAnyReplica(t *testing.T) {
	s := newWorkspace(t).asSession()
	s.grantStanding(10, "")
	first, otherReplica := s.succeed(), startLane(newWorkspace(t))
	again := otherReplica.submit(t.Context(), s.begin("2", "{}"))
	eventually(t, "the repeat to be held", func() bool { return otherReplica.delays(ledger.HandingOver) > 0 })
	s.collect(first, true)
	otherReplica.want(again, "granted")
}

func TestAnAnswerThatNoGatewayReportsOnIsGivenAgain(t *testing.T) {
	s := newWorkspace(t).asSession()
	s.grantStanding(10, "")
	s.succeed()
	s.sql("UPDATE operations SET updated_at = updated_at - $2::interval WHERE workspace = $1", s.name, rule.HandOverTime)
	s.admit("SUCCEEDED", s.begin("2", "{}"))
}

func TestADenialIsHandedOverAtOnceAndAnAmbiguousCallIsNeverCollected(t *testing.T) {
	s := newWorkspace(t).asSession()
	denied := s.check("1", `{"a":1}`)
	s.admit("AWAITING_APPROVAL", denied)
	must(s.Deny(t.Context(), s.review(denied)))
	s.admit("DENIED handing_over", s.check("2", `{"a":1}`), s.check("3", `{"a":1}`))

	s.grantStanding(10, "")
	s.collect(s.lose("4"), true)
	s.admit("AMBIGUOUS AMBIGUOUS", s.begin("5", "{}"), s.begin("6", "{}"))
}

func TestSessionsShareNothing(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(10, "")
	one, two := w.asSession(), w.asSession()
	first := one.succeed()
	two.succeed()
	two.collect(first, true)
	elsewhere := *one
	elsewhere.name = "elsewhere"
	elsewhere.collect(first, true)
	one.admit("handing_over", one.begin("2", "{}"))
	w.admit("granted granted", w.begin("1", "{}"), w.begin("2", "{}"))
}

func TestATokenIsGoodOnlyThroughAGatewayWhileItsWorkerHasAccess(t *testing.T) {
	w := newWorkspace(t)
	s := w.asSession()
	asCapability, asToken, withoutAccess := w.check("1", "{}"), s.check("1", "{}"), s.check("1", "{}")
	asCapability.Capability, asToken.Capability = ledger.HashCapability(s.attempt), ledger.HashSessionToken(w.attempt)
	withoutAccess.HasAccess = func(string) bool { return false }
	good := s.check("1", "{}")
	w.admit("CAPABILITY_INVALID CAPABILITY_INVALID CAPABILITY_INVALID AWAITING_APPROVAL", asCapability, asToken, withoutAccess, good)

	var actor, gateway string
	must(0, superuser.QueryRow(t.Context(), "SELECT actor, detail->>'gateway' FROM audit WHERE operation_id = $1",
		good.Answer.Operation.ID).Scan(&actor, &gateway))
	if actor != worker || gateway != "gateway" {
		t.Errorf("it is on record as made by %s through %s", actor, gateway)
	}
}

func TestASessionsNotesAreBoundedAndEndWithIt(t *testing.T) {
	w := newWorkspace(t)
	s, other := w.asSession(), w.asSession()
	for i := range 257 {
		must(0, s.AbandonRequest(t.Context(), s.attempt, fmt.Sprint(i)))
	}
	abandoned := func(of *workspace, request string) bool { return must(s.Abandoned(t.Context(), of.attempt, request)) }
	if abandoned(s, "0") || !abandoned(s, "1") || !abandoned(s, "256") || abandoned(other, "1") {
		t.Error("a session does not remember exactly its own last 256")
	}
	w.admit("AWAITING_APPROVAL AWAITING_APPROVAL", s.check("1", "{}"), other.check("1", "{}"))
	w.sql("UPDATE attempts SET state = 'ENDED' WHERE id = $1", s.attempt)
	must(0, w.Sweep(t.Context()))
	var left []string
	must(0, superuser.QueryRow(t.Context(), "SELECT array_agg(attempt_id) FROM uncollected WHERE attempt_id IN ($1, $2)",
		s.attempt, other.attempt).Scan(&left))
	if len(left) != 1 || left[0] != other.attempt || abandoned(s, "1") {
		t.Errorf("after one session's end, %v have uncollected calls", left)
	}
}
