package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Dispatcher takes calls through the five steps.
type Dispatcher struct {
	adapter     Adapter
	sendTimeout time.Duration
	policy      policyv1.DispatchServiceClient
	link        *link
	frozen      *frozenTools
	watch       *cancellations
	metrics     metrics
	log         *slog.Logger
	tracer      trace.Tracer
	// replicaID starts each dispatch ID, so that policy can tell whose calls are in flight.
	replicaID string

	// life outlasts any caller, and ends at Close.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// New returns a Dispatcher that allows each Send sendTimeout.
func New(srv *serve.Server, policy *grpc.ClientConn, adapter Adapter, sendTimeout time.Duration) *Dispatcher {
	client := policyv1.NewDispatchServiceClient(policy)
	d := &Dispatcher{
		adapter: adapter, sendTimeout: sendTimeout, policy: client, frozen: newFrozenTools(client), watch: newCancellations(),
		metrics: newMetrics(srv.Metrics), log: srv.Log, tracer: srv.Tracer, replicaID: rand.Text()[:12],
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.link = &link{life: d.life, client: client, running: &d.background}
	d.background.Go(func() { d.watch.follow(d.life, client, d.replicaID) })
	return d
}

// Close ends the streams to policy. Call it once no call is in flight.
func (d *Dispatcher) Close() {
	d.end()
	d.background.Wait()
}

// Call records a call, sends it if it is approved, and returns its operation as
// it stands on record. An error means that this request sent nothing, unless
// its reason is UNAVAILABLE: then calling again with the same key tells.
func (d *Dispatcher) Call(ctx context.Context, in *corev1.ToolCall) (op *corev1.Operation, err error) {
	d.metrics.inFlight.Inc()
	defer func() { d.metrics.done(op, err) }()

	worker := access.CallerOf(ctx)
	if _, err := worker.Workspace(in.GetWorkspace()); err != nil {
		return nil, err
	}
	if err := tool.CheckKey(in.GetIdempotencyKey()); err != nil {
		return nil, err
	}
	origin := &policyv1.CallOrigin{Worker: worker.ID, Workspace: in.GetWorkspace(), Capability: in.GetCapability(), ToolId: in.GetToolId()}
	call, frozen, err := d.frozen.resolve(ctx, origin)
	if err != nil {
		return nil, err
	}
	request, err := d.prepare(call, frozen, in.GetArgumentsJson())
	if err != nil {
		return d.refuse(ctx, origin, in.GetIdempotencyKey(), call, err)
	}
	defer request.Close()

	admit := &policyv1.Admit{Origin: origin, ArgumentsJson: string(call.Arguments), IdempotencyKey: in.GetIdempotencyKey()}
	if !request.Warm() {
		checked, err := d.link.ask(ctx, &policyv1.Step{Step: &policyv1.Step_Admit{Admit: admit}}, admitPatience)
		if op := checked.GetOperation(); err != nil || op.GetState() != corev1.OperationState_OPERATION_STATE_APPROVED {
			return op, err
		}
		if err := d.connect(ctx, request, checked.GetOperation().GetId()); err != nil {
			return d.connectFailed(ctx, origin, checked.GetOperation().GetId(), err)
		}
	}
	return d.dispatch(ctx, request, admit)
}

func (d *Dispatcher) prepare(call *Call, frozen *frozenTool, text string) (request Request, err error) {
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

func (d *Dispatcher) connect(ctx context.Context, request Request, operationID string) error {
	ctx, span := d.tracer.Start(ctx, "Connect")
	defer span.End()
	ctx, stop := d.watch.watch(ctx, operationID)
	defer stop()
	return request.Connect(ctx)
}

// connectFailed records a failed Connect. The operation is the answer if it is
// no longer approved: it was refused for good, or stopped meanwhile.
func (d *Dispatcher) connectFailed(ctx context.Context, origin *policyv1.CallOrigin, operationID string, cause error) (*corev1.Operation, error) {
	why := fault.From(cause).With(fault.OperationID, operationID)
	if ctx.Err() != nil {
		return nil, why
	}
	_, final := errors.AsType[finalError](cause)
	op, err := d.report(ctx, &policyv1.ReportRefusalRequest{
		Origin: origin, OperationId: operationID, Reason: why.Reason, Message: tool.Storable(why.Message, tool.MaxMessageBytes), Final: final,
	})
	if err != nil || op.GetState() == corev1.OperationState_OPERATION_STATE_APPROVED {
		return nil, why
	}
	return op, nil
}

func (d *Dispatcher) report(ctx context.Context, req *policyv1.ReportRefusalRequest) (*corev1.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, admitPatience)
	defer cancel()
	res, err := d.policy.ReportRefusal(ctx, req)
	if err != nil {
		d.log.WarnContext(ctx, "a refusal could not be recorded", "reason", fault.Name(req.GetReason()), "operation", req.GetOperationId(), "error", err)
	}
	return res.GetOperation(), err
}
