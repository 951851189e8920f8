package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/outbox"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	// answerTimeout is when a silent replica is left for another.
	answerTimeout = 4 * time.Second
	// streamLife spreads an adapter's load over policy's replicas in turn.
	streamLife = 30 * time.Second
)

// link carries the steps of all calls over one stream to policy, so that steps
// which arrive together are sent, and committed, together.
type link struct {
	life    context.Context
	client  policyv1.DispatchServiceClient
	running *sync.WaitGroup

	mu      sync.Mutex
	current *stream
}

// reply is what came of asking.
type reply struct {
	*policyv1.StepAnswer
	// asked is when the last try began.
	asked time.Time
	// lost says that a try went unanswered, and may have committed or yet commit.
	lost bool
}

// ask repeats a step until policy answers it or patience runs out.
func (l *link) ask(ctx context.Context, step *policyv1.Step, patience time.Duration) (r reply, err error) {
	giveUp := time.Now().Add(patience)
	for pause := (backoff.Backoff{First: 10 * time.Millisecond, Max: time.Second}); ; {
		r.asked = time.Now()
		answer, err := l.try(ctx, step)
		if err == nil && answer.GetReason() != corev1.Reason_REASON_UNSPECIFIED {
			err = &fault.Error{Reason: answer.GetReason(), Message: answer.GetMessage()}
		}
		if err == nil {
			r.StepAnswer = answer
		}
		if fault.ReasonOf(err) != corev1.Reason_REASON_UNAVAILABLE {
			return r, err
		}
		if r.lost = true; time.Now().After(giveUp) || l.life.Err() != nil {
			return r, err
		}
		if !pause.Wait(ctx) {
			return r, fault.From(ctx.Err())
		}
	}
}

func (l *link) try(ctx context.Context, step *policyv1.Step) (*policyv1.StepAnswer, error) {
	// An earlier try may still sit in another stream's outbox, so each has its own envelope.
	step = &policyv1.Step{Step: step.GetStep(), Traceparent: serve.TraceParent(ctx)}
	answered := make(chan *policyv1.StepAnswer, 1)
	s := l.submit(step, answered)
	timeout := time.NewTimer(answerTimeout)
	defer timeout.Stop()
	select {
	case answer, ok := <-answered:
		if !ok {
			return nil, unavailable(s.err)
		}
		return answer, nil
	case <-timeout.C:
		s.retire()
		return nil, unavailable(errors.New("no answer in time"))
	case <-ctx.Done():
		return nil, fault.From(ctx.Err())
	}
}

func unavailable(cause error) error {
	return fault.New(corev1.Reason_REASON_UNAVAILABLE, "the policy service cannot be reached; call again with the same key").Because(cause)
}

func (l *link) submit(step *policyv1.Step, answered chan<- *policyv1.StepAnswer) *stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil || !l.current.submit(step, answered) {
		s := &stream{steps: outbox.New[*policyv1.Step](), waiting: map[uint64]chan<- *policyv1.StepAnswer{}}
		// The step goes in first, so a stream that fails at once still answers it.
		s.submit(step, answered)
		l.current = s
		l.running.Go(func() { s.run(l.life, l.client) })
	}
	return l.current
}
