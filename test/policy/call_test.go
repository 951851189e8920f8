package policy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestAnApprovedCallIsSentOnceAndRecorded(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op := a.Call(t, hold, `{ "n": 9007199254740993, "a": 1.50 }`, "k")
	harness.WantState(t, op, awaiting)
	if n := len(w.server.Requests()); n != 0 {
		t.Fatalf("the server saw %d requests before any approval", n)
	}
	const exact = `{"a":1.50,"n":9007199254740993}`
	if shown := w.Approve(t, op).GetArgumentsJson(); shown != exact {
		t.Fatalf("the reviewer approved %s", shown)
	}
	w.release()
	op = a.Call(t, hold, `{"n":9007199254740993,"a":1.50}`, "k")
	harness.WantState(t, op, succeeded)
	if !op.GetResult().GetUntrusted() || op.GetResult().GetEvidenceEligible() {
		t.Errorf("the result is not marked untrusted: %v", op.GetResult())
	}
	if sent := w.server.Calls()[0].Arguments; sent != exact {
		t.Errorf("the server received %s", sent)
	}
	if diff := cmp.Diff(op, a.Call(t, hold, exact, "k"), protocmp.Transform()); diff != "" {
		t.Errorf("the same key gave another answer than the first:\n%s", diff)
	}
	w.wantCalls(t, 1)
	want := []string{"operation.awaiting_approval", "operation.approved", "operation.dispatched", "operation.succeeded"}
	if got := actions(w.AuditEvents(t, &policyv1.ReadAuditRequest{OperationId: op.GetId()})); !slices.Equal(got, want) {
		t.Errorf("audit = %v", got)
	}
}

func TestOtherArgumentsThanTheApprovedOnesAreRejected(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	op, other := a.Call(t, echo, hello, "k"), a.Call(t, echo, `{"text":"other"}`, "k2")
	harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.ApproveOperation(t.Context(), &policyv1.ApproveOperationRequest{
		Workspace: "alpha", OperationId: op.GetId(), ArgumentsDigest: other.GetArgumentsDigest(),
	})), corev1.Reason_REASON_ARGUMENTS_MISMATCH)

	w.Approve(t, op)
	harness.WantReason(t, refusal(t, a, echo, `{"text":"other"}`, "k"), corev1.Reason_REASON_ARGUMENTS_MISMATCH)
	harness.WantReason(t, refusal(t, a, hold, hello, "k"), corev1.Reason_REASON_ARGUMENTS_MISMATCH)
	harness.WantState(t, a.Call(t, echo, hello, "another key"), awaiting)
	w.wantCalls(t, 0)
}

func TestMalformedCallsAreRefusedBeforeAnyoneIsAsked(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	for _, c := range []struct {
		tool, arguments, key string
		want                 corev1.Reason
	}{
		{echo, `{"text":7}`, "k", corev1.Reason_REASON_INVALID_ARGUMENTS},
		{echo, `{"text":"a","text":"b"}`, "k", corev1.Reason_REASON_INVALID_ARGUMENTS},
		{echo, `["text"]`, "k", corev1.Reason_REASON_INVALID_ARGUMENTS},
		{echo, `{"text":"` + strings.Repeat("x", 1<<20) + `"}`, "k", corev1.Reason_REASON_LIMIT_EXCEEDED},
		{echo, hello, "", corev1.Reason_REASON_INVALID_REQUEST},
		{echo, hello, "k\x00", corev1.Reason_REASON_INVALID_REQUEST},
		{echo + "\x00", hello, "k", corev1.Reason_REASON_INVALID_REQUEST},
	} {
		harness.WantReason(t, refusal(t, a, c.tool, c.arguments, c.key), c.want)
	}
	if ops := harness.Ask(t, w.Auditor().Audit.ListOperations, &policyv1.ListOperationsRequest{}).GetOperations(); len(ops) != 0 {
		t.Errorf("%d operations were recorded", len(ops))
	}
	if n := len(w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "call.refused", AttemptId: a.ID})); n != 4 {
		t.Errorf("%d refusals of arguments were audited, want 4", n)
	}
	w.wantCalls(t, 0)
}

