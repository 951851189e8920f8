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
	// reportPause follows each report, so that many calls share one commit. It delays only a call that repeats one
	// which has just been answered.
	reportPause = 10 * time.Millisecond
)

// collector tells policy which answers were written. A report that is lost
// costs no second send: a repeat of the call gets the same answer again.
type collector struct {
	policy  policyv1.CallServiceClient
	log     *slog.Logger
	queue   chan *policyv1.HandedAnswer
	closing chan struct{}
	running sync.WaitGroup
}

func newCollector(policy policyv1.CallServiceClient, log *slog.Logger) *collector {
	c := &collector{policy: policy, log: log, queue: make(chan *policyv1.HandedAnswer, maxUnreported), closing: make(chan struct{})}
	c.running.Go(c.run)
	return c
}

func (c *collector) add(answer *policyv1.HandedAnswer) {
	select {
	case c.queue <- answer:
	case <-c.closing:
	}
}

func (c *collector) run() {
	for {
		select {
		case first := <-c.queue:
			c.report(first)
			time.Sleep(reportPause)
		case <-c.closing:
			for len(c.queue) > 0 && c.report(<-c.queue) {
			}
			return
		}
	}
}

// report sends first and those behind it, and says whether policy heard.
func (c *collector) report(first *policyv1.HandedAnswer) bool {
	request := &policyv1.CollectAnswersRequest{Answers: []*policyv1.HandedAnswer{first}}
	for len(c.queue) > 0 && len(request.Answers) < maxAnswersPerReport {
		request.Answers = append(request.Answers, <-c.queue)
	}
	ctx, cancel := context.WithTimeout(context.Background(), callPatience)
	defer cancel()
	err := caller.Retry(ctx, callPatience, func() error {
		_, err := c.policy.CollectAnswers(ctx, request)
		return err
	})
	if err != nil {
		c.log.Warn("cannot record that answers were written; a repeat gets each again", "answers", len(request.Answers), "error", err)
	}
	return err == nil
}

func (c *collector) close() {
	close(c.closing)
	c.running.Wait()
}
