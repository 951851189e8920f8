package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// prepared is a call that its adapter is willing to send.
type prepared struct {
	Request
	origin    *policyv1.CallOrigin
	key       string
	arguments tool.Arguments
	timeout   time.Duration
	answers   *answerSize
}

// check returns the call's Check.
func (p *prepared) check() *policyv1.Admit {
	return &policyv1.Admit{Origin: p.origin, ArgumentsJson: string(p.arguments), IdempotencyKey: p.key}
}

// originOf returns who makes a call, and its key. A session's call needs none of its own.
func originOf(ctx context.Context, in *corev1.ToolCall) (_ *policyv1.CallOrigin, key string, err error) {
	caller, key := access.CallerOf(ctx), in.GetIdempotencyKey()
	if _, err := caller.Workspace(in.GetWorkspace()); err != nil {
		return nil, "", err
	}
	origin := &policyv1.CallOrigin{Workspace: in.GetWorkspace(), Capability: in.GetCapability(), ToolId: in.GetToolId()}
	if caller.Role == access.Gateway {
		origin.Gateway, key = caller.ID, cmp.Or(key, rand.Text())
	} else {
		origin.Worker = caller.ID
	}
	return origin, key, tool.CheckKey(key)
}

// prepare applies the frozen schema and the adapter's rules.
func (d *Dispatcher) prepare(ctx context.Context, call *Call, frozen *frozenTool, text string) (request Request, err error) {
	if err := budget.Of(ctx).Charge(size.Copies * int64(min(len(text), tool.MaxArgumentBytes))); err != nil {
		return nil, err
	}
	err = d.parsing.inTurn(ctx, call.Workspace, len(text), func() error {
		request, err = d.build(call, frozen, text)
		return err
	})
	return request, err
}

func (d *Dispatcher) build(call *Call, frozen *frozenTool, text string) (request Request, err error) {
	if call.Arguments, err = tool.ParseArguments(text); err != nil {
		return nil, err
	}
	judge := frozen.schema
	if narrower, ok := d.adapter.(Narrower); ok {
		if judge, err = narrower.Narrow(call, judge); err != nil {
			return nil, err
		}
	}
	if err := judge.Validate([]byte(call.Arguments)); err != nil {
		return nil, fault.New(corev1.Reason_REASON_INVALID_ARGUMENTS, "the arguments do not meet the schema of %s: %v", call.ToolID, err)
	}
	return d.adapter.Prepare(call)
}

// refuse answers a call that cannot be prepared. The adapter's rules may have
// changed since its key was last used, so only policy knows that nothing was sent.
func (d *Dispatcher) refuse(ctx context.Context, origin *policyv1.CallOrigin, key string, call *Call, why error) (*corev1.Operation, error) {
	req := &policyv1.ReportRefusalRequest{Origin: origin, Reason: fault.ReasonOf(why), IdempotencyKey: key}
	if req.GetReason() == corev1.Reason_REASON_BUSY {
		return nil, why
	}
	if call.Arguments != "" {
		sum, err := call.Arguments.Digest(call.ToolID)
		if err != nil {
			return nil, err
		}
		req.ArgumentsDigest = sum.String()
	}
	op, err := d.report(ctx, req)
	switch {
	case err != nil:
		return nil, fault.From(err)
	case op == nil:
		return nil, why
	}
	return op, nil
}
