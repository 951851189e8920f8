package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Path is where MCP is served over HTTP.
const Path = "/mcp"

const (
	revisionHeader = "Mcp-Protocol-Version"
	// clientHeader carries what MCP calls a session's ID: here a revision and a random name. No replica stores it,
	// and it grants nothing.
	clientHeader = "Mcp-Session-Id"
	// transferTimeout is how long a client may take to send a request, or to read an answer.
	transferTimeout = 30 * time.Second
)

// Access says who may use a server over HTTP.
type Access struct {
	// Authenticate returns the session of a bearer token, or ErrUnauthorized.
	Authenticate func(ctx context.Context, token string) (Session, error)
	// Origins are those that a request may name. One that names none, as programs other than browsers do, needs
	// only the token.
	Origins []string
}

// Handler serves Streamable HTTP. It keeps nothing from one request to the next.
func (s *Server) Handler(access Access) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.ContainsFunc(r.Header.Values("Origin"), func(o string) bool { return !slices.Contains(access.Origins, o) }) {
			http.Error(w, "this Origin is not allowed; see --allow-origin", http.StatusForbidden)
			return
		}
		accept := r.Header.Get("Accept")
		out := &response{w: w, control: http.NewResponseController(w)}
		out.streams = accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
		if err := s.serveHTTP(out, r, access); err != nil {
			refuse(out, nil, err, false)
		}
	})
}

func (s *Server) serveHTTP(out *response, r *http.Request, access Access) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ErrUnauthorized
	}
	session, err := access.Authenticate(r.Context(), strings.TrimSpace(token))
	if err != nil {
		return err
	}
	d, err := newDelivery(session, out)
	if err != nil {
		return err
	}
	defer d.release()
	d.header, d.client = r.Header, r.Header.Get(clientHeader)
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if r.Method == http.MethodPost && kind == "application/json" {
		return s.post(d, out, r)
	}
	if err := session.Check(r.Context()); err != nil {
		return err
	}
	switch {
	case r.Method == http.MethodPost:
		http.Error(out.w, "the Content-Type must be application/json", http.StatusUnsupportedMediaType)
	case r.Method == http.MethodGet && s.config.Changes && out.streams:
		s.announce(r.Context(), out, subscription{Tools: true, Resources: true}, nil, func() { out.notify(nil) })
	default:
		out.w.Header().Set("Allow", http.MethodPost)
		http.Error(out.w, "POST each MCP message", http.StatusMethodNotAllowed)
	}
	return nil
}

func (s *Server) post(d *delivery, out *response, r *http.Request) error {
	_ = out.control.SetReadDeadline(time.Now().Add(transferTimeout)) // Every real connection has deadlines.
	text, err := readBody(d, r)
	if err != nil {
		return err
	}
	_ = out.control.SetReadDeadline(time.Time{})
	revision := r.Header.Get(revisionHeader)
	if negotiated, _, _ := strings.Cut(d.client, "."); slices.Contains(revisions(), negotiated) {
		revision = cmp.Or(revision, negotiated)
	}
	all := s.exchanges(r.Context(), d, text, cmp.Or(revision, assumedRevision))
	out.batch = len(all) > 1
	var others sync.WaitGroup
	for _, x := range all[1:] {
		others.Go(func() { s.handle(x) })
	}
	s.handle(all[0])
	others.Wait()
	if out.state == unanswered && all[0].isRequest() {
		// The client gave up on the request, and is owed only a well-formed end.
		out.notify(nil)
	}
	if out.state == unanswered {
		out.w.WriteHeader(http.StatusAccepted)
	}
	return nil
}

// readBody charges for a body before it holds it.
func readBody(d *delivery, r *http.Request) ([]byte, error) {
	const step = 64 << 10
	var text []byte
	for left := r.ContentLength; left != 0; {
		n := cmp.Or(max(left, 0), step)
		if int64(len(text))+max(left, 0) > maxMessageBytes {
			return nil, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "a message may have at most %d bytes", maxMessageBytes)
		}
		if err := d.hold(int(n)); err != nil {
			return nil, err
		}
		part, err := io.ReadAll(io.LimitReader(r.Body, n))
		if err != nil {
			return nil, refusal(parseError, "the request's body did not arrive whole")
		}
		if text = append(text, part...); left > 0 || int64(len(part)) < n {
			break
		}
	}
	return text, nil
}

// checkHeaders holds a request to the headers that a proxy may have judged it by.
func (x *exchange) checkHeaders() error {
	if x.header.Get("Mcp-Method") != x.Method {
		return refusal(headerMismatch, "the Mcp-Method header must be the request's method")
	}
	name := x.header.Get("Mcp-Name")
	if encoded, ok := strings.CutPrefix(name, "=?base64?"); ok {
		decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?="))
		name = string(decoded)
	}
	if x.Method == "tools/call" && name != x.Params.Name || x.Method == "resources/read" && name != x.Params.URI {
		return refusal(headerMismatch, "the Mcp-Name header must be the request's name or URI")
	}
	return nil
}

// response is the answer to one HTTP request: JSON if there is one thing to say, and otherwise a stream of events.
type response struct {
	w       http.ResponseWriter
	control *http.ResponseController
	// streams says that the client takes a stream.
	streams, batch bool

	mu    sync.Mutex
	state responseState
}

type responseState int

const (
	unanswered responseState = iota
	streaming
	answered
)

func (o *response) negotiated(revision string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.w.Header().Set(clientHeader, revision+"."+rand.Text())
}

func (o *response) notify(message jsontext.Value) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.streams {
		o.event(message)
	}
}

func (o *response) reply(message jsontext.Value, status int, cause error) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.state == answered:
		return false
	case o.state == streaming, o.batch && !errors.Is(cause, ErrUnauthorized):
		return o.event(message)
	}
	header := o.w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(message)))
	header.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	case http.StatusTooManyRequests:
		wait, _ := time.ParseDuration(fault.From(cause).Metadata[fault.RetryAfter])
		header.Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
	}
	o.state = answered
	o.w.WriteHeader(status)
	return o.write(message)
}

func (o *response) event(message jsontext.Value) bool {
	switch o.state {
	case answered:
		return false
	case unanswered:
		o.state = streaming
		o.w.Header().Set("Content-Type", "text/event-stream")
		o.w.Header().Set("Cache-Control", "no-store, no-transform")
		o.w.Header().Set("X-Accel-Buffering", "no")
	}
	if message == nil {
		return o.write([]byte(":\n\n"))
	}
	return o.write([]byte("event: message\ndata: "), message, []byte("\n\n"))
}

// write reports whether the connection took all the parts.
func (o *response) write(parts ...[]byte) bool {
	_ = o.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	defer func() { _ = o.control.SetWriteDeadline(time.Time{}) }()
	for _, part := range parts {
		if _, err := o.w.Write(part); err != nil {
			return false
		}
	}
	return o.control.Flush() == nil
}
