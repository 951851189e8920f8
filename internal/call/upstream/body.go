package upstream

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// smallBody is how much of each body does not count against its host, so that
// ordinary answers neither take a lock nor fail beside huge ones.
const smallBody = 64 << 10

// arriving counts the bytes of each host's unfinished bodies.
type arriving struct {
	mu     sync.Mutex
	byHost map[string]int
}

func (a *arriving) add(host string, n int) (total int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	total = a.byHost[host] + n
	if a.byHost[host] = total; total == 0 {
		delete(a.byHost, host)
	}
	return total
}

// body is a response's body, bounded, whose errors are faults.
type body struct {
	conn    *conn
	ctx     context.Context
	detach  func() bool
	source  io.Reader
	read    int
	counted int   // its share of arriving
	err     error // set once the connection has been given up
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.source.Read(p)
	over := b.count(n)
	// While there is no room, nothing more is read, and TCP slows the server.
	if over == nil && dispatch.TakeRoom(b.ctx, n) != nil {
		over = guard.Interrupted(b.ctx, "waiting for memory to hold the answer of "+b.conn.pool.origin.Host())
	}
	switch {
	case over != nil:
		n = 0
		b.finish(over)
	case errors.Is(err, io.EOF):
		b.finish(io.EOF)
	case err != nil:
		b.finish(b.conn.explain(b.ctx, err, false))
	}
	return n, b.err
}

func (b *body) count(n int) error {
	network, host := b.conn.pool.network, b.conn.pool.origin.Host()
	if b.read += n; b.read > network.limits.ResponseBytes {
		return b.tooLarge()
	}
	more := b.read - smallBody - b.counted
	if more <= 0 {
		return nil
	}
	if b.counted += more; network.arriving.add(host, more) > network.limits.HostBytes {
		return fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "the unfinished answers of %s are together more than %d bytes (--max-host-bytes)", host, network.limits.HostBytes)
	}
	return nil
}

func (b *body) tooLarge() error {
	p := b.conn.pool
	return fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "the answer of %s is more than %d bytes (--max-response-bytes)", p.origin.Host(), p.network.limits.ResponseBytes)
}

// stop ends reading, and reports whether the connection is still b's to dispose of.
func (b *body) stop(err error) bool {
	b.err = err
	if p := b.conn.pool; b.counted > 0 {
		p.network.arriving.add(p.origin.Host(), -b.counted)
	}
	return b.detach()
}

func (b *body) finish(err error) {
	if b.stop(err) && errors.Is(err, io.EOF) {
		b.conn.release()
	} else {
		b.conn.close()
	}
}

// Close returns at once. A body that is about to end is read to its end in the
// background, so that the connection is used again.
func (b *body) Close() error {
	if b.err == nil && b.stop(net.ErrClosed) {
		go b.conn.drain(b.source)
	}
	return nil
}
