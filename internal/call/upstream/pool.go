package upstream

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	// keepIdle is how long an unused connection stays open.
	keepIdle = 30 * time.Second
	// Proven is how lately a connection must have answered to carry a call. A
	// call written to a connection that the server is closing is ambiguous, and
	// the commonest servers close one after five idle seconds.
	Proven = 4 * time.Second
)

// pool holds the idle connections to one set of pinned addresses.
type pool struct {
	network *Network
	destination
	ends    time.Time
	retired atomic.Bool

	// resolving is a lock on pin that a waiter can give up on.
	resolving chan struct{}
	pin       *guard.Pin

	mu   sync.Mutex
	idle []*conn // the most recently used is last
}

func (p *pool) over(now time.Time) bool { return p.retired.Load() || !now.Before(p.ends) }

// take returns a live connection that was put back within maxIdle, or nil.
func (p *pool) take(maxIdle time.Duration) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for last := len(p.idle) - 1; last >= 0 && time.Since(p.idle[last].answered) < maxIdle; last-- {
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		if !c.wire.isClosed() {
			return c
		}
	}
	return nil
}

// put keeps c for another request if it can carry one, and closes it if not.
func (p *pool) put(c *conn) {
	p.mu.Lock()
	keep := !p.over(time.Now()) && c.http.Available() > 0
	if keep {
		at := len(p.idle)
		for at > 0 && p.idle[at-1].answered.After(c.answered) {
			at--
		}
		p.idle = slices.Insert(p.idle, at, c)
	}
	p.mu.Unlock()
	if !keep {
		c.close()
	}
}

// prune closes the connections that are of no more use at the given time.
func (p *pool) prune(now time.Time) {
	p.mu.Lock()
	if p.over(now) {
		p.retired.Store(true)
	}
	old := 0
	for old < len(p.idle) && (p.retired.Load() || now.Sub(p.idle[old].answered) >= keepIdle) {
		old++
	}
	closing := slices.Clone(p.idle[:old])
	p.idle = slices.Delete(p.idle, 0, old)
	p.mu.Unlock()
	for _, c := range closing {
		c.close()
	}
}

func (p *pool) dial(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.network.limits.Connect)
	defer cancel()
	pin, err := p.pinned(ctx)
	if err != nil {
		return nil, err
	}
	secured, err := pin.Dial(ctx)
	if err != nil {
		// The host may have moved, so the next call looks it up again.
		if fault.ReasonOf(err) != corev1.Reason_REASON_CANCELLED {
			p.retired.Store(true)
		}
		return nil, err
	}
	return newConn(ctx, p, secured)
}

func (p *pool) pinned(ctx context.Context) (pin *guard.Pin, err error) {
	select {
	case p.resolving <- struct{}{}:
		defer func() { <-p.resolving }()
	case <-ctx.Done():
		return nil, guard.Interrupted(ctx, "looking up "+p.origin.Host())
	}
	if p.pin == nil {
		p.pin, err = p.guard.Pin(ctx, p.origin)
	}
	return p.pin, err
}
