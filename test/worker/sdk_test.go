package worker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

// wantError checks an error's class and, if one is given, its reason.
func errorOf(t *testing.T, err error, outcome worker.Outcome, reason ...corev1.Reason) *worker.Error {
	t.Helper()
	e, ok := errors.AsType[*worker.Error](err)
	if !ok || !errors.Is(err, outcome) || len(reason) > 0 && e.Reason != reason[0] {
		t.Fatalf("got %v, want %s %v", err, outcome, reason)
	}
	return e
}

func wantError(t *testing.T, err error, outcome worker.Outcome, reason ...corev1.Reason) {
	t.Helper()
	_ = errorOf(t, err, outcome, reason...)
}

func TestCallWaitsForApprovalAndSendsOnce(t *testing.T) {
	f := setUp(t, nil)
	attempt := start(t, f.Stack, worker.Options{Task: "greet", OnBehalfOf: "ticket-1"})
	call := worker.Call{Tool: echo, Arguments: `{"text":"hello","n":9007199254740993}`, Key: "step-1", OnWait: func(op *corev1.Operation) {
		f.wantSent(t, 0)
		if shown := f.Approve(t, op); shown.GetTask() != "greet" || shown.GetOnBehalfOf() != "ticket-1" {
			t.Errorf("the reviewer saw %v", shown)
		}
	}}
	first, err := attempt.Call(t.Context(), call)
	must(t, err)
	wantText(t, first.JSON, "hello", "9007199254740993")
	again, err := attempt.Call(t.Context(), call)
	if err != nil || again.JSON != first.JSON || again.Operation.GetId() != first.Operation.GetId() {
		t.Errorf("the same key gave %v, %v", again, err)
	}
	call.Arguments = hello
	_, err = attempt.Call(t.Context(), call)
	wantError(t, err, worker.ErrRefused, corev1.Reason_REASON_ARGUMENTS_MISMATCH)
	f.wantSent(t, 1)
}

func TestACallThatIsNotWaitedForIsSentOnlyWhenRepeated(t *testing.T) {
	f := setUp(t, nil)
	attempt := start(t, f.Stack, worker.Options{})
	_, err := attempt.TryCall(t.Context(), worker.Call{Tool: echo, Arguments: hello})
	pending := errorOf(t, err, worker.ErrPending)

	ctx, giveUp := context.WithCancel(t.Context())
	call := worker.Call{Tool: echo, Arguments: hello, Key: pending.Key, OnWait: func(*corev1.Operation) { giveUp() }}
	_, err = attempt.Call(ctx, call)
	if e := errorOf(t, err, worker.ErrPending); e.OperationID != pending.OperationID || !errors.Is(err, context.Canceled) {
		t.Errorf("giving up gave %#v", e)
	}

	f.Approve(t, pending.Operation)
	must(t, attempt.Wait(t.Context(), pending.Operation))
	f.wantSent(t, 0)
	_, err = attempt.TryCall(t.Context(), call)
	must(t, err)
	f.wantSent(t, 1)
}

