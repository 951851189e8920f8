package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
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
	for pause := newBackoff(); err == nil && unsettled(op); {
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
		op, err = c.callTool(ctx, adapter, &corev1.ToolCall{
			Workspace: c.workspace, Capability: capability, ToolId: call.Tool, ArgumentsJson: call.Arguments, IdempotencyKey: call.Key,
		})
		return err
	})
	if !newKey || tries > 1 {
		err = forUsedKey(err)
	}
	return op, err
}

// traits returns a tool's traits. Of one outside the manifest, only the ID is known.
func (a *Attempt) traits(id string) tool.Traits {
	tools := a.grant.Load().GetManifest().GetTools()
	i, found := slices.BinarySearchFunc(tools, id, func(t *policyv1.FrozenTool, id string) int { return strings.Compare(t.GetId(), id) })
	if !found {
		return tool.TraitsOf("", id, false)
	}
	return tool.TraitsOf(tool.KindOf(tools[i].GetDefinition().GetKind()), id, tools[i].GetReadOnly())
}

// callTool asks an adapter. A tool that has none goes to egress, so that policy refuses and audits the call.
func (c *Client) callTool(ctx context.Context, adapter tool.Adapter, call *corev1.ToolCall) (*corev1.Operation, error) {
	if adapter == tool.GitHubAdapter {
		response, err := c.github.CallTool(ctx, &githubv1.CallToolRequest{Call: call})
		return response.GetOperation(), err
	}
	response, err := c.egress.CallTool(ctx, &egressv1.CallToolRequest{Call: call})
	return response.GetOperation(), err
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
			response, err := c.policy.WaitOperation(ctx, &policyv1.WaitOperationRequest{Workspace: c.workspace, Capability: capability, OperationId: op.GetId()})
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
