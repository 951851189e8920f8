package serve

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// call is one request that passed the gate.
type call struct {
	route  *route
	conn   *connection
	person []string // the values of personHeader
	caller access.Caller
	memory *budget.Account
	// unread is why the body was not read to its end, if for want of memory.
	unread *fault.Error
	// file is the latest under which caller's access was found intact.
	file    atomic.Pointer[access.File]
	leaving chan struct{}
	// outcome is the metric label. It starts as that of a request which
	// Connect cannot read, and so never shows to the error mapper.
	outcome string
}

type callKey struct{}

var personHeader = http.CanonicalHeaderKey(access.PersonKey)

// serveRPC decides on a request from its connection, path and headers, before
// any of its body is read.
func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	conn := connectionOf(r)
	route := s.routes[r.URL.Path]
	file := s.Access.File()
	person := r.Header[personHeader]
	caller, refusal := s.authorize(conn, person, route, file, start)
	if conn.dueForRenewal(start) {
		// Over HTTP/2 this is a graceful GOAWAY.
		w.Header().Set("Connection", "close")
	}
	var memory *budget.Account
	if refusal == nil {
		memory, refusal = s.reserve(caller, route)
	}
	if refusal != nil {
		conn.answered(caller, fault.Name(refusal.Reason))
		s.refuse(w, r, route, caller, refusal)
		return
	}
	defer memory.Close()

	c := &call{route: route, conn: conn, person: person, caller: caller, memory: memory}
	c.outcome = fault.Name(corev1.Reason_REASON_INVALID_REQUEST)
	c.file.Store(file)
	ctx := budget.With(access.WithCaller(context.WithValue(r.Context(), callKey{}, c), caller), memory)
	if route.revocable {
		var done func()
		ctx, done = s.open.add(ctx, c, w)
		defer done()
	}
	if s.tracing != nil {
		var end func()
		ctx, end = s.tracing.serve(ctx, c, r.Header)
		defer end()
	}
	s.metrics.inFlight.Inc()
	defer s.metrics.finish(c, start)
	r = r.WithContext(ctx)
	if memory != nil {
		r.Body = meter(c, r)
	}
	route.handler.ServeHTTP(w, r)
	conn.answered(caller, c.outcome)
}

// authorize returns who is on a connection, or for whom the console acts on it, if they may use a route now.
func (s *Server) authorize(
	conn *connection, person []string, route *route, file *access.File, now time.Time,
) (access.Caller, *fault.Error) {
	id, err := conn.peer(s.Identity.Bundle(), now)
	if err != nil {
		return access.Caller{}, fault.New(corev1.Reason_REASON_UNAVAILABLE,
			"the certificate that opened this connection has expired or is no longer trusted; connect again with a current one").Because(err)
	}
	caller, known := file.Lookup(id)
	switch {
	case !known:
		return caller, fault.New(corev1.Reason_REASON_UNKNOWN_IDENTITY, "%s is not in the access file; ask an operator to add it", id)
	case route == nil:
		return caller, fault.New(corev1.Reason_REASON_NOT_FOUND, "the %s service has no such RPC; check the address and the client's release", s.service)
	case len(person) > 0:
		return file.Delegated(caller, person, "/"+route.name)
	case !slices.Contains(route.roles, caller.Role):
		return caller, fault.New(corev1.Reason_REASON_ROLE_DENIED, "%s has the role %s, and %s takes one of %v; use an identity with such a role", id, caller.Role, route.name, route.roles)
	}
	return caller, nil
}

// OnRefusal has f told of each call that is turned away for its caller's role,
// before that caller is answered. Set it before Serve.
func (s *Server) OnRefusal(f func(ctx context.Context, caller access.Caller, procedure string, why *fault.Error)) {
	s.onRefusal = f
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, route *route, caller access.Caller, refusal *fault.Error) {
	method := "unknown"
	if route != nil {
		method = route.name
	}
	s.metrics.requests.WithLabelValues(method, fault.Name(refusal.Reason)).Inc()
	if refusal.Reason != corev1.Reason_REASON_BUSY && s.noise.Allow() {
		s.Log.Warn("call refused", "method", method, "reason", fault.Name(refusal.Reason), "remote", r.RemoteAddr, "detail", refusal.Message)
	}
	if s.onRefusal != nil && refusal.Reason == corev1.Reason_REASON_ROLE_DENIED {
		// Hanging up must not keep a caller off the record.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), checkTimeout)
		defer cancel()
		s.onRefusal(ctx, caller, r.URL.Path, refusal)
	}
	var answer *connect.Error
	switch refusal.Reason {
	case corev1.Reason_REASON_UNAVAILABLE:
		answer = unstarted(refusal).Connect()
	case corev1.Reason_REASON_NOT_FOUND:
		answer = connect.NewError(connect.CodeUnimplemented, errors.New(refusal.Message))
	default:
		answer = refusal.Connect()
	}
	_ = connect.NewErrorWriter().Write(w, r, answer) // It fails only if the caller has gone.
}
