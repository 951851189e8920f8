package dispatch

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	// admitPatience and finishPatience are how long a step is repeated while
	// policy is away. An outcome that is lost leaves a call ambiguous, so it gets more.
	admitPatience  = 10 * time.Second
	finishPatience = time.Minute
	// windowBytes is how much of one workspace's large steps is with policy at once, unless it is one step.
	windowBytes = 4 << 20
)

// link carries the steps of all calls to policy, so that steps which arrive
// together are sent, and committed, together. Large steps have a stream of their own.
//
// A step is sent again only once its stream has ended or policy has refused it,
// so a policy that is slow is never given the same work twice.
type link struct {
	life    context.Context
	client  policyv1.DispatchServiceClient
	running *sync.WaitGroup

	mu           sync.Mutex
	small, large *stream
	// windows is by workspace.
	windows map[string]*semaphore.Weighted
}

// reply is what came of asking.
type reply struct {
	*policyv1.StepAnswer
	// asked is when the last try began.
	asked time.Time
	// lost says that a try went unanswered, and may have committed or yet commit.
	lost bool
}

// admit asks for a Check or a Begin. BUSY is its answer, for the caller to act on.
func (l *link) admit(ctx context.Context, a *policyv1.Admit) (reply, error) {
	step := &policyv1.Step{Step: &policyv1.Step_Admit{Admit: a}}
	return l.ask(ctx, step, a.GetOrigin().GetWorkspace(), len(a.GetArgumentsJson()), admitPatience)
}

// finish reports an outcome. Nobody else can, so it waits out BUSY too.
func (l *link) finish(ctx context.Context, f *policyv1.Finish) (reply, error) {
	step := &policyv1.Step{Step: &policyv1.Step_Finish{Finish: f}}
	return l.ask(ctx, step, f.GetWorkspace(), len(f.GetResult().GetJson()), finishPatience)
}

func (l *link) ask(ctx context.Context, step *policyv1.Step, workspace string, bytes int, patience time.Duration) (r reply, err error) {
	giveUp := time.Now().Add(patience)
	for pause := (backoff.Backoff{First: 10 * time.Millisecond, Max: time.Second}); ; {
		// An earlier try may still sit in another stream's outbox, so each has its own envelope.
		try := &try{
			step:  &policyv1.Step{Step: step.GetStep(), Traceparent: serve.TraceParent(ctx)},
			large: bytes > size.SmallStep, answered: make(chan *policyv1.StepAnswer, 1),
		}
		if try.large {
			if try.ended, err = l.enterWindow(ctx, workspace, bytes, giveUp); err != nil {
				return r, err
			}
		}
		r.asked = time.Now()
		r.StepAnswer, err = l.submit(try).await(ctx, try)
		switch reason := fault.ReasonOf(err); {
		case reason == corev1.Reason_REASON_UNAVAILABLE:
			r.lost = true
		case reason != corev1.Reason_REASON_BUSY || step.GetFinish() == nil:
			return r, err
		}
		if time.Now().After(giveUp) || l.life.Err() != nil {
			return r, err
		}
		if !backoff.Sleep(ctx, max(pause.Next(), r.GetRetryAfter().AsDuration())) {
			return r, fault.From(ctx.Err())
		}
	}
}

// enterWindow waits until a workspace may send policy another large step.
func (l *link) enterWindow(ctx context.Context, workspace string, bytes int, giveUp time.Time) (leave func(), err error) {
	l.mu.Lock()
	window := l.windows[workspace]
	if window == nil {
		window = semaphore.NewWeighted(windowBytes)
		l.windows[workspace] = window
	}
	l.mu.Unlock()
	waiting, cancel := context.WithDeadline(ctx, giveUp)
	defer cancel()
	weight := min(int64(bytes), windowBytes)
	switch {
	case window.Acquire(waiting, weight) == nil:
		return func() { window.Release(weight) }, nil
	case ctx.Err() != nil:
		return nil, fault.From(ctx.Err())
	}
	return nil, budget.Busy(time.Second, "policy is busy with other large calls of workspace %s", workspace)
}

func (l *link) submit(t *try) *stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := &l.small
	if t.large {
		current = &l.large
	}
	if *current == nil || !(*current).submit(t) {
		s := newStream()
		// The step goes in first, so a stream that fails at once still answers it.
		s.submit(t)
		*current = s
		l.running.Go(func() { s.run(l.life, l.client) })
	}
	return *current
}

func unavailable(cause error) error {
	return fault.New(corev1.Reason_REASON_UNAVAILABLE, "the policy service cannot be reached; call again with the same key").Because(cause)
}
