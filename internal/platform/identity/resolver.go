package identity

import (
	"context"
	"errors"
	"net"
	"time"

	"google.golang.org/grpc/resolver"

	"github.com/lumen/lumen/internal/platform/backoff"
)

const (
	lookupTimeout = 10 * time.Second
	lookupPause   = time.Second
)

// replicas gives gRPC every address of every name in a list. gRPC's own
// resolver takes one name, and looks it up at most every 30 seconds, which is
// longer than a rolling update takes to replace all replicas.
type replicas struct {
	addresses []string
	lookup    func(ctx context.Context, host string) ([]string, error)
}

func (replicas) Scheme() string { return "replicas" }

func (r replicas) Build(_ resolver.Target, conn resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &watcher{again: make(chan struct{}, 1), stop: cancel}
	go w.run(ctx, r, conn)
	return w, nil
}

// resolve fails only if no name has an address.
func (r replicas) resolve(ctx context.Context) (resolver.State, error) {
	var state resolver.State
	var errs []error
	for _, address := range r.addresses {
		host, port, _ := net.SplitHostPort(address)
		bounded, cancel := context.WithTimeout(ctx, lookupTimeout)
		found, err := r.lookup(bounded, host)
		cancel()
		errs = append(errs, err)
		for _, ip := range found {
			one := resolver.Address{Addr: net.JoinHostPort(ip, port), ServerName: host}
			state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{one}})
		}
	}
	if len(state.Endpoints) == 0 {
		return state, errors.Join(errs...)
	}
	return state, nil
}

// watcher looks the names up again whenever a connection ends or fails.
type watcher struct {
	again chan struct{}
	stop  context.CancelFunc
}

func (w *watcher) run(ctx context.Context, r replicas, conn resolver.ClientConn) {
	for {
		if state, err := r.resolve(ctx); err != nil {
			conn.ReportError(err)
			w.ResolveNow(resolver.ResolveNowOptions{})
		} else if conn.UpdateState(state) != nil {
			w.ResolveNow(resolver.ResolveNowOptions{})
		}
		if !backoff.Sleep(ctx, lookupPause) {
			return
		}
		select {
		case <-w.again:
		case <-ctx.Done():
			return
		}
	}
}

func (w *watcher) ResolveNow(resolver.ResolveNowOptions) {
	select {
	case w.again <- struct{}{}:
	default:
	}
}

func (w *watcher) Close() { w.stop() }
