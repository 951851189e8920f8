package harness

import (
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// WantReason ends the test unless err is a refusal for that reason.
func WantReason(t testing.TB, err error, reason corev1.Reason) {
	t.Helper()
	if err == nil {
		t.Fatalf("it succeeded; want %s", fault.Name(reason))
	}
	if got := fault.ReasonOf(err); got != reason {
		t.Fatalf("got %s (%v); want %s", fault.Name(got), err, fault.Name(reason))
	}
}

// WantState ends the test unless the operation is in that state and, if one is
// given, for that reason.
func WantState(t testing.TB, op *corev1.Operation, state corev1.OperationState, reason ...corev1.Reason) {
	t.Helper()
	if op.GetState() != state || len(reason) > 0 && op.GetReason() != reason[0] {
		t.Fatalf("operation %s is %s, %s (%s); want %s %v", op.GetId(), op.GetState(), op.GetReason(), op.GetMessage(), state, reason)
	}
}

// Eventually polls for what announces itself by no event, for up to a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}
