// Package upstream carries HTTP requests to guarded hosts over pooled
// connections, within bounds, and knows whether a request left.
//
// It speaks HTTP/1.1 on connections that it holds itself. A shared
// http.Transport replays some requests, and HTTP/2 fails every call on a
// connection that a server retires; here a request has a connection to itself,
// and nothing follows a redirect, keeps a cookie or consults a proxy.
package upstream

import (
	"context"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/inflight"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Network is every upstream of one process. It is safe for concurrent use.
type Network struct {
	guard     *guard.Guard
	limits    Limits
	allowed   func(guard.Origin) bool
	userAgent []string
	calls     *inflight.Counter
	arriving  arriving

	mu    sync.Mutex
	pools map[destination]*pool

	open, dialled atomic.Int64
	stop          context.CancelFunc
	sweeper       sync.WaitGroup
}

// New returns a Network that reaches the origins that both g and allowed permit.
func New(g *guard.Guard, limits Limits, allowed func(guard.Origin) bool, userAgent string) *Network {
	ctx, stop := context.WithCancel(context.Background())
	n := &Network{
		guard: g, limits: limits, allowed: allowed, userAgent: []string{userAgent},
		calls: inflight.New(limits.Calls), arriving: arriving{byHost: map[string]int{}}, pools: map[destination]*pool{}, stop: stop,
	}
	n.sweeper.Go(func() { n.sweep(ctx) })
	return n
}

// Close closes the idle connections, and the others as their requests end.
func (n *Network) Close() {
	n.stop()
	n.sweeper.Wait()
	n.prune(time.Now().Add(n.limits.Pin))
}

// Open returns how many connections are open.
func (n *Network) Open() int64 { return n.open.Load() }

// Dialled returns how many connections have ever been opened.
func (n *Network) Dialled() int64 { return n.dialled.Load() }

// Endpoint is a URL that passed every rule that needs no lookup.
type Endpoint struct {
	network *Network
	url     *url.URL
	destination
}

// destination is an origin and the guard that judges it. Two guards share no
// connection, so what one may reach opens nothing to the other.
type destination struct {
	guard  *guard.Guard
	origin guard.Origin
}

// Endpoint judges a URL without any I/O.
func (n *Network) Endpoint(raw string) (*Endpoint, error) { return n.EndpointVia(n.guard, raw) }

// EndpointVia is Endpoint under another guard than the Network's own.
func (n *Network) EndpointVia(g *guard.Guard, raw string) (*Endpoint, error) {
	u, origin, err := g.Parse(raw)
	if err != nil {
		return nil, err
	}
	if !n.allowed(origin) {
		return nil, fault.New(corev1.Reason_REASON_EGRESS_DENIED, "%s is not in this deployment's allowed hosts; ask an operator to add it to allowed_hosts", origin)
	}
	return &Endpoint{network: n, url: u, destination: destination{g, origin}}, nil
}

// URL returns the endpoint's URL, which the caller must not change.
func (e *Endpoint) URL() *url.URL { return e.url }

// Host returns the endpoint's host, in lower case.
func (e *Endpoint) Host() string { return e.origin.Host() }

// pool returns the destination's current pool, which may have no addresses yet.
func (n *Network) pool(to destination) *pool {
	now := time.Now()
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.pools[to]
	if p == nil || p.over(now) {
		if p != nil {
			p.prune(now)
		}
		p = &pool{network: n, destination: to, ends: now.Add(n.limits.Pin), resolving: make(chan struct{}, 1)}
		n.pools[to] = p
	}
	return p
}

func (n *Network) sweep(ctx context.Context) {
	tick := time.NewTicker(keepIdle / 6)
	defer tick.Stop()
	for {
		select {
		case now := <-tick.C:
			n.prune(now)
		case <-ctx.Done():
			return
		}
	}
}

func (n *Network) prune(now time.Time) {
	var pools []*pool
	n.mu.Lock()
	for to, p := range n.pools {
		pools = append(pools, p)
		if p.over(now) {
			delete(n.pools, to)
		}
	}
	n.mu.Unlock()
	for _, p := range pools {
		p.prune(now)
	}
}