func TestEachWayACallEndsHasItsOwnError(t *testing.T) {
	f := setUp(t, nil)
	attempt := start(t, f.Stack, worker.Options{})
	call := func(tool, arguments string, onWait func(*corev1.Operation)) error {
		_, err := attempt.Call(t.Context(), worker.Call{Tool: tool, Arguments: arguments, OnWait: onWait})
		return err
	}
	wantError(t, call(echo, `{"text":1}`, nil), worker.ErrRefused, corev1.Reason_REASON_INVALID_ARGUMENTS)
	wantError(t, call(echo, "{\"text\":\"\xff\"}", nil), worker.ErrRefused, corev1.Reason_REASON_INVALID_REQUEST)
	wantError(t, call("notes/main/made-up", hello, nil), worker.ErrRefused, corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	wantText(t, errorOf(t, call("github.read_issue", "{}", nil), worker.ErrRefused).Message, "no address for the github service")
	wantError(t, call(echo, hello, func(op *corev1.Operation) { f.Deny(t, op) }), worker.ErrDenied, corev1.Reason_REASON_APPROVAL_DENIED)
	wantError(t, call(echo, hello, func(op *corev1.Operation) {
		f.Approve(t, op)
		f.Disable(t, "alpha", echo)
	}), worker.ErrRefused, corev1.Reason_REASON_TOOL_REVOKED)
	f.wantSent(t, 0)

	wantError(t, call(broken, "", func(op *corev1.Operation) { f.Approve(t, op) }), worker.ErrFailed, corev1.Reason_REASON_UPSTREAM_ERROR)
	f.GrantStanding(t, "alpha", slow, 10)
	lost := later(t, func() (struct{}, error) { return struct{}{}, call(slow, "", nil) })
	f.loseAnswer(t)
	_, err := lost()
	_, err = attempt.Call(t.Context(), worker.Call{Tool: slow, Key: errorOf(t, err, worker.ErrAmbiguous).Key})
	wantError(t, err, worker.ErrAmbiguous)

	wantError(t, call(broken, "", func(*corev1.Operation) { f.cancel(t, attempt.ID()) }), worker.ErrStopped, corev1.Reason_REASON_ATTEMPT_CANCELLED)
	wantError(t, call(broken, "", nil), worker.ErrStopped, corev1.Reason_REASON_ATTEMPT_CANCELLED)
	receive(t, attempt.Done())
	f.wantSent(t, 2)
}

func TestACallThatNobodyDecidesExpires(t *testing.T) {
	f := setUp(t, []string{"--pending-ttl", "1s", "--sweep-interval", "100ms"})
	_, err := start(t, f.Stack, worker.Options{}).Call(t.Context(), worker.Call{Tool: echo, Arguments: hello})
	wantError(t, err, worker.ErrExpired, corev1.Reason_REASON_APPROVAL_EXPIRED)
	f.wantSent(t, 0)
}

func TestAWaitingCallRidesOutRestartsThatOutlastItsCapability(t *testing.T) {
	f := setUp(t, []string{"--capability-ttl", "2s"})
	attempt := start(t, f.Stack, worker.Options{})
	next := f.pending(t)
	result := later(t, func() (worker.Result, error) {
		return attempt.Call(t.Context(), worker.Call{Tool: echo, Arguments: hello})
	})
	op := next()
	f.Process(harness.Egress, 0).Kill(t)
	f.Process(harness.Policy, 0).Kill(t)
	time.Sleep(2 * time.Second) // The capability lapses by the clock alone.
	f.Process(harness.Policy, 0).Start(t)
	harness.Eventually(t, "policy is back and the attempt has restarted", func() bool {
		_, err := attempt.Status(t.Context())
		return err == nil
	})
	f.Approve(t, op)
	f.Process(harness.Egress, 0).Start(t)
	got, err := result()
	if err != nil || got.Operation.GetId() != op.GetId() || f.attempts(t)[0].GetGeneration() < 2 {
		t.Errorf("got %v, %v from %v", got, err, f.attempts(t))
	}
	f.wantSent(t, 1)
}

func TestAnIdleAttemptKeepsItsCapabilityFresh(t *testing.T) {
	f := setUp(t, []string{"--capability-ttl", "4s"})
	attempt := start(t, f.Stack, worker.Options{})
	unrenewed := f.StartAttempt(t, "alpha")
	harness.Eventually(t, "a younger capability without renewal lapses", func() bool {
		_, err := unrenewed.TryCall(t.Context(), echo, hello, "key")
		return err != nil
	})
	_, err := attempt.TryCall(t.Context(), worker.Call{Tool: echo, Arguments: hello})
	wantError(t, err, worker.ErrPending)
	if record := f.attempts(t)[1]; record.GetId() != attempt.ID() || record.GetGeneration() != 1 {
		t.Errorf("the attempt was restarted, not renewed: %v", record)
	}
}

func TestResumeTakesAnAttemptOverAndJoinDoesNot(t *testing.T) {
	f := setUp(t, nil)
	first := start(t, f.Stack, worker.Options{Budget: 7, Timeout: time.Hour})
	call := worker.Call{Tool: echo, Arguments: hello, Key: "step-1"}
	file := filepath.Join(t.TempDir(), "shared")
	must(t, first.Share(file))
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
		t.Errorf("the shared file is %v, %v", info, err)
	}
	joined, err := sdk(t, f.Stack).Join(t.Context(), file)
	must(t, err)
	_, err = first.TryCall(t.Context(), call)
	f.Approve(t, errorOf(t, err, worker.ErrPending).Operation)

	second, err := sdk(t, f.Stack).Resume(t.Context(), first.ID())
	must(t, err)
	_, err = first.Call(t.Context(), call)
	wantError(t, err, worker.ErrStopped, corev1.Reason_REASON_CAPABILITY_INVALID)
	f.wantSent(t, 0)

	must(t, second.Share(file))
	_, err = joined.Call(t.Context(), call)
	must(t, err, second.End(t.Context()))
	f.wantSent(t, 1)
	status, err := joined.Status(t.Context())
	wantError(t, err, worker.ErrStopped, corev1.Reason_REASON_ATTEMPT_ENDED)
	if status.Budget != 7 || status.CallsUsed != 1 || status.Timeout.Round(time.Minute) != time.Hour {
		t.Errorf("the final status is %+v", status)
	}
}
