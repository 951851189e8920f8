package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const (
	maxBatchSteps = 256
	maxBatchBytes = 8 << 20
	// commitTimeout bounds a wait for a lock or for a database that has stalled.
	commitTimeout = 15 * time.Second
)

// step is one Check, Begin or Finish on its way to a commit.
type step struct {
	from      *exchange
	sequence  uint64
	span      trace.Span
	admission *ledger.Admission
	outcome   *ledger.Outcome
}

func (st *step) workspace() string {
	if st.admission != nil {
		return st.admission.Workspace
	}
	return st.outcome.Workspace
}

func (st *step) finish(a *policyv1.StepAnswer) {
	if st.span != nil {
		st.span.End()
	}
	st.from.answer(a)
}

// Lanes commits steps together. A lane never waits to fill a batch: the steps
// that arrive during one commit make up the next, so an idle service adds no
// delay and a busy one shares each flush to disk among many calls. A workspace
// always uses the same lane, so a replica does not contend with itself.
type Lanes struct {
	ledger  *ledger.Ledger
	log     *slog.Logger
	queues  []chan *step
	running sync.WaitGroup

	size, seconds prometheus.Histogram
}

// StartLanes starts n lanes.
func StartLanes(n int, calls *ledger.Ledger, log *slog.Logger, metrics prometheus.Registerer) *Lanes {
	l := &Lanes{
		ledger: calls, log: log,
		size: promauto.With(metrics).NewHistogram(prometheus.HistogramOpts{
			Name: "lumen_policy_batch_steps", Help: "Check, Begin and Finish steps that shared one commit.", Buckets: prometheus.ExponentialBuckets(1, 2, 9),
		}),
		seconds: promauto.With(metrics).NewHistogram(prometheus.HistogramOpts{
			Name: "lumen_policy_batch_seconds", Help: "Time to judge and commit one batch of steps.", Buckets: prometheus.ExponentialBuckets(0.00025, 3, 10),
		}),
	}
	for range n {
		queue := make(chan *step, 2*maxBatchSteps)
		l.queues = append(l.queues, queue)
		l.running.Go(func() {
			for first := range queue {
				l.commit(gather(first, queue))
			}
		})
	}
	return l
}

// Stop ends the lanes, once no stream is left.
func (l *Lanes) Stop() {
	for _, queue := range l.queues {
		close(queue)
	}
	l.running.Wait()
}

func (l *Lanes) submit(st *step) {
	l.queues[int(pg.LockKey(st.workspace()))%len(l.queues)] <- st
}

// gather takes the steps that are already waiting.
func gather(first *step, queue <-chan *step) (steps []*step, b ledger.Batch) {
	bytes := 0
	for st := first; ; st = <-queue {
		switch {
		case st.outcome != nil:
			steps, b.Outcomes = append(steps, st), append(b.Outcomes, st.outcome)
			bytes += len(st.outcome.Result)
		case closed(st.from.gone):
			// A Begin that nobody hears of would only end as an ambiguous call.
			st.finish(refused(st.sequence, fault.From(context.Canceled)))
		default:
			steps, b.Admissions = append(steps, st), append(b.Admissions, st.admission)
			bytes += len(st.admission.Arguments)
		}
		if len(queue) == 0 || len(steps) == maxBatchSteps || bytes >= maxBatchBytes {
			return steps, b
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (l *Lanes) commit(steps []*step, b ledger.Batch) {
	if len(steps) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	started := time.Now()
	now, err := l.ledger.Commit(ctx, b)
	l.size.Observe(float64(len(steps)))
	l.seconds.Observe(time.Since(started).Seconds())
	if err != nil {
		l.log.Error("a batch of steps did not commit; the adapters will repeat them", "steps", len(steps), "error", err)
	}
	at := timestamppb.New(now)
	for _, st := range steps {
		var a ledger.Answer
		switch {
		case err != nil:
			a.Refusal = fault.New(corev1.Reason_REASON_UNAVAILABLE, "policy could not reach its database; call again with the same key")
		case st.admission != nil:
			a = st.admission.Answer
		default:
			a = st.outcome.Answer
		}
		if a.Refusal != nil {
			st.finish(refused(st.sequence, a.Refusal))
			continue
		}
		answer := &policyv1.StepAnswer{Sequence: st.sequence, Operation: operationMessage(a.Operation), Granted: a.Granted, Time: at}
		if a.Granted {
			answer.Marker = a.Operation.Marker
		}
		st.finish(answer)
	}
}
