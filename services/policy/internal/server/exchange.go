package server

import (
	"context"
	"errors"
	"io"
	"sync"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/outbox"
	"github.com/lumen/lumen/internal/platform/serve"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
)

type exchangeStream = connect.BidiStream[policyv1.ExchangeRequest, policyv1.ExchangeResponse]

// exchange is one adapter's stream.
type exchange struct {
	// gone is closed when no answer can reach the adapter.
	gone       <-chan struct{}
	answers    *outbox.Outbox[*policyv1.StepAnswer]
	unanswered sync.WaitGroup
}

func (x *exchange) answer(a *policyv1.StepAnswer) {
	x.answers.Put(a)
	x.unanswered.Done()
}

func refused(sequence uint64, why *fault.Error) *policyv1.StepAnswer {
	return &policyv1.StepAnswer{Sequence: sequence, Reason: why.Reason, Message: why.Message}
}

// Exchange implements DispatchService.
func (s *Server) Exchange(ctx context.Context, stream *exchangeStream) error {
	x := &exchange{gone: ctx.Done(), answers: outbox.New[*policyv1.StepAnswer]()}
	sent := make(chan error)
	go func() { sent <- x.send(stream, serve.Leaving(ctx)) }()

	adapter := adapterOf(ctx)
	req, err := stream.Receive()
	for ; err == nil; req, err = stream.Receive() {
		x.unanswered.Add(len(req.GetSteps()))
		for _, step := range req.GetSteps() {
			s.submit(ctx, x, adapter, step)
		}
	}
	x.unanswered.Wait()
	x.answers.Close()
	if sendErr := <-sent; errors.Is(err, io.EOF) {
		return sendErr
	}
	return err
}

func (s *Server) submit(ctx context.Context, x *exchange, adapter ledger.Adapter, m *policyv1.Step) {
	st := &step{from: x, sequence: m.GetSequence()}
	var err error
	name := "Finish"
	if admit := m.GetAdmit(); admit != nil {
		if name = "Check"; admit.GetDispatchId() != "" {
			name = "Begin"
		}
		st.admission, err = s.admission(adapter, admit)
	} else {
		st.outcome, err = outcome(adapter, m.GetFinish())
	}
	if err != nil {
		x.answer(refused(st.sequence, fault.From(err)))
		return
	}
	if parent := m.GetTraceparent(); parent != "" {
		_, st.span = s.srv.Tracer.Start(serve.WithTraceParent(ctx, parent), name)
	}
	s.lanes.submit(st)
}

// send writes answers until the outbox is closed, and says once when it is
// time for the adapter to move to another stream.
func (x *exchange) send(stream *exchangeStream, leaving <-chan struct{}) error {
	for open := true; open; {
		res := &policyv1.ExchangeResponse{}
		select {
		case <-leaving:
			res.Draining, leaving = true, nil
		case <-x.answers.Ready():
			if res.Answers, open = x.answers.Take(); len(res.GetAnswers()) == 0 {
				continue
			}
		}
		if err := stream.Send(res); err != nil {
			return err
		}
	}
	return nil
}
