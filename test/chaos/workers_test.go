package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// A key is its attempt's ID, this, and a number of fixed width.
const keySeparator = "."

// call is one call and how its worker misbehaves over it.
type call struct {
	attempt                *harness.Attempt
	toolID, key, arguments string
	// twice delivers it twice at once, altered follows it with other arguments
	// under its key, and hasty gives its first try up after that long.
	twice, altered bool
	hasty          time.Duration
}

// work runs one attempt after another. Each makes more calls than its budget
// allows, several at a time.
func (r *run) work(ctx context.Context, worker int) {
	rng := random(fmt.Sprint("worker", worker))
	workspace := r.stack.Workspaces[worker%len(r.stack.Workspaces)]
	for ctx.Err() == nil {
		budget := pickBudget(rng)
		attempt := r.startAttempt(ctx, workspace, int64(budget))
		if attempt == nil {
			pause(ctx, 100*time.Millisecond)
			continue
		}
		r.note(func(*History) { r.running[worker] = attempt.ID })

		r.spend(ctx, rng, attempt, budget, r.deliver)
	}
}

// spend makes an attempt's calls, until deliver gives up, and then ends it.
func (r *run) spend(ctx context.Context, rng *rand.Rand, attempt *harness.Attempt, budget int, deliver func(context.Context, call) bool) {
	calls := make(chan call, budget+3)
	for n := range cap(calls) {
		calls <- plan(rng, attempt, n)
	}
	close(calls)
	var lanes sync.WaitGroup
	for range 1 + rng.IntN(3) {
		lanes.Go(func() {
			for c := range calls {
				if !deliver(ctx, c) {
					return
				}
			}
		})
	}
	lanes.Wait()
	end := &policyv1.EndAttemptRequest{Workspace: attempt.Workspace, AttemptId: attempt.ID}
	if _, ok := ask(ctx, r, r.stack.Worker(attempt.Workspace).Attempts.EndAttempt, end); ok {
		r.revoked(Revocation{Command: "end attempt", AttemptID: attempt.ID})
	}
}

func pickBudget(rng *rand.Rand) int { return pick(rng, []int{1, 3, 10, 30, 60}) }

func (r *run) startAttempt(ctx context.Context, workspace string, budget int64) *harness.Attempt {
	worker := r.stack.Worker(workspace)
	composed, ok := ask(ctx, r, worker.Attempts.ComposeAttempt, &policyv1.ComposeAttemptRequest{Workspace: workspace, Budget: budget})
	if !ok {
		return nil
	}
	id := composed.GetAttempt().GetId()
	r.note(func(h *History) { h.Budgets[id] = budget })
	started, ok := ask(ctx, r, worker.Attempts.StartAttempt, &policyv1.StartAttemptRequest{Workspace: workspace, AttemptId: id})
	if !ok {
		return nil
	}
	return &harness.Attempt{ID: id, Workspace: workspace, Capability: started.GetCapability(), Worker: worker}
}

func plan(rng *rand.Rand, attempt *harness.Attempt, n int) call {
	c := call{attempt: attempt, key: fmt.Sprintf("%s%s%03d", attempt.ID, keySeparator, n), twice: rng.IntN(10) == 0, altered: rng.IntN(20) == 0}
	c.toolID = pick(rng, []string{readTool, readTool, readTool, readTool, keyedTool, writeTool, writeTool, writeTool, getTool, commentTool})
	c.arguments = arguments(c.toolID, c.key, rng.IntN(1000))
	if rng.IntN(30) == 0 {
		c.hasty = between(rng, time.Millisecond, 60*time.Millisecond)
	}
	return c
}

// deliver reports whether the attempt is worth going on with.
func (r *run) deliver(ctx context.Context, c call) bool {
	var twin sync.WaitGroup
	defer twin.Wait()
	var once sync.Once
	recorded := func() { once.Do(func() { r.operations.Add(1) }) }
	if c.twice {
		twin.Go(func() { r.pursue(ctx, c, recorded) })
	}
	op, reason := r.pursue(ctx, c, recorded)
	if c.altered && op != nil {
		c.arguments = arguments(c.toolID, c.key+"-altered", 0)
		_, _ = r.try(ctx, c, patience)
	}
	switch reason {
	case corev1.Reason_REASON_BUDGET_EXHAUSTED, corev1.Reason_REASON_TOOL_REVOKED, corev1.Reason_REASON_ATTEMPT_CANCELLED,
		corev1.Reason_REASON_CAPABILITY_INVALID, corev1.Reason_REASON_CAPABILITY_EXPIRED:
		return false
	case corev1.Reason_REASON_SUSPENDED:
		return pause(ctx, 50*time.Millisecond)
	}
	return ctx.Err() == nil
}

// pursue repeats a call under its key until it is settled, refused or stale.
func (r *run) pursue(ctx context.Context, c call, recorded func()) (op *corev1.Operation, reason corev1.Reason) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for limit := c.hasty; ctx.Err() == nil; limit = 0 {
		reply, err := r.try(ctx, c, limit)
		if err != nil {
			switch reason = fault.ReasonOf(err); reason {
			case corev1.Reason_REASON_UNAVAILABLE, corev1.Reason_REASON_CANCELLED, corev1.Reason_REASON_BUSY,
				corev1.Reason_REASON_UPSTREAM_UNREACHABLE, corev1.Reason_REASON_UPSTREAM_TIMEOUT:
				pause(ctx, 100*time.Millisecond)
				continue
			}
			return op, reason
		}
		op = reply
		recorded()
		switch state := op.GetState(); {
		case state == awaiting || state == dispatched:
			waited, ok := ask(ctx, r, c.attempt.Worker.Attempts.WaitOperation,
				&policyv1.WaitOperationRequest{Workspace: c.attempt.Workspace, Capability: c.attempt.Capability, OperationId: op.GetId()})
			if ok {
				r.told(c, waited.GetOperation())
			}
		case state == approved || state == ambiguous && c.toolID == commentTool:
			pause(ctx, 300*time.Millisecond)
		case state == ambiguous:
			// Asking again must not send it again.
			_, _ = r.try(ctx, c, 0)
			return op, op.GetReason()
		default:
			return op, op.GetReason()
		}
	}
	return op, reason
}

// try makes one CallTool, for at most limit unless that is 0.
func (r *run) try(ctx context.Context, c call, limit time.Duration) (*corev1.Operation, error) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	op, err := c.send(ctx)
	if r.ok(err) {
		r.told(c, op)
	}
	return op, err
}

func (c call) send(ctx context.Context) (*corev1.Operation, error) {
	if c.toolID != keyedTool {
		return c.attempt.TryCall(ctx, c.toolID, c.arguments, c.key)
	}
	reply, err := apisv1.NewAPIServiceClient(c.attempt.Worker.Conn(harness.APIs)).CallTool(ctx, &apisv1.CallToolRequest{Call: &corev1.ToolCall{
		Workspace: c.attempt.Workspace, Capability: c.attempt.Capability, ToolId: c.toolID, ArgumentsJson: c.arguments, IdempotencyKey: c.key,
	}})
	return reply.GetOperation(), err
}

func (r *run) told(c call, op *corev1.Operation) {
	reply := Reply{Key: c.key, OperationID: op.GetId(), Arguments: c.arguments, State: op.GetState(), Result: op.GetResult().GetJson()}
	r.note(func(h *History) { h.Replies = append(h.Replies, reply) })
}
