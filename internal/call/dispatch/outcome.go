package dispatch

import (
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Outcome is how a Send ended. The zero Outcome is recorded as ambiguous.
type Outcome struct {
	state      corev1.OperationState
	failure    *fault.Error
	result     *corev1.ToolResult
	retryAfter time.Duration
	throttled  bool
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

// Throttled is a call that the upstream turned away for now, and provably did not
// store. A reconcilable one gets its approval back; any other has failed.
func Throttled(why *fault.Error, wait time.Duration) Outcome {
	o := Failed(why).RetryAfter(wait)
	o.throttled = true
	return o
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

// Record returns the outcome as the ledger can store it.
func (o Outcome) Record() *policyv1.Finish {
	switch json := o.result.GetJson(); {
	case o.state == corev1.OperationState_OPERATION_STATE_UNSPECIFIED:
		o = Ambiguous(fault.New(corev1.Reason_REASON_INTERNAL, "the adapter reported no outcome"))
	case len(json) > tool.MaxResultBytes:
		o = Ambiguous(fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "the result is %d bytes, and at most %d can be recorded", len(json), tool.MaxResultBytes))
	case !utf8.ValidString(json):
		o = Ambiguous(fault.New(corev1.Reason_REASON_UPSTREAM_MALFORMED, "the result is not UTF-8"))
	}
	f := &policyv1.Finish{State: o.state, Result: o.result, Throttled: o.throttled}
	if o.failure != nil {
		f.Reason, f.Message = o.failure.Reason, tool.Storable(o.failure.Message, tool.MaxMessageBytes)
	}
	if o.retryAfter > 0 {
		f.RetryAfter = durationpb.New(o.retryAfter)
	}
	return f
}
