// Package dispatch is the life of a call, written once for egress and github:
// Check, Connect, Begin, Send, Finish. An Adapter supplies Connect and Send.
package dispatch

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/fault"
	"github.com/lumen/lumen/internal/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Call is a call whose capability policy has recognised, and whose arguments
// meet the frozen schema. Nothing in it but the definition and the arguments
// may reach an upstream.
type Call struct {
	Workspace        string
	AttemptID        string
	ToolID           string
	Definition       *tool.Definition
	DefinitionDigest string
	// Arguments are what is recorded, approved and sent. Prepare may replace
	// them with a normal form, so that two spellings of one call are twins.
	Arguments tool.Arguments
}

// Adapter sends the calls of some kinds of tool.
type Adapter interface {
	// Prepare applies the adapter's own rules to a call, without any I/O. An
	// error refuses the call before it has an operation.
	Prepare(call *Call) (Request, error)
}

// Request is one call on its way. Its methods are called in order, each at
// most once, and Close is always called.
type Request interface {
	// Warm reports, without I/O or waiting, that Send could go ahead now. Connect
	// is then skipped, and Check and Begin share a round trip.
	Warm() bool
	// Connect resolves, judges, pins and shakes hands, for an approved call. An
	// error leaves the operation approved, unless it is wrapped by Final.
	Connect(ctx context.Context) error
	// Send sends the call once. ctx ends when the caller goes, the call is
	// cancelled, or Grant.Deadline passes.
	Send(ctx context.Context, grant Grant) Outcome
	// Close releases what Warm or Connect took.
	Close()
}

// Grant is a committed Begin.
type Grant struct {
	OperationID string
	// Deadline is by this process's clock, and before the lease ends by the
	// database's. No byte may be written after it.
	Deadline time.Time
	// Marker is the secret that a GitHub comment carries.
	Marker string
}

// Outcome is how a Send ended. The zero Outcome is recorded as ambiguous.
type Outcome struct {
	state      corev1.OperationState
	failure    *fault.Error
	result     *corev1.ToolResult
	retryAfter time.Duration
}

// Succeeded is an upstream's result, as valid JSON text.
func Succeeded(json string, isError bool) Outcome {
	return Outcome{state: corev1.OperationState_OPERATION_STATE_SUCCEEDED, result: Result(json, isError)}
}

// Failed is a call that the upstream refused, or that provably never left.
func Failed(why *fault.Error) Outcome {
	return Outcome{state: corev1.OperationState_OPERATION_STATE_FAILED, failure: why}
}

// NotSent is a call that provably never left, because of cause.
func NotSent(cause string) Outcome {
	return Failed(fault.New(corev1.Reason_REASON_NOT_SENT, "nothing was sent: %s; call again with a new key", cause))
}

// Ambiguous is a call that may have left and got no usable answer.
func Ambiguous(why *fault.Error) Outcome {
	return Outcome{state: corev1.OperationState_OPERATION_STATE_AMBIGUOUS, failure: why}
}

// RetryAfter adds how long a throttling upstream said to wait.
func (o Outcome) RetryAfter(wait time.Duration) Outcome {
	o.retryAfter = wait
	return o
}

// Result marks an upstream's JSON as untrusted.
func Result(json string, isError bool) *corev1.ToolResult {
	return &corev1.ToolResult{Json: json, IsError: isError, Untrusted: true}
}

// Final marks a Connect error that trying again cannot mend, such as a tool
// that has drifted. The operation becomes REFUSED.
func Final(why *fault.Error) error { return finalError{why} }

type finalError struct{ why *fault.Error }

func (e finalError) Error() string { return e.why.Error() }
func (e finalError) Unwrap() error { return e.why }
