package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/outbox"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// stream is one Exchange with one replica of policy.
type stream struct {
	steps *outbox.Outbox[*policyv1.Step]

	mu       sync.Mutex
	sequence uint64
	waiting  map[uint64]chan<- *policyv1.StepAnswer
	// err is why the stream ended. It is set before the waiting channels are closed.
	err error
}

// submit queues a step, unless the stream takes no more.
func (s *stream) submit(step *policyv1.Step, answered chan<- *policyv1.StepAnswer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence++
	sequence := s.sequence
	step.Sequence = sequence
	if !s.steps.Put(step) {
		return false
	}
	s.waiting[sequence] = answered
	return true
}

// retire sends later steps to a new stream. Those on this one still get their answers.
func (s *stream) retire() { s.steps.Close() }

func (s *stream) run(ctx context.Context, client policyv1.DispatchServiceClient) {
	ctx, cancel := context.WithTimeout(ctx, streamLife+2*answerTimeout)
	defer cancel()
	defer time.AfterFunc(streamLife, s.retire).Stop()

	exchange, err := client.Exchange(ctx, identity.Once())
	if err == nil {
		var writing sync.WaitGroup
		defer writing.Wait()
		defer cancel()
		writing.Go(func() { s.write(exchange) })
		err = s.read(exchange)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.retire()
	s.err = err
	for _, answered := range s.waiting {
		close(answered)
	}
}

// write leaves errors to read, which learns their cause.
func (s *stream) write(exchange policyv1.DispatchService_ExchangeClient) {
	for open := true; open; {
		<-s.steps.Ready()
		req := &policyv1.ExchangeRequest{}
		if req.Steps, open = s.steps.Take(); len(req.GetSteps()) > 0 && exchange.Send(req) != nil {
			return
		}
	}
	_ = exchange.CloseSend()
}

func (s *stream) read(exchange policyv1.DispatchService_ExchangeClient) error {
	for {
		res, err := exchange.Recv()
		if err != nil {
			return err
		}
		if res.GetDraining() {
			s.retire()
		}
		s.mu.Lock()
		for _, answer := range res.GetAnswers() {
			if answered := s.waiting[answer.GetSequence()]; answered != nil {
				delete(s.waiting, answer.GetSequence())
				answered <- answer
			}
		}
		s.mu.Unlock()
	}
}
