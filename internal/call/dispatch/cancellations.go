package dispatch

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// cancellations stops the calls that policy says to stop. It only makes that
// prompt: what may be sent is decided by Begin.
type cancellations struct {
	mu      sync.Mutex
	running map[string]map[*context.CancelCauseFunc]bool
	// recent covers the news that overtakes policy's answer to a Begin.
	recent *lru.Cache[string, error]
}

func newCancellations() *cancellations {
	recent, _ := lru.New[string, error](8192) // fails only for a size below 1
	return &cancellations{running: map[string]map[*context.CancelCauseFunc]bool{}, recent: recent}
}

// watch returns a context that ends, with a *fault.Error as its cause, when the
// operation is cancelled.
func (c *cancellations) watch(ctx context.Context, operationID string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if why, ok := c.recent.Peek(operationID); ok {
		cancel(why)
	}
	if c.running[operationID] == nil {
		c.running[operationID] = map[*context.CancelCauseFunc]bool{}
	}
	c.running[operationID][&cancel] = true
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running[operationID], &cancel)
		if len(c.running[operationID]) == 0 {
			delete(c.running, operationID)
		}
	}
}

func (c *cancellations) cancel(operations map[string]corev1.Reason) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, reason := range operations {
		why := fault.New(reason, "policy stopped the call while it was on its way (%s)", fault.Name(reason))
		c.recent.Add(id, why)
		for cancel := range c.running[id] {
			(*cancel)(why)
		}
	}
}

// follow keeps a stream to policy open until ctx ends. It also tells policy that this replica lives.
func (c *cancellations) follow(ctx context.Context, policy policyv1.DispatchServiceClient, replicaID string) {
	for pause := (backoff.Backoff{First: 50 * time.Millisecond, Max: 500 * time.Millisecond}); ctx.Err() == nil; pause.Wait(ctx) {
		stream, err := policy.WatchCancellations(ctx, &policyv1.WatchCancellationsRequest{ReplicaId: replicaID}, identity.Once())
		for err == nil {
			var news *policyv1.WatchCancellationsResponse
			if news, err = stream.Recv(); err == nil {
				pause.Reset()
				c.cancel(news.GetOperations())
			}
		}
	}
}
