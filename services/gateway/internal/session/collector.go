package session

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/call/caller"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	maxAnswersPerReport = 1000
	maxUnreported       = 16 * maxAnswersPerReport
	// reportPause follows each report, so that many calls share one commit.
	reportPause = 10 * time.Millisecond
)

// collector tells policy which answers were written. A report that is lost costs no second send: a repeat of the call
// gets the same answer again.
type collector struct {
	policy policyv1.CallServiceClient
	log    *slog.Logger
	queue  chan *handedAnswer
	// hurry cuts a pause short.
	hurry   chan struct{}
	closing chan struct{}
	running sync.WaitGroup

	mu         sync.Mutex
	unreported map[callHash]*handedAnswer
}

// callHash is alike for a session's calls with one tool and arguments. A collision costs only a short wait.
type callHash uint64

type handedAnswer struct {
	*policyv1.HandedAnswer
	call callHash
	// reported is closed once policy has heard, or cannot be told.
	reported chan struct{}
}

func newCollector(policy policyv1.CallServiceClient, log *slog.Logger) *collector {
	c := &collector{
		policy: policy, log: log, queue: make(chan *handedAnswer, maxUnreported),
		hurry: make(chan struct{}, 1), closing: make(chan struct{}), unreported: map[callHash]*handedAnswer{},
	}
	c.running.Go(c.run)
	return c
}

func (c *collector) add(call callHash, answer *policyv1.HandedAnswer) {
	handed := &handedAnswer{answer, call, make(chan struct{})}
	c.mu.Lock()
	c.unreported[call] = handed
	c.mu.Unlock()
	select {
	case c.queue <- handed:
	case <-c.closing:
	}
}

// awaitReport returns once policy has heard of this replica's last answer to a call. Until then the ledger would hold
// a repeat of the call, and poll.
func (c *collector) awaitReport(ctx context.Context, call callHash) {
	c.mu.Lock()
	handed := c.unreported[call]
	c.mu.Unlock()
	if handed == nil {
		return
	}
	select {
	case c.hurry <- struct{}{}:
	default:
	}
	select {
	case <-handed.reported:
	case <-ctx.Done():
	}
}

func (c *collector) run() {
	for {
		select {
		case first := <-c.queue:
			c.report(first)
		case <-c.closing:
			for heard := true; heard && len(c.queue) > 0; {
				heard = c.report(<-c.queue)
			}
			return
		}
		select {
		case <-time.After(reportPause):
		case <-c.hurry:
		}
	}
}

// report sends first and those behind it, and says whether policy heard.
func (c *collector) report(first *handedAnswer) bool {
	batch, request := []*handedAnswer{first}, &policyv1.CollectAnswersRequest{}
	for len(c.queue) > 0 && len(batch) < maxAnswersPerReport {
		batch = append(batch, <-c.queue)
	}
	for _, handed := range batch {
		request.Answers = append(request.Answers, handed.HandedAnswer)
	}
	ctx, cancel := context.WithTimeout(context.Background(), callPatience)
	defer cancel()
	err := caller.Retry(ctx, callPatience, func() error {
		_, err := c.policy.CollectAnswers(ctx, request)
		return err
	})
	if err != nil {
		c.log.Warn("cannot record that answers were written; a repeat gets each again", "answers", len(batch), "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, handed := range batch {
		if close(handed.reported); c.unreported[handed.call] == handed {
			delete(c.unreported, handed.call)
		}
	}
	return err == nil
}

func (c *collector) close() {
	close(c.closing)
	c.running.Wait()
}
