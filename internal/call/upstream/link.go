package upstream

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Link is one call's hold on an upstream: a place among the calls in flight,
// and a connection. Warm, Connect and Close are those of dispatch.Request.
type Link struct {
	*Endpoint
	workspace string
	reserved  bool
	conn      *conn
	used      bool
}

// Link judges u without any I/O, and returns a Link that holds nothing yet.
func (n *Network) Link(workspace string, u *url.URL) (*Link, error) {
	endpoint, err := n.Endpoint(u.String())
	if err != nil {
		return nil, err
	}
	return endpoint.Link(workspace), nil
}

// Link returns a Link that holds nothing yet.
func (e *Endpoint) Link(workspace string) *Link { return &Link{Endpoint: e, workspace: workspace} }

// Reserve takes a place among the calls in flight, unless l has one.
func (l *Link) Reserve() error {
	if l.reserved {
		return nil
	}
	err := l.network.calls.Enter(l.workspace, l.Host())
	l.reserved = err == nil
	return err
}

// Warm takes a place and an open connection, if both are free.
func (l *Link) Warm() bool {
	if l.Reserve() == nil && l.conn == nil {
		l.conn = l.network.pool(l.destination).take(Proven)
	}
	return l.conn != nil
}

// Connect takes a place and a connection, opening one if need be.
func (l *Link) Connect(ctx context.Context) (err error) {
	if err = l.Reserve(); err != nil || l.Warm() {
		return err
	}
	l.conn, err = l.network.pool(l.destination).dial(ctx)
	return err
}

// Do sends the call's request, once. No byte is written after ctx's deadline.
// Its errors, and those of the response's body, are for Unanswered.
func (l *Link) Do(ctx context.Context, req *http.Request) (*http.Response, error) {
	if l.used {
		return nil, errors.New("a second request on one link")
	}
	l.used = true
	if err := l.check(req); err != nil {
		return nil, unsent{fault.From(err)}
	}
	if l.conn != nil && l.conn.wire.isClosed() {
		// The server closed it while Begin was committing.
		l.conn = nil
	}
	if err := l.Connect(ctx); err != nil {
		return nil, unsent{fault.From(err)}
	}
	c := l.conn
	l.conn = nil
	return c.do(ctx, req)
}

// Close gives back what l holds.
func (l *Link) Close() {
	if l.conn != nil {
		l.conn.pool.put(l.conn)
		l.conn = nil
	}
	if l.reserved {
		l.network.calls.Leave(l.workspace, l.Host())
		l.reserved = false
	}
}

// Fetch sends a request that is harmless to repeat, and never a call. If a
// kept connection turns out to be dead, it tries once more on a new one.
func (e *Endpoint) Fetch(ctx context.Context, req *http.Request) (*http.Response, error) {
	if err := e.check(req); err != nil {
		return nil, err
	}
	pool := e.network.pool(e.destination)
	if c := pool.take(keepIdle); c != nil {
		resp, err := c.do(ctx, req)
		if fault.ReasonOf(err) != corev1.Reason_REASON_RESPONSE_LOST {
			return resp, err
		}
		if req.GetBody != nil {
			again := *req
			if again.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
			req = &again
		}
	}
	c, err := pool.dial(ctx)
	if err != nil {
		return nil, unsent{fault.From(err)}
	}
	return c.do(ctx, req)
}

// check refuses a request for another origin than the one that was judged.
func (e *Endpoint) check(req *http.Request) error {
	if req.URL == e.url {
		return nil
	}
	u, origin, err := e.guard.Parse((&url.URL{Scheme: req.URL.Scheme, User: req.URL.User, Host: req.URL.Host}).String())
	if err == nil && (origin != e.origin || req.Host != "" && req.Host != req.URL.Host && req.Host != u.Host) {
		err = fault.New(corev1.Reason_REASON_ADDRESS_REFUSED, "the request is not for %s, the host that was approved", e.origin)
	}
	return err
}
