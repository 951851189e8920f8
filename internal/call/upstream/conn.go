package upstream

import (
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/call/fence"
	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// What is left of a body that its reader has finished with, such as the end of
// an event stream, is worth this much to keep the connection.
const (
	drainTime  = 500 * time.Millisecond
	drainBytes = 16 << 10
)

// conn belongs to its pool, or to the one request that took it.
type conn struct {
	pool     *pool
	wire     *wire
	http     *http.ClientConn
	answered time.Time
}

func newConn(ctx context.Context, p *pool, secured *guard.Conn) (*conn, error) {
	w := newWire(secured, p.network)
	transport := &http.Transport{
		DialTLSContext:         func(context.Context, string, string) (net.Conn, error) { return w, nil },
		MaxResponseHeaderBytes: int64(p.network.limits.HeaderBytes),
	}
	client, err := transport.NewClientConn(ctx, "https", p.origin.String())
	if err != nil {
		_ = w.Close()
		return nil, err
	}
	return &conn{pool: p, wire: w, http: client, answered: time.Now()}, nil
}

func (c *conn) close() { _ = c.http.Close() }

// do sends req once. The connection passes to the response's body.
func (c *conn) do(ctx context.Context, req *http.Request) (*http.Response, error) {
	if ctx.Err() != nil {
		c.pool.put(c)
		return nil, unsent{guard.Interrupted(ctx, "about to call "+c.pool.origin.Host())}
	}
	// The request gets no context of its own: cancelling closes the connection,
	// until the body's reader has what it wants.
	b := &body{conn: c, ctx: ctx}
	b.detach = context.AfterFunc(ctx, c.close)
	req = req.WithContext(context.Background())
	req.Header["User-Agent"] = c.pool.network.userAgent
	c.wire.begin(ctx, c.pool.network.limits.idle(ctx))
	resp, err := c.http.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusSwitchingProtocols {
		err = errors.New("an unasked switch of protocol")
	}
	if err == nil {
		b.source, err = inflated(resp)
	}
	if err != nil {
		b.detach()
		return nil, c.explain(ctx, err, resp == nil)
	}
	if resp.Body == http.NoBody {
		b.finish(io.EOF)
	} else if resp.ContentLength > int64(c.pool.network.limits.ResponseBytes) {
		b.finish(b.tooLarge())
	}
	resp.Body = b
	return resp, nil
}

// inflated returns a response's body. net/http undoes gzip, which it asks for; some servers send deflate regardless.
func inflated(resp *http.Response) (io.Reader, error) {
	if resp.Body == http.NoBody || !strings.EqualFold(resp.Header.Get("Content-Encoding"), "deflate") {
		return resp.Body, nil
	}
	resp.Header.Del("Content-Encoding")
	resp.ContentLength = -1
	plain, err := zlib.NewReader(resp.Body)
	// The connection is free only once the body itself has ended.
	return io.MultiReader(plain, resp.Body), err
}

// explain closes the connection, and says why its request failed.
func (c *conn) explain(ctx context.Context, err error, inHeaders bool) error {
	seen := c.wire.seal()
	c.close()
	host, limits := c.pool.origin.Host(), c.pool.network.limits
	_, netErr := errors.AsType[net.Error](err)
	deadline, _ := ctx.Deadline()
	var why *fault.Error
	switch {
	case ctx.Err() != nil:
		why = guard.Interrupted(ctx, "waiting for "+host)
	case fence.Passed(deadline):
		why = fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT, "time ran out while waiting for %s", host)
	case seen.silent:
		why = fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT, "%s sent nothing for %s (--idle-timeout)", host, limits.idle(ctx))
	case inHeaders && seen.read >= int64(limits.HeaderBytes):
		why = fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "%s sent more than %d bytes of headers (--max-header-bytes)", host, limits.HeaderBytes)
	case seen.broken || seen.read == 0 || netErr:
		why = fault.New(corev1.Reason_REASON_RESPONSE_LOST, "the connection to %s ended before its answer did", host)
	default:
		// net/http's error quotes the response, which the log must not hold.
		why = fault.New(corev1.Reason_REASON_UPSTREAM_MALFORMED, "the answer of %s is not valid HTTP/1.1, or not valid gzip or deflate", host)
	}
	if !seen.wrote {
		return unsent{why}
	}
	return why
}

func (c *conn) drain(rest io.Reader) {
	giveUp := time.AfterFunc(drainTime, c.close)
	_, err := io.CopyN(io.Discard, rest, drainBytes)
	if giveUp.Stop() && errors.Is(err, io.EOF) {
		c.release()
	} else {
		c.close()
	}
}

func (c *conn) release() {
	c.wire.end()
	c.answered = time.Now()
	c.pool.put(c)
}
