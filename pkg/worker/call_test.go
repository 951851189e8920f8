package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	awaiting   = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	approved   = corev1.OperationState_OPERATION_STATE_APPROVED
	dispatched = corev1.OperationState_OPERATION_STATE_DISPATCHED
	succeeded  = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	down       = corev1.Reason_REASON_UNAVAILABLE
	hang       = "hang"
)

func TestCallMakesOnlyTheRPCsItNeedsUnderOneKey(t *testing.T) {
	for name, c := range map[string]struct {
		answers []any
		rpcs    string // Each with the generation of the capability that it bore.
		want    error
	}{
		"covered in advance":      {[]any{succeeded}, "call1", nil},
		"approved by a person":    {[]any{awaiting, awaiting, approved, succeeded}, "call1 wait1 wait1 call1", nil},
		"sent by another process": {[]any{dispatched, succeeded}, "call1 wait1", nil},
		"approved but not sent":   {[]any{approved, succeeded}, "call1 call1", nil},
		"through outages":         {[]any{down, awaiting, down, approved, corev1.Reason_REASON_BUSY, succeeded}, "call1 call1 wait1 wait1 call1 call1", nil},
		"a lapsed capability":     {[]any{corev1.Reason_REASON_CAPABILITY_EXPIRED, succeeded}, "call1 call2", nil},
		"a superseded capability": {[]any{corev1.Reason_REASON_CAPABILITY_INVALID}, "call1", ErrStopped},
		"stopped in flight":       {[]any{dispatched, corev1.Reason_REASON_ATTEMPT_CANCELLED}, "call1 wait1", ErrAmbiguous},
		"ambiguous":               {[]any{corev1.OperationState_OPERATION_STATE_AMBIGUOUS}, "call1", ErrAmbiguous},
		"a state from the future": {[]any{corev1.OperationState(99)}, "call1", ErrAmbiguous},
		"expired while waiting":   {[]any{awaiting, corev1.OperationState_OPERATION_STATE_EXPIRED}, "call1 wait1", ErrExpired},
		"an upstream that's down": {[]any{corev1.Reason_REASON_UPSTREAM_UNREACHABLE}, "call1", ErrUnavailable},
		"a lasting fault":         {[]any{corev1.Reason_REASON_INTERNAL}, "call1 call1 call1", ErrUnavailable},
		"nobody decides":          {[]any{awaiting, hang}, "call1 wait1", ErrPending},
		"no answer":               {[]any{hang}, "call1", ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &script{answers: c.answers}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, err := s.start(t).Call(ctx, Call{Tool: "a/b/c"})
				if got := strings.Join(s.seen, " "); !errors.Is(err, c.want) || got != c.rpcs || len(s.keys) != 1 {
					t.Errorf("got %v after %q with keys %v; want %v after %q", err, got, s.keys, c.want, c.rpcs)
				}
				if e, ok := errors.AsType[*Error](err); err != nil && (!ok || !s.keys[e.Key]) {
					t.Errorf("%#v does not report the key", err)
				}
				if ctx.Err() != nil && !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("%v hides the context's error", err)
				}
			})
		})
	}
}

func TestRetriesStopAfterRetryFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{answers: []any{down}}
		began := time.Now()
		_, err := s.start(t).Call(t.Context(), Call{Tool: "a/b/c"})
		if took := time.Since(began); !errors.Is(err, ErrUnavailable) || took < 30*time.Second || took > 32*time.Second || len(s.seen) > 50 {
			t.Errorf("got %v after %s and %d RPCs", err, took, len(s.seen))
		}
	})
}

func TestABusyServiceIsNotAskedAgainBeforeTheTimeThatItNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &script{answers: []any{4 * time.Second, succeeded}}, time.Now()
		_, err := s.start(t).Call(t.Context(), Call{Tool: "a/b/c"})
		if took := time.Since(began); err != nil || took < 4*time.Second || took > 5*time.Second || len(s.seen) != 2 {
			t.Errorf("got %v after %s and %d RPCs", err, took, len(s.seen))
		}

		// A time past RetryFor is the caller's to wait out.
		s = &script{answers: []any{time.Minute}}
		_, err = s.start(t).Call(t.Context(), Call{Tool: "a/b/c"})
		if e, _ := errors.AsType[*Error](err); !errors.Is(err, ErrUnavailable) || e.RetryAfter != time.Minute || len(s.seen) != 1 {
			t.Errorf("got %#v after %d RPCs", err, len(s.seen))
		}
	})
}

func TestPrintingAnAttemptNeverShowsItsCapability(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := (&script{}).start(t)
		synctest.Wait() // fmt reads what the renewal writes as it goes to sleep.
		var out bytes.Buffer
		// The conversion drops the String method, as a debugger or a copy would.
		type bare Attempt
		for _, value := range []any{a, (*bare)(a), a.client, struct{ hidden *Attempt }{a}} {
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
				fmt.Fprintf(&out, verb, value)
			}
			slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
			if err := json.NewEncoder(&out).Encode(value); err != nil {
				t.Fatal(err)
			}
		}
		if strings.Contains(out.String(), secret) || !strings.Contains(out.String(), "attempt attempt") {
			t.Error(out.String())
		}
	})
}
