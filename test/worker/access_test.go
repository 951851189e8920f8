package worker_test

import (
	"errors"
	"slices"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

func TestAWorkerThatLostItsAccessIsNotToldThatNothingWasSent(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", echo, 100)
	attempt := start(t, f.Stack, worker.Options{})
	call := worker.Call{Tool: echo, Arguments: hello, Key: "step-1"}
	_, err := attempt.Call(t.Context(), call)
	must(t, err)

	id := f.Worker("alpha").ID
	f.EditAccess(t, func(all []harness.Grant) []harness.Grant {
		return slices.DeleteFunc(all, func(g harness.Grant) bool { return g.ID == id })
	})
	harness.Eventually(t, "egress has read the access file", func() bool {
		_, err = attempt.Call(t.Context(), call)
		e, failed := errors.AsType[*worker.Error](err)
		return failed && e.Reason == corev1.Reason_REASON_UNKNOWN_IDENTITY
	})
	wantError(t, err, worker.ErrUnavailable)
	// A key that the SDK has just made cannot have been used.
	_, err = attempt.Call(t.Context(), worker.Call{Tool: echo, Arguments: hello})
	wantError(t, err, worker.ErrRefused, corev1.Reason_REASON_UNKNOWN_IDENTITY)
	f.wantSent(t, 1)
}
