// Package notify tells webhooks what waits for a person. Policy keeps each
// webhook's place, so replicas take turns and a restart loses nothing.
package notify

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/reload"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/pkg/gen/lumen/console/v1/consolev1connect"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// pollInterval is how often each webhook asks policy for news.
const pollInterval = time.Second

type notifier struct {
	srv    *serve.Server
	policy policyv1.NotificationServiceClient
	links  links
	hooks  func() []webhook

	deliveries *prometheus.CounterVec
	failing    *prometheus.GaugeVec

	mu sync.Mutex
	// busy holds the webhooks that this replica is working on, and problems those that fail.
	busy     map[string]bool
	problems map[string]string
}

// Start serves WebhookService and, if there is a file, delivers its webhooks until stop is called.
// Their links start with consoleURL.
func Start(srv *serve.Server, policy grpc.ClientConnInterface, file, consoleURL string) (stop func(), err error) {
	n := &notifier{
		srv: srv, policy: policyv1.NewNotificationServiceClient(policy), links: links(strings.TrimSuffix(consoleURL, "/")),
		hooks: func() []webhook { return nil }, busy: map[string]bool{}, problems: map[string]string{},
		deliveries: promauto.With(srv.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_console_webhook_messages_total", Help: "Messages that this replica posted to a webhook.",
		}, []string{"webhook", "outcome"}),
		failing: promauto.With(srv.Metrics).NewGaugeVec(prometheus.GaugeOpts{
			Name: "lumen_console_webhook_failures", Help: "Deliveries in a row, by any replica, that a webhook has failed.",
		}, []string{"webhook"}),
	}
	if file != "" {
		hooks, err := reload.File(file, func(text []byte) ([]webhook, error) { return parseFile(text, filepath.Dir(file)) })
		if err != nil {
			return nil, fmt.Errorf("--webhooks-file: %w", err)
		}
		n.hooks = hooks.Get
		srv.Watch("webhooks", hooks.Refresh)
	}
	srv.Handle(consolev1connect.NewWebhookServiceHandler(n, srv.Options()...))
	srv.Problems(n.report)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for live := true; live; live = backoff.Sleep(ctx, pollInterval) {
			// Each has a goroutine of its own, so a dead receiver delays no other.
			for _, w := range n.takeIdle() {
				running.Go(func() { n.poll(ctx, w) })
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}, nil
}

// takeIdle marks the idle webhooks as busy and returns them. It forgets the
// problems of those that have left the file.
func (n *notifier) takeIdle() (idle []webhook) {
	n.mu.Lock()
	defer n.mu.Unlock()
	hooks := n.hooks()
	for name := range n.problems {
		if !slices.ContainsFunc(hooks, func(w webhook) bool { return w.Name == name }) {
			delete(n.problems, name)
			n.failing.DeleteLabelValues(name)
		}
	}
	for _, w := range hooks {
		if !n.busy[w.Name] {
			n.busy[w.Name], idle = true, append(idle, w)
		}
	}
	return idle
}

func (n *notifier) release(w webhook) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.busy, w.Name)
}

// observe notes how a webhook stands: by policy's record, and by whether its files can be read.
func (n *notifier) observe(w webhook, claim *policyv1.ClaimNotificationsResponse, unusable error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	failures := claim.GetFailures()
	switch {
	case unusable != nil:
		failures = max(failures, 1)
		n.problems[w.Name] = fmt.Sprintf("webhook %s: %v", w.Name, unusable)
	case failures > 0:
		n.problems[w.Name] = fmt.Sprintf("webhook %s: %s (%d in a row); its events are kept; mend the receiver, and try it with lumen notify test %[1]s",
			w.Name, claim.GetFailure(), failures)
	default:
		n.problems[w.Name] = ""
	}
	n.failing.WithLabelValues(w.Name).Set(float64(failures))
}

func (n *notifier) report(context.Context) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Values(n.problems)), func(problem string) bool { return problem == "" })
}
