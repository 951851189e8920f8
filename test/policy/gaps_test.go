package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestARepeatedBeginIsNotGrantedOnceAStopHasReturned(t *testing.T) {
	w := provided(t, unswept())
	ask, operator := exchange(t, w.AsService(harness.Egress)), w.Operator()
	check := func(name string, stop func(a *harness.Attempt, standingID string)) {
		standing, a := w.GrantStanding(t, "alpha", echo, 2), w.StartAttempt(t, "alpha")
		step := begin(a, a.Worker.ID, "key", name)
		first := ask(step)
		if !first.GetGranted() {
			t.Fatalf("%s: the first Begin got %v", name, first)
		}
		stop(a, standing.GetId())
		if ask(step).GetGranted() {
			t.Errorf("%s: the repeated Begin was granted", name)
		}
		ask(finish(first.GetOperation(), name, failed))
	}
	check("standing approval revoked", func(_ *harness.Attempt, id string) {
		harness.Ask(t, operator.Approvals.RevokeStandingApproval, &policyv1.RevokeStandingApprovalRequest{Workspace: "alpha", StandingApprovalId: id})
	})
	check("cancelled", func(a *harness.Attempt, _ string) { a.Cancel(t) })
	check("suspended and resumed", func(*harness.Attempt, string) {
		harness.Ask(t, operator.Switches.Suspend, &policyv1.SuspendRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: host, Note: "incident"})
		harness.Ask(t, operator.Switches.Resume, &policyv1.ResumeRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: host, Note: "over"})
	})
	check("disabled", func(*harness.Attempt, string) { w.Disable(t, "alpha", echo) })
}

func TestACallOfAKilledAdapterIsATwinWhileItsLeaseRuns(t *testing.T) {
	o := unswept()
	o.Replicas = map[harness.Service]int{harness.Egress: 2}
	w := provided(t, o)
	w.GrantStanding(t, "alpha", hold, 10)
	doomed, other := w.Process(harness.Egress, 0), w.Process(harness.Egress, 1)
	callLater(t, w.StartAttempt(t, "alpha").At(doomed), hold, "{}", "first")
	<-w.held

	// While its adapter lives, a call in flight holds up no other.
	ask, b := exchange(t, w.AsService(harness.Egress)), w.StartAttempt(t, "alpha").At(other)
	probes := 0
	probe := func() *corev1.Operation {
		probes++
		check := begin(b, b.Worker.ID, fmt.Sprint("probe ", probes), "")
		check.GetAdmit().Origin.ToolId, check.GetAdmit().ArgumentsJson = hold, "{}"
		return ask(check).GetOperation()
	}
	harness.WantState(t, probe(), approved)

	doomed.Kill(t)
	w.release()
	harness.Eventually(t, "policy to miss the adapter", func() bool { return probe().GetState() == awaiting })
	again := b.Call(t, hold, "{}", "again")
	harness.WantState(t, again, awaiting)
	harness.WantState(t, w.Operation(t, again.GetTwinOperationId()), dispatched)
	w.wantCalls(t, 1)
}

func TestACallWhoseLeaseHasLapsedIsATwinBeforeTheSweep(t *testing.T) {
	w := provided(t, unswept())
	w.GrantStanding(t, "alpha", echo, 10)
	a := w.StartAttempt(t, "alpha")
	first := exchange(t, w.AsService(harness.Egress))(begin(a, a.Worker.ID, "first", "d")).GetOperation()
	w.sql(t, "UPDATE policy.operations SET expires_at = now()")
	again := w.StartAttempt(t, "alpha").Call(t, echo, hello, "again")
	if harness.WantState(t, again, awaiting); again.GetTwinOperationId() != first.GetId() {
		t.Errorf("its twin is %q, want %s", again.GetTwinOperationId(), first.GetId())
	}
	w.wantCalls(t, 0)
}

func TestACallWhoseBeginWentUnansweredFailsUnsentThoughItsAttemptHasGone(t *testing.T) {
	var link *toxiproxy.Proxy
	w := provided(t, harness.Options{Link: func(from, _ harness.Service, address string) (string, error) {
		if from != harness.Egress {
			return address, nil
		}
		server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
		link = toxiproxy.NewProxy(server, "egress to policy", "127.0.0.1:0", address)
		err := link.Start()
		t.Cleanup(link.Stop)
		return link.Listen, err
	}})
	w.GrantStanding(t, "alpha", echo, 10)
	for name, leave := range map[string]func(*harness.Attempt){
		"restarted": func(a *harness.Attempt) { a.Restart(t) },
		"ended": func(a *harness.Attempt) {
			harness.Ask(t, a.Worker.Attempts.EndAttempt, &policyv1.EndAttemptRequest{Workspace: "alpha", AttemptId: a.ID})
		},
	} {
		// A call on a warm session starts with its Begin.
		a := w.StartAttempt(t, "alpha")
		harness.WantState(t, a.Call(t, echo, `{"text":"warm"}`, "warm"), succeeded)
		const swallow = `{"name": "swallow", "stream": "downstream", "type": "timeout", "attributes": {"timeout": 0}}`
		if _, err := link.Toxics.AddToxicJson(strings.NewReader(swallow)); err != nil {
			t.Fatal(err)
		}
		done := callLater(t, a, echo, fmt.Sprintf(`{"text":%q}`, name), "lost")
		var begun []*corev1.Operation
		harness.Eventually(t, "the Begin to commit", func() bool {
			list := &policyv1.ListOperationsRequest{AttemptId: a.ID, States: []corev1.OperationState{dispatched}}
			begun = harness.Ask(t, w.Auditor().Audit.ListOperations, list).GetOperations()
			return len(begun) > 0
		})
		leave(a)
		if err := link.Toxics.RemoveToxic(t.Context(), "swallow"); err != nil {
			t.Fatal(err)
		}
		<-done
		var op *corev1.Operation
		harness.Eventually(t, "the call to end", func() bool {
			op = w.Operation(t, begun[0].GetId())
			return op.GetState() != dispatched
		})
		harness.WantState(t, op, failed, corev1.Reason_REASON_NOT_SENT)
	}
	w.wantCalls(t, 2)
}

func TestTheTwinsOfAResolvedCallAreJudgedAgain(t *testing.T) {
	w := provided(t, unswept())
	w.GrantStanding(t, "alpha", echo, 10)
	a := w.StartAttempt(t, "alpha")
	ask := exchange(t, w.AsService(harness.Egress))
	for finding, want := range map[corev1.OperationState]corev1.OperationState{failed: succeeded, succeeded: awaiting} {
		key, arguments := finding.String(), fmt.Sprintf(`{"text":%q}`, finding)
		step := begin(a, a.Worker.ID, key, key)
		step.GetAdmit().ArgumentsJson = arguments
		lost := ask(step).GetOperation()
		ask(finish(lost, key, ambiguous))
		harness.WantState(t, a.Call(t, echo, arguments, "twin of "+key), awaiting)
		harness.Ask(t, w.Reviewer("alpha").Approvals.ResolveOperation,
			&policyv1.ResolveOperationRequest{Workspace: "alpha", OperationId: lost.GetId(), State: finding, Note: "asked the server's owner"})
		if twin := a.Call(t, echo, arguments, "twin of "+key); twin.GetState() != want || twin.GetTwinOperationId() != "" {
			t.Errorf("after %s the twin is %s and names %q; want %s", finding, twin.GetState(), twin.GetTwinOperationId(), want)
		}
	}
	w.wantCalls(t, 1)
}
