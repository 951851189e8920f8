package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Call asks for one call of a tool.
type Call struct {
	// Tool is the ID of one of the attempt's tools.
	Tool string
	// Arguments is a JSON object. Empty text is the empty object.
	Arguments string
	// Key names the call within its attempt: the same key never sends twice. If
	// empty, a random one is used, and an Error reports it. Derive it from the
	// agent's step to be safe across a restart of the worker.
	Key string
	// OnWait, if set, is told each time the call begins to wait: for a reviewer,
	// or for the answer to a send that is already in flight.
	OnWait func(*corev1.Operation)
}

// Result is what an upstream answered. It is untrusted, and is not evidence.
type Result struct {
	// JSON is an MCP result, an HTTP response or a GitHub object. It is empty if
	// a reviewer resolved the call, or retention has removed the answer.
	JSON string
	// IsError says that the tool itself reports a failure.
	IsError bool
	// Operation is the call's record.
	Operation *corev1.Operation
}

// Call makes a call and waits for its outcome, through a reviewer's decision
// if it needs one. Every error is an *Error.
//
// If ctx ends while the call awaits approval, the error is ErrPending and the
// call stays open. If it ends during the send, the call may become ambiguous.
func (a *Attempt) Call(ctx context.Context, call Call) (Result, error) {
	op, err := a.first(ctx, &call)
	for pause := caller.NewBackoff(); err == nil && unsettled(op); {
		var next *corev1.Operation
		switch {
		case op.GetState() != corev1.OperationState_OPERATION_STATE_APPROVED:
			next, err = a.await(ctx, op, call.OnWait)
		case pause.Wait(ctx):
			next = op
		default:
			err = interrupted(ctx)
		}
		if next.GetState() == corev1.OperationState_OPERATION_STATE_APPROVED {
			next, err = a.send(ctx, call, false)
		}
		if err == nil {
			op = next
		}
	}
	return conclude(call, op, err)
}

// TryCall is like Call, but returns ErrPending where Call would wait. Repeat it
// with the same key; an approved call is sent only then.
func (a *Attempt) TryCall(ctx context.Context, call Call) (Result, error) {
	op, err := a.first(ctx, &call)
	return conclude(call, op, err)
}

// Wait blocks until the operation of an ErrPending is neither awaiting approval
// nor in flight. It sends nothing: repeat the call for that, and for its outcome.
func (a *Attempt) Wait(ctx context.Context, op *corev1.Operation) error {
	if _, err := a.await(ctx, op, nil); err != nil {
		_, err = conclude(Call{Key: op.GetIdempotencyKey()}, op, err)
		return err
	}
	return nil
}

// first presents a call, and gives it a key if it has none.
func (a *Attempt) first(ctx context.Context, call *Call) (*corev1.Operation, error) {
	if call.Key != "" {
		return a.send(ctx, *call, false)
	}
	call.Key = rand.Text()
	return a.send(ctx, *call, true)
}

func unsettled(op *corev1.Operation) bool {
	return op.GetState() == corev1.OperationState_OPERATION_STATE_APPROVED || waiting(op)
}

func waiting(op *corev1.Operation) bool {
	return op.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL || op.GetState() == corev1.OperationState_OPERATION_STATE_DISPATCHED
}

// send presents the call to its adapter. Repeating it is safe, since the ledger
// answers a known key with that key's operation. newKey says that nobody can
// have presented the key before.
func (a *Attempt) send(ctx context.Context, call Call, newKey bool) (op *corev1.Operation, err error) {
	if !utf8.ValidString(call.Arguments) || !utf8.ValidString(call.Tool) || !utf8.ValidString(call.Key) {
		return nil, requestError(fault.Invalid("the tool, arguments and key must be valid UTF-8"))
	}
	c, adapter, tries := a.client, a.traits(call.Tool).Adapter, 0
	err = a.authorized(ctx, func(capability string) (err error) {
		tries++
		op, err = c.services.CallTool(ctx, adapter, &corev1.ToolCall{
			Workspace: c.workspace, Capability: capability, ToolId: call.Tool, ArgumentsJson: call.Arguments, IdempotencyKey: call.Key,
		})
		return err
	})
	if newKey && tries == 1 {
		return op, err
	}
	if refusal, ok := errors.AsType[*Error](err); ok && errors.Is(err, caller.ErrNoAddress) {
		return a.lookUp(ctx, call.Key, refusal)
	}
	return op, forUsedKey(err)
}

