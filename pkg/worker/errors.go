package worker

import (
	"context"
	"errors"
	"time"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Outcome is the class of an [Error], for use with errors.Is.
type Outcome string

func (o Outcome) Error() string { return string(o) }

// The classes of error. After ErrPending and ErrUnavailable, repeat the call
// with the same key. After any other, the same key gives the same answer,
// unless its cause has been mended.
const (
	// ErrPending means that the call awaits approval or is in flight.
	ErrPending Outcome = "pending"
	// ErrUnavailable means that Lumen or the upstream could not be reached, that
	// the worker has lost its access, or that the context ended first. The call's state is not known.
	ErrUnavailable Outcome = "unavailable"
	// ErrDenied means that a reviewer denied the call. Nothing was sent.
	ErrDenied Outcome = "denied"
	// ErrRefused means that a check refused the request. Nothing was sent.
	ErrRefused Outcome = "refused"
	// ErrExpired means that nobody decided in time, or that the approval was not
	// used in time. Nothing was sent.
	ErrExpired Outcome = "expired"
	// ErrFailed means that the upstream answered with an error, or that the
	// call provably never left.
	ErrFailed Outcome = "failed"
	// ErrAmbiguous means that the call may have taken effect and no answer came.
	// Lumen never resends it.
	ErrAmbiguous Outcome = "ambiguous"
	// ErrStopped means that the attempt has ended, was cancelled, has passed its
	// deadline or was resumed elsewhere. It can send nothing more.
	ErrStopped Outcome = "stopped"
)

// Error is why a request to Lumen or a call of a tool gave no result.
type Error struct {
	// Outcome is its class.
	Outcome Outcome
	// Reason is the exact cause, if Lumen named one.
	Reason corev1.Reason
	// Message names the cause and the next step. It may quote an upstream, so it
	// is untrusted.
	Message string
	// Key is the call's idempotency key.
	Key string
	// OperationID names the call's record, if it is known to have one.
	OperationID string
	// Operation is that record, if the error is its state.
	Operation *corev1.Operation
	// RetryAfter is how long a throttling upstream, or a busy service, said to wait.
	RetryAfter time.Duration

	cause error
}

func (e *Error) Error() string {
	if e.Reason == corev1.Reason_REASON_UNSPECIFIED {
		return string(e.Outcome) + ": " + e.Message
	}
	return string(e.Outcome) + " (" + fault.Name(e.Reason) + "): " + e.Message
}

// Is reports whether target is e's Outcome.
func (e *Error) Is(target error) bool { return target == e.Outcome }

// Unwrap returns the transport's or the context's error, if there was one.
func (e *Error) Unwrap() error { return e.cause }

func stopped(reason corev1.Reason, message string) *Error {
	return &Error{Outcome: ErrStopped, Reason: reason, Message: message}
}

func interrupted(ctx context.Context) *Error {
	return &Error{Outcome: ErrUnavailable, Reason: corev1.Reason_REASON_CANCELLED, Message: fault.From(ctx.Err()).Message, cause: ctx.Err()}
}

// requestError classifies an RPC's error.
func requestError(err error) *Error {
	f := fault.From(err)
	e := &Error{Outcome: ErrRefused, Reason: f.Reason, Message: f.Message, OperationID: f.Metadata[fault.OperationID], cause: f.Unwrap()}
	e.RetryAfter, _ = time.ParseDuration(f.Metadata[fault.RetryAfter])
	switch f.Reason {
	case corev1.Reason_REASON_CAPABILITY_INVALID, corev1.Reason_REASON_ATTEMPT_CANCELLED,
		corev1.Reason_REASON_ATTEMPT_ENDED, corev1.Reason_REASON_ATTEMPT_EXPIRED:
		e.Outcome = ErrStopped
	// A reason that this release does not know must not claim that nothing was sent.
	case corev1.Reason_REASON_UNSPECIFIED, corev1.Reason_REASON_INTERNAL, corev1.Reason_REASON_UNAVAILABLE,
		corev1.Reason_REASON_CANCELLED, corev1.Reason_REASON_BUSY, corev1.Reason_REASON_CAPABILITY_EXPIRED,
		corev1.Reason_REASON_UPSTREAM_UNREACHABLE, corev1.Reason_REASON_UPSTREAM_TIMEOUT,
		corev1.Reason_REASON_UPSTREAM_ERROR, corev1.Reason_REASON_RESPONSE_LOST,
		corev1.Reason_REASON_SESSION_EXPIRED, corev1.Reason_REASON_RATE_LIMITED:
		e.Outcome = ErrUnavailable
	}
	return e
}

// forUsedKey corrects an error for a key that may have been presented before. A service that turns the worker away
// has not looked the key up, so its refusal does not show that nothing was sent.
func forUsedKey(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	switch e.Reason {
	case corev1.Reason_REASON_UNKNOWN_IDENTITY, corev1.Reason_REASON_ROLE_DENIED, corev1.Reason_REASON_WORKSPACE_DENIED:
		return unknown(e)
	}
	if errors.Is(err, caller.ErrNoAddress) {
		return unknown(e)
	}
	return err
}

// unknown turns a refusal that says nothing of the call into an ErrUnavailable.
func unknown(refusal *Error) *Error {
	e := *refusal
	if e.Outcome != ErrUnavailable {
		e.Outcome = ErrUnavailable
		e.Message += "; if this call was made before it may have been sent, so repeat it with the same key then"
	}
	return &e
}

// operationError explains an operation that has not succeeded.
func operationError(op *corev1.Operation) *Error {
	e := &Error{Reason: op.GetReason(), Message: op.GetMessage(), OperationID: op.GetId(), Operation: op}
	if op.GetRetryTime() != nil {
		e.RetryAfter = max(0, time.Until(op.GetRetryTime().AsTime()))
	}
	var plain string
	switch op.GetState() {
	case corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL:
		e.Outcome, plain = ErrPending, "the call awaits a reviewer's approval; repeat it with the same key"
	case corev1.OperationState_OPERATION_STATE_APPROVED, corev1.OperationState_OPERATION_STATE_DISPATCHED:
		e.Outcome, plain = ErrPending, "the call is approved and has no outcome yet; repeat it with the same key"
	case corev1.OperationState_OPERATION_STATE_DENIED:
		e.Outcome, plain = ErrDenied, "a reviewer denied the call"
	case corev1.OperationState_OPERATION_STATE_REFUSED:
		e.Outcome, plain = ErrRefused, "a check refused the call"
	case corev1.OperationState_OPERATION_STATE_EXPIRED:
		e.Outcome, plain = ErrExpired, "the call's time ran out before it was sent"
	case corev1.OperationState_OPERATION_STATE_CANCELLED:
		e.Outcome, plain = ErrStopped, "the attempt stopped before the call was sent"
	case corev1.OperationState_OPERATION_STATE_FAILED:
		e.Outcome, plain = ErrFailed, "the call failed"
	default:
		e.Outcome, plain = ErrAmbiguous, "the call may have taken effect; a reviewer must resolve it"
	}
	if e.Message == "" {
		e.Message = plain
	}
	return e
}