func TestAuthorityRevokedAfterApprovalSendsNothing(t *testing.T) {
	w := provided(t, harness.Options{})
	for _, c := range []struct {
		name   string
		revoke func()
	}{
		{"disabled and enabled again", func() { w.Disable(t, "alpha", echo); w.Enable(t, "alpha", echo) }},
		{"upgraded", func() { w.upgrade(t); w.Enable(t, "alpha", echo) }},
		{"uninstalled and installed again", func() {
			in := w.Installation(t, "alpha", "notes")
			harness.Ask(t, w.Operator().Installations.Uninstall, &policyv1.UninstallRequest{Workspace: "alpha", Extension: "notes", InstallationVersion: in.GetInstallationVersion()})
			w.InstallAndEnable(t, "alpha", in.GetVersionDigest())
		}},
		{"disabled", func() { w.Disable(t, "alpha", echo) }},
	} {
		t.Log(c.name)
		a := w.StartAttempt(t, "alpha")
		op := a.Approved(t, echo, hello)
		c.revoke()
		harness.WantState(t, w.Operation(t, op.GetId()), refused, corev1.Reason_REASON_TOOL_REVOKED)
		harness.WantState(t, a.Call(t, echo, hello, op.GetIdempotencyKey()), refused, corev1.Reason_REASON_TOOL_REVOKED)
		harness.WantReason(t, refusal(t, a, echo, hello, "new key"), corev1.Reason_REASON_TOOL_REVOKED)
	}
	if n := len(w.server.Requests()); n != 0 {
		t.Fatalf("the server saw %d requests", n)
	}
}

func TestAuthorityRevokedDuringTheHandshakeSendsNothing(t *testing.T) {
	w := provided(t, harness.Options{})
	connecting, proceed := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(connecting) })
	w.server.Wrap(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			announce()
			<-proceed
			next.ServeHTTP(rw, r)
		})
	})
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	done := callLater(t, a, echo, hello, op.GetIdempotencyKey())
	<-connecting
	// Behind policy's back, so that nothing but Begin's own check can stop the call.
	w.sql(t, "UPDATE policy.tools SET policy_version = policy_version + 1")
	close(proceed)
	harness.WantState(t, (<-done).op, refused, corev1.Reason_REASON_TOOL_REVOKED)
	w.wantCalls(t, 0)
}

func twoOfEach() harness.Options {
	return harness.Options{Replicas: map[harness.Service]int{harness.Egress: 2, harness.Policy: 2}}
}

func replicasOf(w *world, a *harness.Attempt) [2]*harness.Attempt {
	return [2]*harness.Attempt{a.At(w.Process(harness.Egress, 0)), a.At(w.Process(harness.Egress, 1))}
}

func TestRacingCallersOnOneApprovalSendOneRequest(t *testing.T) {
	w := provided(t, twoOfEach())
	a := w.StartAttempt(t, "alpha")
	at := replicasOf(w, a)
	for round := 1; round <= 10; round++ { // the first is cold, the rest warm
		op := a.Approved(t, echo, hello)
		for _, got := range race(t, 32, func(i int) (*corev1.Operation, error) {
			return at[i%2].TryCall(t.Context(), echo, hello, op.GetIdempotencyKey())
		}) {
			if got.GetId() != op.GetId() || got.GetState() != succeeded && got.GetState() != dispatched {
				t.Fatalf("a caller was told %v", got)
			}
		}
		w.wantCalls(t, round)
	}
}

func TestRacingCallersNeverOverspendABudget(t *testing.T) {
	w := provided(t, twoOfEach())
	w.GrantStanding(t, "alpha", echo, 1000)
	a := w.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Budget: 7})
	at := replicasOf(w, a)
	race(t, 64, func(i int) (*corev1.Operation, error) {
		op, err := at[i%2].TryCall(t.Context(), echo, hello, strconv.Itoa(i))
		if op.GetState() == succeeded || reasonOf(op, err) == corev1.Reason_REASON_BUDGET_EXHAUSTED {
			return op, nil
		}
		return nil, fmt.Errorf("call %d: %v, %w", i, op, err)
	})
	w.wantCalls(t, 7)
}