// lookUp stands in for an adapter that has no address here. Another process may have sent the call.
func (a *Attempt) lookUp(ctx context.Context, key string, refusal *Error) (*corev1.Operation, error) {
	op, err := a.client.find(ctx, a.id, key)
	switch state := op.GetState(); {
	case err != nil:
		return nil, unknown(refusal)
	case op == nil, state == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL, state == corev1.OperationState_OPERATION_STATE_APPROVED:
		return nil, refusal
	}
	return op, nil
}

// Find returns the outcome of the call with a key, as TryCall would, but sends nothing and works after the attempt is
// over. A key that made no call gives an ErrRefused with the reason NOT_SENT.
func (c *Client) Find(ctx context.Context, attemptID, key string) (Result, error) {
	op, err := c.find(ctx, attemptID, key)
	if e, failed := errors.AsType[*Error](err); failed {
		err = unknown(e)
	} else if op == nil {
		err = &Error{Outcome: ErrRefused, Reason: corev1.Reason_REASON_NOT_SENT, Message: "the attempt has made no call with this key"}
	}
	return conclude(Call{Key: key}, op, err)
}

func (c *Client) find(ctx context.Context, attemptID, key string) (*corev1.Operation, error) {
	request := &policyv1.FindCallRequest{Workspace: c.workspace, AttemptId: attemptID, IdempotencyKey: key}
	found, err := invoke(ctx, c, c.services.Calls.FindCall, request)
	return found.GetOperation(), err
}

// await blocks until op is neither awaiting approval nor in flight.
func (a *Attempt) await(ctx context.Context, op *corev1.Operation, onWait func(*corev1.Operation)) (*corev1.Operation, error) {
	c := a.client
	for told := corev1.OperationState_OPERATION_STATE_UNSPECIFIED; waiting(op); {
		if onWait != nil && op.GetState() != told {
			onWait(op)
		}
		told = op.GetState()
		asked := time.Now()
		err := a.authorized(ctx, func(capability string) error {
			response, err := c.services.Attempts.WaitOperation(ctx, &policyv1.WaitOperationRequest{Workspace: c.workspace, Capability: capability, OperationId: op.GetId()})
			if err == nil {
				op = response.GetOperation()
			}
			return err
		})
		if err != nil && ctx.Err() != nil {
			pending := operationError(op)
			pending.cause = ctx.Err()
			return nil, pending
		}
		if err != nil {
			return nil, forUsedKey(err)
		}
		// A draining replica answers at once; do not spin on it.
		if op.GetState() == told {
			backoff.Sleep(ctx, 100*time.Millisecond-time.Since(asked))
		}
	}
	return op, nil
}

// OutcomeOf turns what a CallTool RPC returned into a Result or an *Error, for a program that makes the RPCs itself.
// With an error, op is the last state that was seen, if any. It assumes that the call may have been made before.
func OutcomeOf(op *corev1.Operation, err error) (Result, error) {
	if _, classified := errors.AsType[*Error](err); err != nil && !classified {
		err = forUsedKey(requestError(err))
	}
	return conclude(Call{Key: op.GetIdempotencyKey()}, op, err)
}

// conclude turns the last state seen, and what ended the call, into its answer.
func conclude(call Call, op *corev1.Operation, err error) (Result, error) {
	if err == nil && op.GetState() == corev1.OperationState_OPERATION_STATE_SUCCEEDED {
		return Result{JSON: op.GetResult().GetJson(), IsError: op.GetResult().GetIsError(), Operation: op}, nil
	}
	var failure Error
	if e, ok := errors.AsType[*Error](err); ok {
		failure = *e // Other calls may hold the same Error.
	} else {
		failure = *operationError(op)
	}
	if failure.Operation == nil && op.GetState() == corev1.OperationState_OPERATION_STATE_DISPATCHED &&
		(failure.Outcome == ErrStopped || failure.Outcome == ErrRefused) {
		// It was in flight, and this worker can no longer learn how it ended.
		failure.Outcome = ErrAmbiguous
	}
	failure.Key = call.Key
	if failure.OperationID == "" {
		failure.OperationID = op.GetId()
	}
	return Result{}, &failure
}
