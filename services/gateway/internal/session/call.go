package session

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/maphash"
	"time"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/backoff"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	// callPatience is how long a call is repeated, under its key, while its adapter or policy is away.
	callPatience = 30 * time.Second
	// No client's time-out is shorter than quickCall, so an answer within it is written without asking whether its
	// request was abandoned at another replica.
	quickCall = 100 * time.Millisecond
)

var hashSeed = maphash.MakeSeed()

// call is one request's hold on an operation in the ledger.
type call struct {
	*session
	adapter tool.Adapter
	hash    callHash
	request string
	began   time.Time
	// message starts with a new key, with which the ledger joins an uncollected operation or makes one. From then on
	// it has that operation's key.
	message *corev1.ToolCall
	// handed is the settled operation whose answer policy waits to hear of.
	handed string
}

func (s *session) Join(_ context.Context, t *mcpserver.Tool, arguments tool.Arguments, request string) (mcpserver.Call, error) {
	return &call{
		session: s, request: request, began: time.Now(),
		hash:    callHash(maphash.Comparable(hashSeed, [...]string{s.attemptID, t.ID, string(arguments)})),
		adapter: caller.Traits(t.ID, tool.Kind(t.Kind), tool.Terms{Connection: t.Connection}).Adapter,
		message: &corev1.ToolCall{
			Workspace: s.workspace, Capability: s.token, ToolId: t.ID, ArgumentsJson: string(arguments), IdempotencyKey: rand.Text(),
		},
	}, nil
}

func (c *call) Try(ctx context.Context) (mcpserver.Result, error) {
	ctx, span := c.registry.tracer.Start(ctx, "tools/call")
	defer span.End()
	c.registry.answers.awaitReport(ctx, c.hash)
	var op *corev1.Operation
	err := c.registry.retry(ctx, callPatience, func() (err error) {
		op, err = c.registry.services.CallTool(ctx, c.adapter, c.message)
		return err
	})
	result, err := worker.OutcomeOf(op, err)
	if op != nil {
		c.message.IdempotencyKey = op.GetIdempotencyKey()
		if !errors.Is(err, worker.ErrPending) && !errors.Is(err, worker.ErrAmbiguous) {
			c.handed = op.GetId()
		}
	}
	c.registry.metrics.tried(err)
	return mcpserver.Result{Result: result}, err
}

func (c *call) Wait(ctx context.Context, op *corev1.Operation) error {
	for {
		asked := time.Now()
		var latest *policyv1.WaitSessionCallResponse
		err := c.registry.retry(ctx, callPatience, func() (err error) {
			latest, err = c.follow(ctx, op.GetId())
			return err
		})
		if err != nil || latest.GetAbandoned() {
			_, err = worker.OutcomeOf(op, err)
			return err
		}
		op = latest.GetOperation()
		if state := op.GetState(); state != corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL &&
			state != corev1.OperationState_OPERATION_STATE_DISPATCHED {
			return nil
		}
		// A draining replica answers at once; do not spin on it.
		backoff.Sleep(ctx, 100*time.Millisecond-time.Since(asked))
	}
}

func (c *call) follow(ctx context.Context, operationID string) (*policyv1.WaitSessionCallResponse, error) {
	return c.registry.services.Calls.WaitSessionCall(ctx, &policyv1.WaitSessionCallRequest{
		Workspace: c.workspace, Token: c.token, OperationId: operationID, Request: c.request,
	})
}

func (c *call) Deliver(ctx context.Context, write func() bool) {
	if c.handed == "" || c.request == "" || time.Since(c.began) < quickCall {
		c.report(write())
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var latest *policyv1.WaitSessionCallResponse
	err := c.registry.retry(ctx, patience, func() (err error) {
		latest, err = c.follow(ctx, c.handed)
		return err
	})
	// In doubt the answer is written and stays uncollected: a repeat may get it again, but is not sent.
	c.report(!latest.GetAbandoned() && write() && err == nil)
}

func (c *call) Release() { c.report(false) }

func (c *call) report(written bool) {
	if c.handed != "" {
		c.registry.answers.add(c.hash, &policyv1.HandedAnswer{
			Workspace: c.workspace, Token: c.token, OperationId: c.handed, Written: written,
		})
	}
	c.handed = ""
}
