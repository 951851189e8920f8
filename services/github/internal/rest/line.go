package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/fence"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/credential"
)

const (
	maxHeaderBytes = 64 << 10
	maxErrorBytes  = 64 << 10
)

// Line carries the requests of one call or scan, in turn, on a connection that
// nothing shares. So no pool repeats a request, and each byte has one owner.
type Line struct {
	client   *Client
	account  string
	deadline time.Time
	conn     *http.ClientConn
	fence    *fence.Conn
}

// WriteUntil forbids writing any byte of a request after deadline.
func (l *Line) WriteUntil(deadline time.Time) { l.deadline = deadline }

// Close frees the line.
func (l *Line) Close() {
	l.hangUp()
	<-l.client.linesInUse
}

func (l *Line) hangUp() {
	if l.conn != nil {
		_ = l.conn.Close() // Nothing more is wanted from it.
		l.conn = nil
	}
}

// Open makes sure that the line is connected and that GitHub is not throttling.
func (l *Line) Open(ctx context.Context) error {
	if err := l.client.throttle.check(l.account); err != nil {
		return err
	}
	if l.conn != nil && l.conn.Err() == nil {
		return nil
	}
	l.hangUp()
	var socket *fence.Conn
	transport := &http.Transport{
		TLSClientConfig:        l.client.tls,
		MaxResponseHeaderBytes: maxHeaderBytes,
		Protocols:              new(http.Protocols),
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			if socket, err = fence.New(conn); err != nil {
				return nil, err
			}
			socket.Begin(l.deadline)
			return socket, nil
		},
	}
	transport.Protocols.SetHTTP1(true)
	conn, err := transport.NewClientConn(ctx, "https", address(l.client.base))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(corev1.Reason_REASON_UPSTREAM_TLS, "the certificate of %s is not trusted; check the connector's --base-url and --ca-file", l.client.base.Host).Because(err)
	} else if err != nil {
		return fault.New(corev1.Reason_REASON_UPSTREAM_UNREACHABLE, "the connector cannot reach %s; try again, or check its --base-url and network", l.client.base.Host).Because(err)
	}
	l.conn, l.fence = conn, socket
	return nil
}

// request is one exchange, and what its caller will take as an answer.
type request struct {
	call   string // names it in metrics
	method string
	url    string
	secret credential.Secret
	body   []byte
	status int
	limit  int64
}

// do sends r once and decodes the answer. A failure is always an *Error.
func do[T any](ctx context.Context, l *Line, r request) (T, http.Header, error) {
	var out T
	response, err := l.roundTrip(ctx, r)
	if err != nil {
		return out, nil, err
	}
	defer response.Body.Close()
	limit := r.limit
	if response.StatusCode != r.status {
		limit = maxErrorBytes
	}
	body, err := io.ReadAll(io.LimitReader(charged{ctx, response.Body}, limit+1))
	tooLarge := int64(len(body)) > limit
	if err != nil || tooLarge || response.Close {
		l.hangUp()
	}
	switch {
	case response.StatusCode != r.status:
		return out, nil, l.refusal(r, response, body)
	case err != nil:
		return out, nil, &Error{Why: interrupted(ctx, r, err), Effect: Unknown}
	case tooLarge:
		return out, nil, &Error{Why: fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "GitHub's answer is over %d MiB", limit>>20), Effect: Unknown}
	case !decode(body, r.secret, &out):
		return out, nil, malformed()
	}
	l.client.throttle.succeeded(l.account, response.Header)
	return out, response.Header, nil
}

// charged takes room in the memory budget for what is read, and waits while there is none.
type charged struct {
	ctx context.Context
	io.Reader
}

func (c charged) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	return n, cmp.Or(dispatch.TakeRoom(c.ctx, n), err)
}

func (l *Line) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = l.Open(ctx)
	}
	if err != nil {
		return nil, &Error{Why: fault.From(err), Effect: Unsent}
	}
	req.GetBody = nil
	req.Header = http.Header{
		"Authorization":        {"Bearer " + r.secret.Reveal()},
		"Accept":               {"application/vnd.github+json"},
		"User-Agent":           {l.client.userAgent},
		"X-Github-Api-Version": {l.client.APIVersion},
	}
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	l.fence.Begin(l.deadline)
	response, err := l.conn.RoundTrip(req)
	if err != nil {
		wrote := l.fence.Seal()
		l.hangUp()
		if !wrote {
			return nil, &Error{Why: fault.New(corev1.Reason_REASON_UPSTREAM_UNREACHABLE, "the connection to GitHub, or the time to use it, ended first"), Effect: Unsent}
		}
		l.client.requests.WithLabelValues(r.call, "none").Inc()
		return nil, &Error{Why: interrupted(ctx, r, err), Effect: Unknown}
	}
	l.client.requests.WithLabelValues(r.call, strconv.Itoa(response.StatusCode)).Inc()
	return response, nil
}

// decode reads JSON with every echo of the secret removed. Formatting first
// undoes the escapes that could hide one.
func decode[T any](body jsontext.Value, secret credential.Secret, out *T) bool {
	if body.Format(jsontext.AllowInvalidUTF8(true)) != nil || body.Kind() == 'n' {
		return false
	}
	return json.Unmarshal([]byte(secret.Redact(string(body))), out) == nil
}