func reasonOf(op *corev1.Operation, err error) corev1.Reason {
	if err != nil {
		return fault.ReasonOf(err)
	}
	return op.GetReason()
}

func TestADeniedCallIsNeverSent(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	for _, op := range []*corev1.Operation{a.Call(t, echo, hello, "waiting"), a.Approved(t, echo, hello)} {
		w.Deny(t, op)
		harness.WantState(t, a.Call(t, echo, hello, op.GetIdempotencyKey()), denied, corev1.Reason_REASON_APPROVAL_DENIED)
		harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.ApproveOperation(t.Context(), &policyv1.ApproveOperationRequest{
			Workspace: "alpha", OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest(),
		})), corev1.Reason_REASON_WRONG_STATE)
	}
	w.wantCalls(t, 0)
}

func TestAnExpiredApprovalSendsNothingEvenBeforeTheSweep(t *testing.T) {
	w := provided(t, unswept("--approval-ttl=1us"))
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	harness.WantState(t, a.Call(t, echo, hello, op.GetIdempotencyKey()), expired, corev1.Reason_REASON_APPROVAL_EXPIRED)
	w.wantCalls(t, 0)
}

func wait(t *testing.T, a *harness.Attempt, op *corev1.Operation) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		res, err := a.Worker.Attempts.WaitOperation(t.Context(), &policyv1.WaitOperationRequest{Workspace: a.Workspace, Capability: a.Capability, OperationId: op.GetId()})
		done <- answer{res.GetOperation(), err}
	}()
	return done
}

func TestAWaitingWorkerLearnsOfADecisionAndOfExpiry(t *testing.T) {
	o := twoOfEach()
	o.Flags = policyFlags("--sweep-interval=20ms").Flags
	w := provided(t, o)
	a := w.StartAttempt(t, "alpha")
	op := a.Call(t, echo, hello, "k")
	done := wait(t, a.At(w.Process(harness.Policy, 0)), op)
	harness.Ask(t, w.Reviewer("alpha").At(w.Process(harness.Policy, 1)).Approvals.ApproveOperation,
		&policyv1.ApproveOperationRequest{Workspace: "alpha", OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest()})
	harness.WantState(t, (<-done).op, approved)

	op = a.Call(t, echo, hello, "undecided")
	done = wait(t, a, op)
	w.sql(t, "UPDATE policy.operations SET expires_at = now() WHERE id = $1", op.GetId())
	harness.WantState(t, (<-done).op, expired, corev1.Reason_REASON_APPROVAL_EXPIRED)

	harness.WantReason(t, (<-wait(t, w.StartAttempt(t, "alpha"), op)).err, corev1.Reason_REASON_NOT_FOUND)
}

func TestReviewersWatchOnlyTheirOwnPendingCalls(t *testing.T) {
	w := provided(t, harness.Options{})
	w.Provide(t, "beta", w.plugin)
	a := w.StartAttempt(t, "alpha")
	first := a.Call(t, echo, hello, "first")
	stream := open(t, w.Reviewer("alpha").Approvals.WatchApprovals, &policyv1.WatchApprovalsRequest{})
	next := func(want *corev1.Operation, state corev1.OperationState) {
		t.Helper()
		res, err := stream.Recv()
		if got := res.GetOperation(); err != nil || got.GetId() != want.GetId() || got.GetState() != state {
			t.Fatalf("got %v, %v; want %s %s", got, err, want.GetId(), state)
		}
	}
	next(first, awaiting)
	next(nil, 0)
	w.StartAttempt(t, "beta").Call(t, echo, hello, "theirs")
	next(a.Call(t, echo, hello, "second"), awaiting)
	w.Deny(t, first)
	next(first, denied)
}
