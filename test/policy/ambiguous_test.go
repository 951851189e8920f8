package policy_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheTwinOfAnAmbiguousCallWaitsForAPersonWhoHasSeenIt(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	approvedEarlier := a.Approved(t, echo, hello)
	w.GrantStanding(t, "alpha", echo, 100)
	mend := w.loseAnswers()
	lost := a.Call(t, echo, hello, "lost")
	harness.WantState(t, lost, ambiguous)
	mend()
	harness.WantState(t, a.Call(t, echo, hello, "lost"), ambiguous)

	// Neither a standing approval, a new key, a new attempt nor an earlier approval gets round it.
	b := w.StartAttempt(t, "alpha")
	twin := b.Call(t, echo, `{ "text": "hello" }`, "again")
	for _, op := range []*corev1.Operation{twin, a.Call(t, echo, hello, approvedEarlier.GetIdempotencyKey())} {
		harness.WantState(t, op, awaiting)
		if op.GetTwinOperationId() != lost.GetId() {
			t.Fatalf("twin = %q, want %s", op.GetTwinOperationId(), lost.GetId())
		}
	}
	approve := &policyv1.ApproveOperationRequest{Workspace: "alpha", OperationId: twin.GetId(), ArgumentsDigest: twin.GetArgumentsDigest()}
	harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.ApproveOperation(t.Context(), approve)), corev1.Reason_REASON_TWIN_UNRESOLVED)
	w.wantCalls(t, 1)

	approve.TwinOperationId = lost.GetId()
	harness.Ask(t, w.Reviewer("alpha").Approvals.ApproveOperation, approve)
	harness.WantState(t, b.Call(t, echo, hello, "again"), succeeded)
	harness.WantState(t, b.Call(t, echo, `{"text":"no twin"}`, "other"), succeeded)

	resolve := &policyv1.ResolveOperationRequest{Workspace: "alpha", OperationId: lost.GetId(), State: failed}
	harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.ResolveOperation(t.Context(), resolve)), corev1.Reason_REASON_INVALID_REQUEST)
	resolve.Note = "the server's owner found no trace of it"
	harness.Ask(t, w.Reviewer("alpha").Approvals.ResolveOperation, resolve)
	harness.WantState(t, a.Call(t, echo, hello, "lost"), failed, corev1.Reason_REASON_RESOLVED_BY_REVIEWER)
	harness.WantState(t, a.Call(t, echo, hello, "after"), succeeded)
	w.wantCalls(t, 4)
}

func TestACallWhoseAdapterDiesBecomesAmbiguousAndIsNotResent(t *testing.T) {
	w := provided(t, policyFlags("--sweep-interval=20ms"))
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, hold, "{}")
	done := callLater(t, a, hold, "{}", op.GetIdempotencyKey())
	<-w.held
	w.Process(harness.Egress, 0).Kill(t)
	w.Process(harness.Egress, 0).Restart(t)
	<-done
	w.sql(t, "UPDATE policy.operations SET expires_at = now()")
	harness.WantState(t, w.AwaitState(t, op.GetId(), ambiguous), ambiguous, corev1.Reason_REASON_LEASE_LAPSED)
	harness.WantState(t, a.Call(t, hold, "{}", op.GetIdempotencyKey()), ambiguous)
	w.wantCalls(t, 1)
}

func TestALateFinishSettlesACallAfterItsLeaseAndAttemptHaveEnded(t *testing.T) {
	w := provided(t, policyFlags("--sweep-interval=20ms"))
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, hold, "{}")
	done := callLater(t, a, hold, "{}", op.GetIdempotencyKey())
	<-w.held
	harness.Ask(t, a.Worker.Attempts.EndAttempt, &policyv1.EndAttemptRequest{Workspace: "alpha", AttemptId: a.ID})
	w.sql(t, "UPDATE policy.operations SET expires_at = now()")
	w.AwaitState(t, op.GetId(), ambiguous)
	w.release()
	harness.WantState(t, (<-done).op, succeeded)
	harness.WantState(t, w.Operation(t, op.GetId()), succeeded)
}

