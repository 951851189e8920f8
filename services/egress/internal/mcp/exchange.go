package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// rejection is a server's clear refusal of a request. Any other error leaves
// the request's fate open, unless it never left.
type rejection struct {
	why        *fault.Error
	status     int
	said       rpcError // zero if it sent no JSON-RPC error
	retryAfter time.Duration
}

func (r *rejection) Error() string { return r.why.Error() }
func (r *rejection) Unwrap() error { return r.why }

func (r *rejection) unknownMethod() bool {
	return r.said.Code == codeMethodNotFound ||
		r.status == http.StatusBadRequest || r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed
}

// refusing reports whether a status says that the request was not acted on. A
// 302 or 303 may follow the work, and a 408 or 5xx may be a gateway's that gave up.
func refusing(status int) bool {
	switch status {
	case 301, 307, 308, 400, 401, 403, 404, 405, 406, 413, 415, 429:
		return true
	}
	return false
}

// errAnsweredAside is a harmless request that was accepted before the stream with its answer was open.
var errAnsweredAside = errors.New("the server answers on its GET stream")

// ask makes a request that is harmless to repeat, and decodes its result.
func ask[T any](ctx context.Context, s *Session, method, params string, result *T) error {
	text, err := s.exchange(ctx, s.endpoint.Fetch, method, params)
	if errors.Is(err, errAnsweredAside) {
		text, err = s.exchange(ctx, s.endpoint.Fetch, method, params)
	}
	if err == nil && (text.Kind() != '{' || decode(text, result) != nil) {
		return s.malformed("the result of " + method + " has the wrong shape")
	}
	return err
}

// request builds a request whose params object holds the joined members. A call asks for progress, without which a
// slow server sends nothing, and is cut off by whatever lies between.
func (s *Session) request(id uint64, method string, members ...string) *http.Request {
	var meta []string
	if method == methodCall {
		meta = append(meta, `"progressToken":`+strconv.FormatUint(id, 10))
	}
	if s.revision == stateless {
		meta = append(meta, s.meta)
	}
	if meta != nil {
		if members[0] != "" {
			members = append(members, ",")
		}
		members = append(members, `"_meta":{`, strings.Join(meta, ","), "}")
	}
	req := s.newRequest(http.MethodPost, encode(id, method, members...))
	if s.revision == stateless {
		req.Header["Mcp-Method"] = []string{method}
	}
	return req
}

type sender func(context.Context, *http.Request) (*http.Response, error)

// exchange sends a request and returns its result. If the request is given up, the server is told.
func (s *Session) exchange(ctx context.Context, send sender, method string, members ...string) (jsontext.Value, error) {
	w := &wait{session: s, id: s.requests.Add(1), method: method, started: time.Now()}
	defer w.close()
	if s.side.needed.Load() {
		w.side = s.openSide(ctx)
	}
	var result jsontext.Value
	resp, err := send(ctx, s.request(w.id, method, members...))
	if err == nil {
		result, err = s.read(ctx, w, resp)
		resp.Body.Close()
	}
	if err == nil {
		return result, nil
	}
	// Under the stateless revision, the closed connection says it.
	if _, rejected := errors.AsType[*rejection](err); !rejected && !upstream.Unsent(err) && method != "initialize" && s.revision != stateless {
		s.client.courtesy(func(ctx context.Context) {
			_ = s.tell(ctx, encode(0, "notifications/cancelled", `"requestId":`, strconv.FormatUint(w.id, 10)))
		})
	}
	return nil, err
}

