package notify

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	consolev1 "github.com/lumen/lumen/pkg/gen/lumen/console/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	// sendingTime is how long messages are started under one claim, which lasts a minute.
	sendingTime = 30 * time.Second
	// chatPause gathers a burst into few chat messages.
	chatPause  = 10 * time.Second
	maxBackoff = 5 * time.Minute
	rpcTimeout = 5 * time.Second
)

// poll delivers whatever is due for one webhook.
func (n *notifier) poll(ctx context.Context, w webhook) {
	defer n.release(w)
	// A claim that is abandoned half way would hold the webhook for a minute.
	claiming, cancel := context.WithTimeout(context.WithoutCancel(ctx), rpcTimeout)
	defer cancel()
	claim, err := n.policy.ClaimNotifications(claiming, &policyv1.ClaimNotificationsRequest{Webhook: w.Name, Workspaces: w.Workspaces, Kinds: w.kinds})
	if err != nil {
		return // readiness says that policy is away
	}
	r, err := w.open()
	n.observe(w, claim, err)
	if claim.GetClaimId() == "" {
		return
	}

	done := &policyv1.FinishNotificationsRequest{Webhook: w.Name, ClaimId: claim.GetClaimId()}
	if err == nil {
		err = n.send(ctx, w, r, claim, done)
	}
	switch {
	case err != nil && ctx.Err() == nil:
		done.Failure, done.Pause = err.Error(), durationpb.New(pauseAfter(err, claim.GetFailures()+1))
		n.srv.Log.Warn("a webhook failed and will be tried again", "webhook", w.Name, "error", err, "pause", done.GetPause().AsDuration().String())
	case w.Format == slackFormat:
		done.Pause = durationpb.New(chatPause)
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), rpcTimeout)
	defer cancel()
	if _, err := n.policy.FinishNotifications(finishing, done); err != nil {
		n.srv.Log.Warn("a delivery could not be recorded, and will be repeated", "webhook", w.Name, "error", err)
	}
}

// send posts a claim's messages in order, and notes in done how far it came.
func (n *notifier) send(ctx context.Context, w webhook, r *receiver, claim *policyv1.ClaimNotificationsResponse, done *policyv1.FinishNotificationsRequest) error {
	defer r.client.CloseIdleConnections()
	started := time.Now()
	for _, m := range n.links.messages(w.Format, claim) {
		if time.Since(started) > sendingTime {
			break
		}
		if err := r.post(ctx, m); err != nil {
			n.deliveries.WithLabelValues(w.Name, "failed").Inc()
			return err
		}
		n.deliveries.WithLabelValues(w.Name, "delivered").Inc()
		done.ThroughEventId, done.CheckpointSent = max(done.GetThroughEventId(), m.through), m.checkpoint
	}
	return nil
}

func pauseAfter(err error, failures int32) (pause time.Duration) {
	b := backoff.Backoff{First: time.Second, Max: maxBackoff}
	for range min(failures, 20) {
		pause = b.Next()
	}
	refused, _ := errors.AsType[refusal](err)
	return max(pause, refused.retryAfter)
}

// TestWebhooks implements WebhookService.
func (n *notifier) TestWebhooks(ctx context.Context, req *consolev1.TestWebhooksRequest) (*consolev1.TestWebhooksResponse, error) {
	hooks := n.hooks()
	if len(hooks) == 0 {
		return nil, fault.NotFound("the console has no webhooks; list them in the file that its --webhooks-file names")
	}
	if req.GetName() != "" {
		i := slices.IndexFunc(hooks, func(w webhook) bool { return w.Name == req.GetName() })
		if i < 0 {
			return nil, fault.NotFound("the webhooks file has no %.64q; leave the name out to try them all", req.GetName())
		}
		hooks = hooks[i : i+1]
	}
	out := &consolev1.TestWebhooksResponse{}
	var testing sync.WaitGroup
	for _, w := range hooks {
		result := &consolev1.WebhookTest{Name: w.Name}
		out.Results = append(out.Results, result)
		testing.Go(func() {
			r, err := w.open()
			if err == nil {
				defer r.client.CloseIdleConnections()
				m := n.links.notice(w.Format, "webhook.test", "This is a test of Lumen's notifications.")
				m.id = "test_" + rand.Text()
				err = r.post(ctx, m)
			}
			if result.Delivered = err == nil; err != nil {
				result.Failure = err.Error()
			}
		})
	}
	testing.Wait()
	return out, nil
}
