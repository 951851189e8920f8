package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/outbox"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	// silenceLimit is when a replica that sends neither answers nor heartbeats is left for another.
	silenceLimit = 4 * time.Second
	// streamLife spreads an adapter's load over policy's replicas in turn.
	streamLife = 30 * time.Second
)

// try is one sending of a step.
type try struct {
	step  *policyv1.Step
	large bool
	// answered gets the answer, or nil if the stream ends first.
	answered chan *policyv1.StepAnswer
	// ended, if set, is called then too, whether or not anyone still waits.
	ended func()
}

func (t *try) end(answer *policyv1.StepAnswer) {
	if t.ended != nil {
		t.ended()
	}
	t.answered <- answer
}

// stream is one Exchange with one replica of policy.
type stream struct {
	steps *outbox.Outbox[*policyv1.Step]

	mu       sync.Mutex
	sequence uint64
	waiting  map[uint64]*try
	// err is why the stream ended. It is set before the waiting tries are ended.
	err error
}

func newStream() *stream {
	return &stream{steps: outbox.New[*policyv1.Step](), waiting: map[uint64]*try{}}
}

// submit queues a step, unless the stream takes no more.
func (s *stream) submit(t *try) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence++
	t.step.Sequence = s.sequence
	if !s.steps.Put(t.step) {
		return false
	}
	s.waiting[s.sequence] = t
	return true
}

// await returns a try's answer, and any refusal in it as the error.
func (s *stream) await(ctx context.Context, t *try) (answer *policyv1.StepAnswer, err error) {
	select {
	case answer = <-t.answered:
	case <-ctx.Done():
		return nil, fault.From(ctx.Err())
	}
	if answer == nil {
		return nil, unavailable(s.err)
	}
	why := &fault.Error{Reason: answer.GetReason(), Message: answer.GetMessage()}
	switch why.Reason {
	case corev1.Reason_REASON_UNSPECIFIED:
		return answer, nil
	case corev1.Reason_REASON_UNAVAILABLE:
		s.retire() // another replica may still reach the database
	case corev1.Reason_REASON_BUSY:
		why = why.With(fault.RetryAfter, answer.GetRetryAfter().AsDuration().String())
	}
	return answer, why
}

// retire sends later steps to a new stream. Those on this one still get their answers.
func (s *stream) retire() { s.steps.Close() }

func (s *stream) run(ctx context.Context, client policyv1.DispatchServiceClient) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(streamLife, s.retire).Stop()
	silence := time.AfterFunc(silenceLimit, cancel)
	defer silence.Stop()

	exchange, err := client.Exchange(ctx, identity.Once())
	if err == nil {
		var writing sync.WaitGroup
		defer writing.Wait()
		defer cancel()
		writing.Go(func() { s.write(exchange) })
		err = s.read(exchange, silence)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.retire()
	s.err = err
	for _, t := range s.waiting {
		t.end(nil)
	}
}

// write leaves errors to read, which learns their cause.
func (s *stream) write(exchange policyv1.DispatchService_ExchangeClient) {
	if exchange.Send(&policyv1.ExchangeRequest{WantsHeartbeats: true, ReadsResults: true}) != nil {
		return
	}
	for open := true; open; {
		<-s.steps.Ready()
		req := &policyv1.ExchangeRequest{}
		if req.Steps, open = s.steps.Take(); len(req.GetSteps()) > 0 && exchange.Send(req) != nil {
			return
		}
	}
	_ = exchange.CloseSend()
}

func (s *stream) read(exchange policyv1.DispatchService_ExchangeClient, silence *time.Timer) error {
	for {
		res, err := exchange.Recv()
		if err != nil {
			return err
		}
		silence.Reset(silenceLimit)
		if res.GetDraining() {
			s.retire()
		}
		s.mu.Lock()
		for _, answer := range res.GetAnswers() {
			if t := s.waiting[answer.GetSequence()]; t != nil {
				delete(s.waiting, answer.GetSequence())
				t.end(answer)
			}
		}
		s.mu.Unlock()
	}
}
