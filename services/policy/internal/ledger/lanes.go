package ledger

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const (
	// asidePatience is how long a commit that has stepped aside keeps its connection while it waits for its lock.
	asidePatience = 50 * time.Millisecond
	// commitTimeout bounds a wait for a database that has stalled.
	commitTimeout = 10 * time.Second
)

// Lanes commits steps together. A lane never waits to fill a batch: the steps
// that arrive during one commit make up the next, so an idle service adds no
// delay and a busy one shares each flush to disk among many calls.
//
// Workspaces share a few lanes, where nothing waits and every step is small. A
// workspace's large steps have a lane of their own, and so do its small ones
// from when its lock is found taken until they have caught up.
type Lanes struct {
	ledger *Ledger
	log    *slog.Logger
	// contended and large bound the commits of the lanes that are not shared.
	contended, large budget.Seats
	// steps counts those that are unanswered, and running the lanes' goroutines.
	steps, running sync.WaitGroup

	mu     sync.Mutex
	shared []*lane
	own    map[ownKey]*lane

	size, seconds prometheus.Histogram
	delays        *prometheus.CounterVec
}

type lane struct {
	queue queue
	// ready holds a token when a shared lane has steps.
	ready chan struct{}
}

type ownKey struct {
	workspace string
	large     bool
}

// StartLanes starts n shared lanes, for a ledger whose DB was opened for as many.
func StartLanes(n int, ledger *Ledger, log *slog.Logger, metrics prometheus.Registerer) *Lanes {
	with := promauto.With(metrics)
	l := &Lanes{
		ledger: ledger, log: log, own: map[ownKey]*lane{},
		contended: make(budget.Seats, n), large: make(budget.Seats, pg.LargeCommits),
		size: with.NewHistogram(prometheus.HistogramOpts{
			Name: "lumen_policy_batch_steps", Help: "Check, Begin and Finish steps that shared one commit.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 9),
		}),
		seconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "lumen_policy_batch_seconds", Help: "Time to judge and commit one batch of steps.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 3, 10),
		}),
		delays: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_policy_delayed_steps_total", Help: "Times that a step left a batch unjudged, to be committed later.",
		}, []string{"cause"}),
	}
	for range n {
		shared := &lane{queue: queue{}, ready: make(chan struct{}, 1)}
		l.shared = append(l.shared, shared)
		l.running.Go(func() { l.runShared(shared) })
	}
	return l
}

// Stop ends the lanes. Call it once nothing submits steps.
func (l *Lanes) Stop() {
	l.steps.Wait()
	l.mu.Lock()
	for _, shared := range l.shared {
		close(shared.ready)
	}
	l.mu.Unlock()
	l.running.Wait()
}

// Submit queues a step, and never waits. Its caller's account of memory is what bounds the queues.
func (l *Lanes) Submit(s *Step) {
	done := s.Done
	l.steps.Add(1)
	s.Done = func(r Reply) {
		done(r)
		l.steps.Done()
	}
	s.submitted, s.pause = time.Now(), backoff.Backoff{First: 2 * time.Millisecond, Max: 100 * time.Millisecond}
	s.deadline = s.submitted.Add(s.patience())
	if a := s.Admission; a != nil && len(a.Arguments) <= size.ShortArguments {
		if ids, _ := l.ledger.schemas.expected.Get(pair{a.Workspace, a.ToolID}); len(ids) > 0 {
			go l.check(s, ids)
			return
		}
	}
	l.enqueue(s, false)
}

func (l *Lanes) enqueue(s *Step, stepAside bool) {
	key := ownKey{s.workspace(), s.Bytes() > size.SmallStep}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own[key] == nil && (stepAside || key.large) {
		own := &lane{queue: queue{}}
		l.own[key] = own
		l.running.Go(func() { l.runOwn(key, own) })
	}
	if own := l.own[key]; own != nil {
		own.queue.add(s)
		return
	}
	shared := l.shared[int(pg.LockKey(key.workspace))%len(l.shared)]
	shared.queue.add(s)
	select {
	case shared.ready <- struct{}{}:
	default:
	}
}

func (l *Lanes) take(from *lane) []*Step {
	l.mu.Lock()
	defer l.mu.Unlock()
	return from.queue.take()
}

func (l *Lanes) runShared(shared *lane) {
	for range shared.ready {
		for steps := l.take(shared); len(steps) > 0; steps = l.take(shared) {
			l.commit(steps, 0)
		}
	}
}

// runOwn commits one workspace's steps until none is left. While the lock stays
// taken, it spends most of its time without a connection.
func (l *Lanes) runOwn(key ownKey, own *lane) {
	seats := l.contended
	if key.large {
		seats = l.large
	}
	for pause := (backoff.Backoff{First: 10 * time.Millisecond, Max: 4 * asidePatience}); !l.closeIfEmpty(key, own); {
		seats <- struct{}{}
		contended := l.commit(l.take(own), asidePatience)
		seats.Leave()
		if contended {
			pause.Wait(context.Background())
		} else {
			pause.Reset()
		}
	}
}

func (l *Lanes) closeIfEmpty(key ownKey, own *lane) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(own.queue) == 0 {
		delete(l.own, key)
	}
	return len(own.queue) == 0
}

// commit answers or delays each step, and reports whether a lock was not free.
func (l *Lanes) commit(steps []*Step, patience time.Duration) (contended bool) {
	started, b := time.Now(), Batch{Patience: patience}
	steps = slices.DeleteFunc(steps, func(s *Step) bool { return s.dropped(started) })
	if len(steps) == 0 {
		return false
	}
	for _, s := range steps {
		if s.Admission != nil {
			b.Admissions = append(b.Admissions, s.Admission)
		} else {
			b.Outcomes = append(b.Outcomes, s.Outcome)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	at, err := l.ledger.Commit(ctx, b)
	l.size.Observe(float64(len(steps)))
	l.seconds.Observe(time.Since(started).Seconds())
	if err != nil {
		l.log.Error("a batch of steps did not commit; the adapters will repeat them", "steps", len(steps), "error", err)
	}
	for _, s := range steps {
		switch answer := s.answer(); {
		case err != nil:
			s.refuse(fault.New(corev1.Reason_REASON_UNAVAILABLE, "policy could not reach its database; call again with the same key"))
		case answer.Delay == "":
			s.Done(Reply{Answer: answer, At: at, Waited: started.Sub(s.submitted)})
		default:
			contended = contended || answer.Delay == Contended
			l.delay(s, answer)
		}
	}
	return contended
}

func (l *Lanes) delay(s *Step, answer Answer) {
	l.delays.WithLabelValues(string(answer.Delay)).Inc()
	switch answer.Delay {
	case Contended:
		l.enqueue(s, true)
	case Unchecked:
		go l.check(s, answer.schemas)
	case HandingOver:
		time.AfterFunc(s.pause.Next(), func() { l.enqueue(s, false) })
	}
}

// check holds a step's arguments to some standing approvals' schemas, and then queues it.
func (l *Lanes) check(s *Step, ids []string) {
	if err := l.ledger.schemas.check(s.Caller, s.Admission, ids, s.deadline); err != nil {
		s.refuse(fault.From(database.Fault(err)))
		return
	}
	s.deadline = time.Now().Add(s.patience()) // A long check must not have been in vain.
	l.enqueue(s, false)
}
