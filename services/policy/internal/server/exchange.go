package server

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/outbox"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// heartbeat is how often an adapter that asks for it hears that this replica lives.
const heartbeat = time.Second

type exchangeStream = connect.BidiStream[policyv1.ExchangeRequest, policyv1.ExchangeResponse]

// exchange is one adapter's stream.
type exchange struct {
	server  *Server
	adapter ledger.Adapter
	// ended returns an error once the stream is over.
	ended func() error
	// wantsHeartbeats and readsResults stay set once a request has set them.
	wantsHeartbeats, readsResults atomic.Bool

	answers    *outbox.Outbox[*pendingStep]
	unanswered sync.WaitGroup
}

// pendingStep is a step from when it is read until its answer has been sent.
type pendingStep struct {
	*policyv1.StepAnswer
	memory *budget.Account
	span   trace.Span
}

// Exchange implements DispatchService.
func (s *Server) Exchange(ctx context.Context, stream *exchangeStream) error {
	x := &exchange{server: s, adapter: adapterOf(ctx), ended: ctx.Err, answers: outbox.New[*pendingStep]()}
	sent := make(chan error)
	go func() { sent <- x.send(stream, serve.Leaving(ctx)) }()

	req, err := stream.Receive()
	for ; err == nil; req, err = stream.Receive() {
		x.wantsHeartbeats.CompareAndSwap(false, req.GetWantsHeartbeats())
		x.readsResults.CompareAndSwap(false, req.GetReadsResults())
		x.unanswered.Add(len(req.GetSteps()))
		for _, step := range req.GetSteps() {
			if len(step.GetAdmit().GetArgumentsJson()) > size.ShortArguments {
				go x.submit(ctx, step) // Parsing it must not hold up the stream.
			} else {
				x.submit(ctx, step)
			}
		}
	}
	x.unanswered.Wait()
	x.answers.Close()
	if sendErr := <-sent; errors.Is(err, io.EOF) {
		return sendErr
	}
	return err
}

func (x *exchange) submit(ctx context.Context, m *policyv1.Step) {
	p, step := &pendingStep{StepAnswer: &policyv1.StepAnswer{Sequence: m.GetSequence()}}, &ledger.Step{}
	var err error
	name := "Finish"
	if admit := m.GetAdmit(); admit != nil {
		if name = "Check"; admit.GetDispatchId() != "" {
			name = "Begin"
		}
		step.Admission, p.memory, err = x.server.admission(x.adapter, admit)
	} else {
		step.Outcome, p.memory, err = x.server.outcome(ctx, x.adapter, m.GetFinish())
	}
	if err != nil {
		x.answer(p, ledger.Reply{}, err)
		return
	}
	if parent := m.GetTraceparent(); parent != "" {
		_, p.span = x.server.srv.Tracer.Start(serve.WithTraceParent(ctx, parent), name)
	}
	step.Caller = budget.With(ctx, p.memory)
	step.Done = func(r ledger.Reply) {
		switch {
		case r.Refusal != nil:
			x.answer(p, r, r.Refusal)
		case r.Operation.LacksResult() && !x.readsResults.Load():
			go func() { x.answer(p, r, explain(x.server.Ledger.LoadResult(step.Caller, r.Operation))) }()
		default:
			x.answer(p, r, nil)
		}
	}
	x.server.lanes.Submit(step)
}

func (x *exchange) answer(p *pendingStep, r ledger.Reply, err error) {
	if err != nil {
		why := fault.From(err)
		if why.Reason == corev1.Reason_REASON_CANCELLED && x.ended() != nil {
			// An adapter that still hears this did not end the stream, and its caller has cancelled nothing.
			why = fault.New(corev1.Reason_REASON_UNAVAILABLE, "policy has ended this stream; call again with the same key")
		}
		p.Reason, p.Message = why.Reason, why.Message
		if wait, err := time.ParseDuration(why.Metadata[fault.RetryAfter]); err == nil {
			p.RetryAfter = durationpb.New(wait)
		}
		p.memory.Close()
	} else {
		p.Operation, p.Granted, p.Time = operationMessage(r.Operation), r.Granted, timestamppb.New(r.At)
		p.memory.RecordUpTo(stepCost(len(p.GetOperation().GetResult().GetJson())))
	}
	if p.GetGranted() {
		p.Marker, p.Waited = r.Operation.Marker, durationpb.New(r.Waited)
	}
	if err == nil && r.Operation.LacksResult() {
		p.ResultBytes = r.Operation.ResultBytes
	}
	if p.span != nil {
		p.span.End()
	}
	x.answers.Put(p)
	x.unanswered.Done()
}

// send writes answers until the outbox is closed, and says once when it is time
// for the adapter to move to another stream. After a failure it only gives memory back.
func (x *exchange) send(stream *exchangeStream, leaving <-chan struct{}) (err error) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for open := true; open; {
		res := &policyv1.ExchangeResponse{}
		var due bool
		var answered []*pendingStep
		select {
		case <-leaving:
			res.Draining, due, leaving = true, true, nil
		case <-beat.C:
			due = x.wantsHeartbeats.Load()
		case <-x.answers.Ready():
			answered, open = x.answers.Take()
			res.Answers, due = pg.Column(answered, func(p *pendingStep) *policyv1.StepAnswer { return p.StepAnswer }), len(answered) > 0
		}
		if due && err == nil {
			err = stream.Send(res)
		}
		for _, p := range answered {
			p.memory.Close()
		}
	}
	return err
}
