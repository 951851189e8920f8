package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func textOf(bytes int) string { return fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", bytes)) }

func TestALargeStoredResultReachesEveryoneWhoMayAskForIt(t *testing.T) {
	w := provided(t, harness.Options{})
	w.GrantStanding(t, "alpha", echo, 1)
	a, arguments := w.StartAttempt(t, "alpha"), textOf(200_000)
	sent := a.Call(t, echo, arguments, "key")
	harness.WantState(t, sent, succeeded)

	check := begin(a, a.Worker.ID, "key", "")
	check.GetAdmit().ArgumentsJson = arguments
	wait := &policyv1.WaitOperationRequest{Workspace: "alpha", Capability: a.Capability, OperationId: sent.GetId()}
	got := map[string]*corev1.Operation{
		"a repeat":                         a.Call(t, echo, arguments, "key"),
		"a wait":                           harness.Ask(t, a.Worker.Attempts.WaitOperation, wait).GetOperation(),
		"an adapter of the release before": exchange(t, w.AsService(harness.Egress))(check).GetOperation(),
	}
	other := begin(w.StartAttempt(t, "alpha"), a.Worker.ID, "", "").GetAdmit().GetOrigin()
	read := &policyv1.ReadResultRequest{Origin: other, OperationId: sent.GetId()}
	harness.WantReason(t, failure(w.AsService(harness.Egress).Dispatch.ReadResult(t.Context(), read)), corev1.Reason_REASON_NOT_FOUND)

	a.Cancel(t)
	find := &policyv1.FindCallRequest{Workspace: "alpha", AttemptId: a.ID, IdempotencyKey: "key"}
	got["its worker, afterwards"] = harness.Ask(t, callsOf(a.Worker).FindCall, find).GetOperation()
	for who, op := range got {
		if json := op.GetResult().GetJson(); json != sent.GetResult().GetJson() || len(json) < len(arguments) {
			t.Errorf("%s got %d bytes", who, len(json))
		}
	}
	stranger := w.NewIdentity(t, "workers/other", access.Worker, "alpha")
	harness.WantReason(t, failure(callsOf(stranger).FindCall(t.Context(), find)), corev1.Reason_REASON_NOT_FOUND)
	if find.IdempotencyKey = "unused"; harness.Ask(t, callsOf(a.Worker).FindCall, find).GetOperation() != nil {
		t.Error("an unused key has an operation")
	}
	w.wantCalls(t, 1)
}

func callsOf(c *harness.Client) policyv1.CallServiceClient {
	return policyv1.NewCallServiceClient(c.Conn(harness.Policy))
}

func TestArgumentsAreChargedBeforeTheyAreParsed(t *testing.T) {
	w := provided(t, harness.Options{Flags: map[harness.Service][]string{harness.Egress: {"--memory-budget-mib=16"}}})
	w.Provide(t, "beta", w.plugin)
	w.GrantStanding(t, "alpha", hold, 1)
	a, malformed := w.StartAttempt(t, "alpha"), textOf(900_000)+"}"
	done := callLater(t, a, hold, textOf(900_000), "held")
	<-w.held

	busy := refusal(t, a, echo, malformed, "key")
	if harness.WantReason(t, busy, corev1.Reason_REASON_BUSY); fault.From(busy).Metadata[fault.RetryAfter] == "" {
		t.Errorf("%v has no time to retry", busy)
	}
	if events := w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "call.refused"}); len(events) > 0 {
		t.Errorf("it cost the database %v", events)
	}
	harness.WantState(t, w.StartAttempt(t, "beta").Call(t, echo, hello, "key"), awaiting)
	w.release()
	harness.WantState(t, (<-done).op, succeeded)
	harness.Eventually(t, "the memory to be given back", func() bool {
		return fault.ReasonOf(refusal(t, a, echo, malformed, "key")) == corev1.Reason_REASON_INVALID_ARGUMENTS
	})
}

