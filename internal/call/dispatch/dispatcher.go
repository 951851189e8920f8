package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/tool"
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
	parsing     *parsing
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

// New returns a Dispatcher that allows each Send sendTimeout, unless its tool has a timeout of its own.
func New(srv *serve.Server, policy *grpc.ClientConn, adapter Adapter, sendTimeout time.Duration) *Dispatcher {
	client := policyv1.NewDispatchServiceClient(policy)
	d := &Dispatcher{
		adapter: adapter, sendTimeout: sendTimeout, policy: client, frozen: newFrozenTools(client), watch: newCancellations(),
		metrics: newMetrics(srv.Metrics), log: srv.Log, tracer: srv.Tracer, replicaID: rand.Text()[:12], parsing: newParsing(),
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.link = &link{life: d.life, client: client, running: &d.background, windows: map[string]*semaphore.Weighted{}}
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

	origin, key, err := originOf(ctx, in)
	if err != nil {
		return nil, err
	}
	call, frozen, err := d.frozen.resolve(ctx, origin)
	if err != nil {
		return nil, err
	}
	withRoom, err := frozen.reserveRoom(ctx)
	if err != nil {
		return nil, err
	}
	request, err := d.prepare(ctx, call, frozen, in.GetArgumentsJson())
	if err != nil {
		return d.refuse(ctx, origin, key, call, err)
	}
	defer request.Close()
	p := &prepared{request, origin, key, call.Arguments, call.Timeout, frozen.answerSize}
	if !p.Warm() {
		checked, err := d.link.admit(ctx, p.check())
		if err != nil {
			return nil, err
		}
		if op = checked.GetOperation(); !approved(op) {
			return d.withResult(withRoom, p, checked)
		}
		// A session's call may have joined an operation with another key.
		p.key = op.GetIdempotencyKey()
		if err := d.connect(ctx, p.Request, op.GetId()); err != nil {
			return d.connectFailed(ctx, p.origin, op.GetId(), err)
		}
	}
	return d.dispatch(withRoom, p)
}

func approved(op *corev1.Operation) bool {
	return op.GetState() == corev1.OperationState_OPERATION_STATE_APPROVED
}

// withResult returns an answer's operation. A large stored result is read apart, once there is room for it.
func (d *Dispatcher) withResult(ctx context.Context, p *prepared, r reply) (*corev1.Operation, error) {
	bytes := int(r.GetResultBytes())
	if bytes == 0 {
		return r.GetOperation(), nil
	}
	p.answers.sawAnswer(bytes)
	if err := TakeRoom(ctx, bytes); err != nil {
		return nil, fault.From(err)
	}
	res, err := d.policy.ReadResult(ctx, &policyv1.ReadResultRequest{Origin: p.origin, OperationId: r.GetOperation().GetId()})
	switch {
	case err == nil:
		return res.GetOperation(), nil
	case fault.ReasonOf(err) == corev1.Reason_REASON_BUSY:
		return nil, fault.From(err)
	}
	// The call was sent, so no refusal may say otherwise.
	return nil, unavailable(err)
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
	if ctx.Err() != nil || why.Reason == corev1.Reason_REASON_BUSY {
		return nil, why
	}
	_, final := errors.AsType[finalError](cause)
	op, err := d.report(ctx, &policyv1.ReportRefusalRequest{
		Origin: origin, OperationId: operationID, Reason: why.Reason,
		Message: tool.Storable(why.Message, tool.MaxMessageBytes), Final: final,
	})
	if err != nil || approved(op) {
		return nil, why
	}
	return op, nil
}

func (d *Dispatcher) report(ctx context.Context, req *policyv1.ReportRefusalRequest) (*corev1.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, admitPatience)
	defer cancel()
	res, err := d.policy.ReportRefusal(ctx, req)
	if err != nil {
		d.log.WarnContext(ctx, "a refusal could not be recorded",
			"reason", fault.Name(req.GetReason()), "operation", req.GetOperationId(), "error", err)
	}
	return res.GetOperation(), err
}