func (s *Session) read(ctx context.Context, w *wait, resp *http.Response) (jsontext.Value, error) {
	kind, accepted := mediaType(resp), resp.StatusCode == http.StatusAccepted
	answered := resp.StatusCode/100 == 2 && !accepted
	if answered || accepted {
		if err := s.adopt(resp.Header); err != nil {
			return nil, err
		}
	}
	var m *message
	var err error
	switch {
	case answered && kind == "text/event-stream":
		m, err = w.inStream(ctx, resp.Body)
	case answered && kind == "application/json":
		m, err = w.inBody(ctx, resp)
	case resp.StatusCode == http.StatusOK:
		err = s.malformed(fmt.Sprintf("its content type is %.60q, not JSON or an event stream", kind))
	default:
		result, failure := s.readStatus(w.id, w.method, resp)
		if _, rejected := errors.AsType[*rejection](failure); failure == nil || rejected || !accepted {
			return result, failure
		}
		m, err = w.aside(ctx, failure)
	}
	if err != nil {
		return nil, err
	}
	return s.settle(w.method, m)
}

// readStatus handles a status that promises no answer, whose body may still hold it.
func (s *Session) readStatus(id uint64, method string, resp *http.Response) (jsontext.Value, error) {
	status, why := resp.StatusCode, upstream.StatusFault(s.endpoint.Host(), resp)
	var said message
	if why.Reason == corev1.Reason_REASON_UPSTREAM_ERROR && mediaType(resp) == "application/json" {
		if messages, err := s.readBody(resp); err == nil {
			said = messages[0]
		}
	}
	if said.answers(id) && (said.Error == nil || !refusing(status)) {
		return s.settle(method, &said)
	}
	r := &rejection{why: why, status: status, retryAfter: upstream.RetryAfter(resp.Header)}
	switch {
	case status == http.StatusNotFound && s.Stateful():
		r.why = fault.New(corev1.Reason_REASON_SESSION_EXPIRED, "%s no longer knows the session, and did not act; call again with a new key to open another", s.endpoint.Host())
	case said.Error != nil:
		r.said = *said.Error
		why.Message += fmt.Sprintf(" to %s, with error %d: %.500q", method, r.said.Code, r.said.Message)
	case why.Reason == corev1.Reason_REASON_UPSTREAM_ERROR:
		why.Message += " to " + method
	}
	if !refusing(status) {
		return nil, r.why
	}
	return nil, r
}

func (s *Session) settle(method string, m *message) (jsontext.Value, error) {
	if m.Error == nil {
		return m.Result, nil
	}
	why := fault.New(corev1.Reason_REASON_UPSTREAM_ERROR, "%s answered %s with error %d: %.500q", s.endpoint.Host(), method, m.Error.Code, m.Error.Message)
	if m.Error.Code == codeInternal && method == methodCall {
		why.Message += "; the tool may have done part of its work"
	}
	return nil, &rejection{why: why, said: *m.Error}
}

func (s *Session) readBody(resp *http.Response) ([]message, error) {
	limit := int64(s.client.limits.MessageBytes)
	if resp.ContentLength > limit {
		return nil, s.tooLarge()
	}
	// A stated length earns only a modest buffer before its bytes arrive.
	text := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), 64<<10)+bytes.MinRead))
	n, err := text.ReadFrom(io.LimitReader(resp.Body, limit+1))
	switch {
	case err != nil:
		return nil, err
	case n > limit:
		return nil, s.tooLarge()
	}
	return s.parse(text.Bytes())
}

func (s *Session) parse(text []byte) ([]message, error) {
	messages, err := parse(text, s.client.limits.Depth)
	switch {
	case errors.Is(err, errTooDeep):
		return nil, fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "%s sent JSON nested more than %d deep (--max-json-depth)", s.endpoint.Host(), s.client.limits.Depth)
	case err != nil:
		return nil, s.malformed(err.Error())
	}
	return messages, nil
}

func mediaType(resp *http.Response) string {
	kind, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

func (s *Session) malformed(problem string) *fault.Error {
	return fault.New(corev1.Reason_REASON_UPSTREAM_MALFORMED, "the answer of %s is not valid MCP: %s", s.endpoint.Host(), problem)
}

func (s *Session) tooLarge() *fault.Error {
	return fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "%s sent a message of more than %d bytes (--max-message-bytes)", s.endpoint.Host(), s.client.limits.MessageBytes)
}