func TestAnAdapterTakesASessionsCallsFromAGatewayAlone(t *testing.T) {
	w := provided(t, policyFlags("--gateway-url=https://gateway.example.com/mcp"))
	worker, gateway := w.NewIdentity(t, "workers/host", access.Worker, "alpha"), w.AsService(harness.Gateway)
	opened := harness.Ask(t, policyv1.NewSessionServiceClient(worker.Conn(harness.Policy)).OpenSession, &policyv1.OpenSessionRequest{Workspace: "alpha"})
	token := opened.GetToken()
	session := &harness.Attempt{Workspace: "alpha", Capability: token, Worker: gateway}
	for _, wrong := range []*harness.Attempt{
		{Workspace: "alpha", Capability: token, Worker: worker},
		{Workspace: "alpha", Capability: w.StartAttempt(t, "alpha").Capability, Worker: gateway},
		{Workspace: "beta", Capability: token, Worker: gateway},
	} {
		harness.WantReason(t, refusal(t, wrong, echo, hello, "key"), corev1.Reason_REASON_CAPABILITY_INVALID)
	}

	op := session.Call(t, echo, hello, "")
	w.Approve(t, op)
	harness.Ask(t, callsOf(gateway).AbandonRequest, &policyv1.AbandonRequestRequest{Workspace: "alpha", Token: token, Request: "7"})
	wait := &policyv1.WaitSessionCallRequest{Workspace: "alpha", Token: token, OperationId: op.GetId(), Request: "7"}
	if waited := harness.Ask(t, callsOf(gateway).WaitSessionCall, wait); waited.GetOperation().GetState() != approved || !waited.GetAbandoned() {
		t.Errorf("the wait gave %v", waited)
	}
	if sent := session.Call(t, echo, hello, ""); sent.GetId() != op.GetId() || sent.GetState() != succeeded || sent.GetWorker() != worker.ID {
		t.Fatalf("the repeat gave %v", sent)
	}
	harness.Ask(t, callsOf(gateway).CollectAnswers, &policyv1.CollectAnswersRequest{Answers: []*policyv1.HandedAnswer{
		{Workspace: "nowhere", OperationId: "\x00"}, {Workspace: "alpha", Token: token, OperationId: op.GetId(), Written: true},
	}})
	harness.WantState(t, session.Call(t, echo, hello, ""), awaiting)

	w.EditAccess(t, func(grants []harness.Grant) []harness.Grant {
		return slices.DeleteFunc(grants, func(g harness.Grant) bool { return g.ID == worker.ID })
	})
	harness.Eventually(t, "the token to die with its worker's access", func() bool {
		return fault.ReasonOf(refusal(t, session, echo, hello, "")) == corev1.Reason_REASON_CAPABILITY_INVALID
	})
	harness.WantReason(t, failure(callsOf(gateway).WaitSessionCall(t.Context(), wait)), corev1.Reason_REASON_CAPABILITY_INVALID)
	w.wantCalls(t, 1)
}

// CANCELLED would reach the step's caller, who has cancelled nothing.
func TestAStepThatWaitsAsPolicyEndsItsStreamIsToldToComeAgain(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	adapter := w.NewIdentity(t, "services/second-egress", access.Egress)
	ask := exchange(t, adapter)
	step := begin(a, a.Worker.ID, "key", "")
	harness.WantState(t, ask(step).GetOperation(), corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)

	defer w.holdLock(t)()
	stream, err := adapter.Dispatch.Exchange(t.Context())
	if err == nil {
		err = stream.Send(&policyv1.ExchangeRequest{Steps: []*policyv1.Step{step}})
	}
	if err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the step to wait", func() bool {
		_, metrics := w.Process(harness.Policy, 0).Admin(t, "/metrics")
		return strings.Contains(metrics, "lumen_policy_delayed_steps_total{")
	})
	w.EditAccess(t, func(grants []harness.Grant) []harness.Grant {
		return slices.DeleteFunc(grants, func(g harness.Grant) bool { return g.ID == adapter.ID })
	})
	res, err := stream.Recv()
	if err != nil {
		t.Fatal(err)
	}
	// A slow machine may run out of patience first, which is no cancellation either.
	if got := res.GetAnswers()[0].GetReason(); got != corev1.Reason_REASON_UNAVAILABLE && got != corev1.Reason_REASON_BUSY {
		t.Errorf("the step was answered %s", got)
	}
}
