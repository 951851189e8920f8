package bridge

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

// closedPollInterval is how often a call in flight is looked up once its attempt can no longer wait for it.
const closedPollInterval = 500 * time.Millisecond

const newUpstreamSession = "this call began a new session with the tool's server, because the agent's attempt was " +
	"replaced. Whatever the server kept for your earlier calls, such as an open page or a login, may be gone."

// call is one request's hold on a key.
type call struct {
	*Bridge
	run       *run
	key       *key
	tool      *mcpserver.Tool
	arguments tool.Arguments
}

func (s session) Join(ctx context.Context, t *mcpserver.Tool, arguments tool.Arguments, _ string) (mcpserver.Call, error) {
	sum, err := arguments.Digest(t.ID)
	if err != nil {
		return nil, err
	}
	for {
		r, k, err := s.route(sum)
		if err != nil {
			return nil, err
		}
		// If the answer is being written, whether this is a new call depends on how that ends.
		if k.uncollected() {
			return &call{s.Bridge, r, k, t, arguments}, ctx.Err()
		}
	}
}

// route finds the attempt and key of a call: where it is still uncollected, or else the current attempt.
func (b *Bridge) route(sum digest.Digest) (*run, *key, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.retired {
		if k := r.keys.find(sum); k != nil {
			return r, k, nil
		}
	}
	b.current.used = true
	k, err := b.current.keys.take(sum)
	return b.current, k, err
}

func (c *call) Try(ctx context.Context) (mcpserver.Result, error) {
	var result worker.Result
	var err error
	if !c.closed() {
		result, err = c.run.attempt.TryCall(ctx, worker.Call{Tool: c.tool.ID, Arguments: string(c.arguments), Key: c.key.text})
	}
	if result.Operation == nil && c.closed() {
		result, err = c.lookUp(ctx)
	}
	switch e, failed := errors.AsType[*worker.Error](err); {
	case !failed:
		c.config.Log.Info("call succeeded", "tool", c.tool.ID, "operation", result.Operation.GetId())
		return mcpserver.Result{Result: result, Note: c.note()}, nil
	case e.Operation.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL:
		c.config.Log.Info("call awaits approval", "tool", c.tool.ID, "next", "lumen approvals show "+e.OperationID)
	default:
		c.config.Log.Info("call "+string(e.Outcome), "tool", c.tool.ID, "operation", e.OperationID, "reason", fault.Name(e.Reason))
	}
	return mcpserver.Result{}, err
}

// closed reports whether the call's attempt can send nothing more, while the bridge goes on without it.
func (c *call) closed() bool {
	return c.run.attempt == nil || ranOutOfTime(c.run.attempt.Err()) && c.outlives(c.run)
}

// lookUp learns what became of a call whose attempt is closed. The next attempt would take the same request for a new
// call, so the agent is invited to make it again only if it never left.
func (c *call) lookUp(ctx context.Context) (worker.Result, error) {
	result, err := c.config.Client.Find(ctx, c.run.id, c.key.text)
	e, failed := errors.AsType[*worker.Error](err)
	unsent := []corev1.OperationState{
		corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL, corev1.OperationState_OPERATION_STATE_APPROVED,
		corev1.OperationState_OPERATION_STATE_CANCELLED,
	}
	if failed && (e.Reason == corev1.Reason_REASON_NOT_SENT && e.Operation == nil || slices.Contains(unsent, e.Operation.GetState())) {
		return result, &worker.Error{
			Outcome: worker.ErrExpired, Reason: corev1.Reason_REASON_ATTEMPT_EXPIRED, OperationID: e.OperationID,
			Message: "the attempt was over before the call was sent, and a new one takes its place",
		}
	}
	return result, err
}

// note tells the agent when a rollover has ended its session with an MCP server, which belongs to one attempt.
func (c *call) note() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	server := c.tool.Source()
	last := c.lastAttempt[server]
	if c.tool.Kind != string(tool.MCP) || c.run != c.current && last != "" {
		return ""
	}
	if c.lastAttempt[server] = c.run.id; last == "" || last == c.run.id {
		return ""
	}
	return newUpstreamSession
}

func (c *call) Wait(ctx context.Context, op *corev1.Operation) error {
	if c.closed() {
		backoff.Sleep(ctx, closedPollInterval)
		return ctx.Err()
	}
	if err := c.run.attempt.Wait(ctx, op); err != nil && !c.closed() {
		return err
	}
	return nil
}

func (c *call) Deliver(_ context.Context, write func() bool) {
	if err := c.run.keys.deliver(c.key, write); err != nil {
		c.config.Log.Warn("cannot forget a collected call", "error", err)
	}
}

// Release has nothing to do: the key stays until it is collected.
func (*call) Release() {}