func TestAnOutcomeIsRecordedThoughPolicyDiesWhileTheCallIsInFlight(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, hold, "{}")
	done := callLater(t, a, hold, "{}", op.GetIdempotencyKey())
	<-w.held
	w.Process(harness.Policy, 0).Kill(t)
	w.release()
	w.Process(harness.Policy, 0).Restart(t)
	harness.WantState(t, (<-done).op, succeeded)
	harness.WantState(t, w.Operation(t, op.GetId()), succeeded)
	w.wantCalls(t, 1)
}

// exchange plays an adapter.
func exchange(t *testing.T, adapter *harness.Client) func(*policyv1.Step) *policyv1.StepAnswer {
	stream, err := adapter.Dispatch.Exchange(t.Context())
	return func(step *policyv1.Step) *policyv1.StepAnswer {
		t.Helper()
		var res *policyv1.ExchangeResponse
		if err == nil {
			err = stream.Send(&policyv1.ExchangeRequest{Steps: []*policyv1.Step{step}})
		}
		if err == nil {
			res, err = stream.Recv()
		}
		if err != nil {
			t.Fatal(err)
		}
		return res.GetAnswers()[0]
	}
}

func begin(a *harness.Attempt, worker, key, dispatchID string) *policyv1.Step {
	return &policyv1.Step{Step: &policyv1.Step_Admit{Admit: &policyv1.Admit{
		Origin:        &policyv1.CallOrigin{Worker: worker, Workspace: a.Workspace, Capability: a.Capability, ToolId: echo},
		ArgumentsJson: hello, IdempotencyKey: key, DispatchId: dispatchID, Lease: durationpb.New(time.Minute),
	}}}
}

func finish(op *corev1.Operation, dispatchID string, state corev1.OperationState) *policyv1.Step {
	return &policyv1.Step{Step: &policyv1.Step_Finish{Finish: &policyv1.Finish{Workspace: op.GetWorkspace(), OperationId: op.GetId(), DispatchId: dispatchID, State: state}}}
}

func TestBeginIsGrantedToOneDispatchIDHoweverOftenItIsRepeated(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	ask := exchange(t, w.AsService(harness.Egress))
	for _, c := range []struct {
		dispatchID string
		granted    bool
	}{{"", false}, {"one", true}, {"two", false}, {"", false}, {"one", true}} {
		if got := ask(begin(a, a.Worker.ID, op.GetIdempotencyKey(), c.dispatchID)); got.GetGranted() != c.granted {
			t.Fatalf("dispatch ID %q: %v", c.dispatchID, got)
		}
	}
	if used := harness.Ask(t, a.Worker.Attempts.GetAttempt, &policyv1.GetAttemptRequest{AttemptId: a.ID}).GetAttempt().GetCallsUsed(); used != 1 {
		t.Errorf("the budget was charged %d times", used)
	}
	harness.WantState(t, ask(finish(op, "two", failed)).GetOperation(), dispatched)
	harness.WantState(t, ask(finish(op, "two", succeeded)).GetOperation(), dispatched)
	ask(finish(op, "one", succeeded))
	ask(finish(op, "one", succeeded))
	if told := w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "operation.succeeded"}); len(told) != 1 || told[0].GetOperationId() != op.GetId() || told[0].GetAttemptId() != a.ID {
		t.Errorf("audited %v", told)
	}
	harness.WantState(t, ask(finish(op, "one", failed)).GetOperation(), succeeded)
	if ask(begin(a, a.Worker.ID, op.GetIdempotencyKey(), "one")).GetGranted() {
		t.Error("a finished dispatch was granted again")
	}
}

