package mcpserver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	// requestBytes is charged for each message in progress: its goroutines, its buffers and a small answer.
	requestBytes = 32 << 10
	// copies is how many times over a message or an answer is in memory on its way through.
	copies = 4
	// roomPatience is within the time that clients give a server to start.
	roomPatience = 20 * time.Second
)

// transport writes to one client.
type transport interface {
	// notify sends a notification ahead of the reply or, given nil, a sign of life.
	notify(message jsontext.Value)
	// reply reports whether the message was written. status and cause are for HTTP.
	reply(message jsontext.Value, status int, cause error) bool
	// negotiated records the revision that initialize settled on.
	negotiated(revision string)
}

// delivery is what the messages of one HTTP request, or of one line, have in common.
type delivery struct {
	session Session
	out     transport
	// header is nil on standard input.
	header http.Header
	// client tells apart the session's clients, whose request IDs may be the same.
	client string

	memory Memory
	// users counts those who need the memory: the transport, and each send that outlasts its request.
	users atomic.Int32
}

func newDelivery(session Session, out transport) (*delivery, error) {
	memory, err := session.Reserve()
	if err != nil {
		return nil, err
	}
	d := &delivery{session: session, out: out, memory: memory}
	d.users.Store(1)
	if err := memory.charge(requestBytes); err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

func (d *delivery) release() {
	if d.users.Add(-1) == 0 {
		d.memory.close()
	}
}

// hold charges for n bytes that pass through the server.
func (d *delivery) hold(n int) error { return d.memory.charge(copies * int64(n)) }

// exchanges parses what a client sent, and tracks its messages. Each must then be handled.
func (s *Server) exchanges(ctx context.Context, d *delivery, text []byte, revision string) []*exchange {
	var all []*exchange
	for i, m := range parse(text, revision) {
		x := &exchange{message: m, delivery: d, ctx: ctx, revision: revision}
		if i > 0 && d.memory.charge(requestBytes) != nil {
			x.fault = refusal(invalidRequest, "the server is busy; send this message again, alone")
		}
		s.track(x)
		all = append(all, x)
	}
	return all
}

// exchange is one message and its answer.
type exchange struct {
	message
	*delivery
	revision string
	// name is the request's, for notifications/cancelled.
	name string
	// ctx ends when the client gives up, by that notification or by hanging up.
	ctx    context.Context
	cancel context.CancelFunc
	// checked says that the session was found live during this request.
	checked bool
}

// awaitRoom is hold for an answer that has not been made yet. It waits, since a client whose listing is refused goes
// on without its tools, and many clients start at once.
func (x *exchange) awaitRoom(n int) error {
	return caller.Retry(x.ctx, roomPatience, func() error { return x.hold(n) })
}

func (x *exchange) stateless() bool { return x.revision >= statelessSince }

// requestName is the same at every replica for one request of one client.
func (x *exchange) requestName(id jsontext.Value) string {
	if x.client == "" || id == nil {
		return ""
	}
	sum := sha256.Sum256(append([]byte(x.client+"\n"), id...))
	return hex.EncodeToString(sum[:16])
}

// validate settles the message's revision, and applies that revision's rules.
func (x *exchange) validate() error {
	if x.fault != nil {
		return x.fault
	}
	if !x.isRequest() {
		return nil
	}
	named := x.Params.Meta.Revision
	if x.header != nil && named != "" && named != x.header.Get(revisionHeader) {
		return refusal(headerMismatch, "the %s header must be the revision that _meta names", revisionHeader)
	}
	if x.header == nil {
		x.revision = cmp.Or(named, x.revision)
	}
	switch {
	case x.Method == "initialize" && named == "":
		x.revision = lastWithInitialize
	case !slices.Contains(revisions(), x.revision):
		e := refusal(unsupportedRevision, "Lumen does not speak revision %.80q", x.revision)
		e.Data = encode(object{"supported": encode(revisions()), "requested": encode(x.revision)})
		return e
	case !x.stateless():
	case named == "" || x.Params.Meta.Capabilities.Kind() != '{':
		return refusal(invalidParams, "_meta needs io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities")
	case x.header != nil:
		return x.checkHeaders()
	}
	return nil
}

func (x *exchange) check() error {
	if x.checked {
		return nil
	}
	x.checked = true
	return x.session.Check(x.ctx)
}

// reply reports whether the answer was written.
func (x *exchange) reply(r result) bool {
	if err := x.check(); errors.Is(err, ErrUnauthorized) {
		x.fail(err)
		return false
	}
	if c := r.fields(); x.stateless() {
		if c.Meta == nil {
			c.Meta = object{}
		}
		c.ResultType, c.Meta["io.modelcontextprotocol/serverInfo"] = "complete", serverInfo()
	}
	return x.out.reply(encode(outgoing{Version: "2.0", ID: x.ID, Result: r}), http.StatusOK, nil)
}

func (x *exchange) fail(err error) {
	if dead := x.check(); errors.Is(dead, ErrUnauthorized) {
		err = dead
	}
	// A notification has no answer but its HTTP status.
	if x.header != nil || x.ID != nil || x.fault != nil {
		refuse(x.out, x.ID, err, x.stateless())
	}
}

// refuse answers with an error, and keeps an unexplained one's text from the client.
func refuse(out transport, id jsontext.Value, err error, stateless bool) {
	e, ok := errors.AsType[*rpcError](err)
	var status int
	switch why := fault.From(err); {
	case ok:
		status = e.status(stateless)
	case errors.Is(err, ErrUnauthorized):
		e, status, id = refusal(invalidRequest, "%v", ErrUnauthorized), http.StatusUnauthorized, nil
	case why.Reason == corev1.Reason_REASON_BUSY:
		e, status = refusal(internalError, "%s", why.Message), http.StatusTooManyRequests
	case why.Reason == corev1.Reason_REASON_LIMIT_EXCEEDED:
		e, status = refusal(invalidRequest, "%s", why.Message), http.StatusRequestEntityTooLarge
	default:
		e, status = refusal(internalError, "%s", why.Message), http.StatusServiceUnavailable
	}
	if id == nil {
		id = jsontext.Value("null")
	}
	out.reply(encode(outgoing{Version: "2.0", ID: id, Error: e}), status, err)
}
