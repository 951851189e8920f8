package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// leaseMargin is the end of a lease that is kept for Finish. It also covers
// a difference in pace between this clock and the database's.
const leaseMargin = 2 * time.Second

// envelopeBytes allows for what is read around a result. Without it, the next answer of the same size would be just
// over its room, and queue for memory.
const envelopeBytes = 8 << 10

// dispatch is Begin, Send and Finish. The dispatch ID is made here and known to
// this goroutine alone, so Begin can be repeated and Send still runs once.
func (d *Dispatcher) dispatch(ctx context.Context, p *prepared) (*corev1.Operation, error) {
	if err := ctx.Err(); err != nil {
		return nil, fault.From(err)
	}
	begin := p.check()
	begin.DispatchId = d.replicaID + "." + rand.Text()
	begin.Lease = durationpb.New(cmp.Or(p.timeout, d.sendTimeout) + leaseMargin)
	// From here on the ledger must be told how things end, whatever the caller does.
	recording := context.WithoutCancel(ctx)
	begun, err := d.link.admit(recording, begin)
	if begun.lost && err != nil {
		d.background.Go(func() { d.abandon(p.origin.GetWorkspace(), begin.GetDispatchId()) })
	} else if begun.lost && !begun.GetGranted() {
		if op := d.abandon(p.origin.GetWorkspace(), begin.GetDispatchId()); op != nil {
			return op, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if !begun.GetGranted() {
		return d.withResult(ctx, p, begun)
	}

	// A session's call is collected at any gateway, so the loss of this one does not cut it short.
	if p.origin.GetGateway() != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(recording)
		defer cancel()
		defer context.AfterFunc(d.life, cancel)()
	}

	// Policy judged the step after it was asked and had waited, so this is never past the lease.
	op := begun.GetOperation()
	left := begun.GetWaited().AsDuration() + op.GetExpireTime().AsTime().Sub(begun.GetTime().AsTime()) - leaseMargin
	outcome := d.send(ctx, p.Request, Grant{OperationID: op.GetId(), Deadline: begun.asked.Add(left), Marker: begun.GetMarker()})
	if outcome.result != nil {
		p.answers.sawAnswer(len(outcome.result.GetJson()) + envelopeBytes)
	}
	return d.finish(recording, op, begin.GetDispatchId(), outcome)
}

func (d *Dispatcher) send(ctx context.Context, request Request, grant Grant) Outcome {
	ctx, span := d.tracer.Start(ctx, "Send")
	defer span.End()
	ctx, stop := d.watch.watch(ctx, grant.OperationID)
	defer stop()
	started := time.Now()
	switch {
	case ctx.Err() != nil:
		return NotSent("the call was cancelled first")
	case !started.Before(grant.Deadline):
		return NotSent("its lease ran out first")
	}
	ctx, cancel := context.WithDeadline(ctx, grant.Deadline)
	defer cancel()
	defer func() { d.metrics.send.Observe(time.Since(started).Seconds()) }()
	return request.Send(ctx, grant)
}

// finish records an outcome, and returns the operation only once it is on record.
func (d *Dispatcher) finish(ctx context.Context, op *corev1.Operation, dispatchID string, outcome Outcome) (*corev1.Operation, error) {
	f := outcome.Record()
	f.Workspace, f.OperationId, f.DispatchId = op.GetWorkspace(), op.GetId(), dispatchID
	answer, err := d.link.finish(ctx, f)
	switch recorded := answer.GetOperation(); {
	case err != nil:
		d.log.ErrorContext(ctx, "an outcome could not be recorded; the operation will become ambiguous",
			"operation", op.GetId(), "state", f.GetState().String(), "error", err)
		return nil, fault.New(corev1.Reason_REASON_UNAVAILABLE, "the call may have been sent, and its outcome could not be "+
			"recorded; call again with the same key to learn how it stands").With(fault.OperationID, op.GetId()).Because(err)
	case outcome.throttled && approved(recorded):
		return nil, outcome.failure.With(fault.OperationID, op.GetId()).With(fault.RetryAfter, outcome.retryAfter.String())
	case recorded != nil:
		if answer.GetResultBytes() > 0 {
			recorded.Result = f.GetResult() // an earlier try of this Finish stored it
		}
		return recorded, nil
	}
	op.State, op.Reason, op.Message, op.Result = f.GetState(), f.GetReason(), f.GetMessage(), f.GetResult()
	op.UpdateTime, op.ExpireTime = answer.GetTime(), nil
	return op, nil
}

// abandon follows a Begin that was not granted, and of which a try got no
// answer. If that try did commit, nothing was sent under its ID, and saying so
// spares a person an ambiguous call. It then returns the operation.
func (d *Dispatcher) abandon(workspace, dispatchID string) *corev1.Operation {
	f := NotSent("policy's answer to Begin was lost").Record()
	f.Workspace, f.DispatchId = workspace, dispatchID
	answer, err := d.link.finish(d.life, f)
	if err != nil {
		d.log.Warn("an unanswered Begin could not be given up; if it committed, its call will become ambiguous",
			"workspace", workspace, "error", err)
	}
	return answer.GetOperation()
}