func TestAReviewerSettlesOnlyAnAmbiguousCallAndALaterOutcomeIsAudited(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op, ask := a.Approved(t, echo, hello), exchange(t, w.AsService(harness.Egress))
	ask(begin(a, a.Worker.ID, op.GetIdempotencyKey(), "d"))
	approvals, resolve := w.Reviewer("alpha").Approvals, &policyv1.ResolveOperationRequest{Workspace: "alpha", OperationId: op.GetId(), State: failed, Note: "no trace"}
	harness.WantReason(t, failure(approvals.ResolveOperation(t.Context(), resolve)), corev1.Reason_REASON_WRONG_STATE)
	harness.WantReason(t, failure(approvals.DenyOperation(t.Context(), &policyv1.DenyOperationRequest{Workspace: "alpha", OperationId: op.GetId()})), corev1.Reason_REASON_WRONG_STATE)

	ask(finish(op, "d", ambiguous))
	resend := proto.CloneOf(resolve)
	resend.State = approved
	harness.WantReason(t, failure(approvals.ResolveOperation(t.Context(), resend)), corev1.Reason_REASON_INVALID_REQUEST)
	harness.Ask(t, approvals.ResolveOperation, resolve)
	harness.WantState(t, ask(finish(op, "d", succeeded)).GetOperation(), failed)
	if late := w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "operation.late_outcome"}); len(late) != 1 || late[0].GetDetail()["state"] != "SUCCEEDED" {
		t.Errorf("audited %v", late)
	}
}

func TestPolicyBelievesAnAdapterOnlyAboutWorkersAndItsOwnTools(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	egress, github := exchange(t, w.AsService(harness.Egress)), exchange(t, w.AsService(harness.GitHub))
	want := func(got *policyv1.StepAnswer, reason corev1.Reason) {
		t.Helper()
		if got.GetReason() != reason || got.GetGranted() {
			t.Fatalf("got %v, want %s", got, reason)
		}
	}
	key := op.GetIdempotencyKey()
	want(github(begin(a, a.Worker.ID, key, "d")), corev1.Reason_REASON_ROLE_DENIED)
	want(egress(begin(a, w.Reviewer("alpha").ID, key, "d")), corev1.Reason_REASON_ROLE_DENIED)
	want(egress(begin(a, w.Worker("beta").ID, key, "d")), corev1.Reason_REASON_WORKSPACE_DENIED)
	for _, c := range []struct {
		adapter harness.Service
		via     *harness.Attempt
		worker  string
		want    corev1.Reason
	}{
		{harness.GitHub, a, a.Worker.ID, corev1.Reason_REASON_NOT_FOUND},
		{harness.Egress, w.StartAttempt(t, "alpha"), a.Worker.ID, corev1.Reason_REASON_NOT_FOUND},
		{harness.Egress, a, w.NewIdentity(t, "workers/other", access.Worker, "alpha").ID, corev1.Reason_REASON_CAPABILITY_INVALID},
	} {
		harness.WantReason(t, failure(w.AsService(c.adapter).Dispatch.ReportRefusal(t.Context(), &policyv1.ReportRefusalRequest{
			Origin: begin(c.via, c.worker, "", "").GetAdmit().GetOrigin(), OperationId: op.GetId(), Reason: corev1.Reason_REASON_ADDRESS_REFUSED, Final: true,
		})), c.want)
	}
	egress(begin(a, a.Worker.ID, key, "d"))
	want(egress(finish(op, "", succeeded)), corev1.Reason_REASON_INVALID_REQUEST)
	elsewhere := finish(op, "d", succeeded)
	elsewhere.GetFinish().Workspace = "beta"
	want(egress(elsewhere), corev1.Reason_REASON_NOT_FOUND)
	harness.WantReason(t, failure(w.AsService(harness.GitHub).Dispatch.SettleComment(t.Context(), &policyv1.SettleCommentRequest{Workspace: "alpha", OperationId: op.GetId()})), corev1.Reason_REASON_NOT_FOUND)
	harness.WantReason(t, failure(w.AsService(harness.GitHub).Dispatch.ClaimComments(t.Context(), &policyv1.ClaimCommentsRequest{Workspace: "alpha", OperationId: op.GetId()})), corev1.Reason_REASON_NOT_FOUND)
	want(github(finish(op, "d", succeeded)), corev1.Reason_REASON_NOT_FOUND)
	harness.WantState(t, w.Operation(t, op.GetId()), dispatched)
}
