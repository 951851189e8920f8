package serve

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	reviewInterval = 250 * time.Millisecond
	// farewell is how long an ended call has to write its last message.
	farewell = 2 * time.Second
)

// Leaving returns a channel that is closed when a stream should wind down so
// that its client opens another: this replica drains, or the connection is
// old, or the certificate that opened it will soon expire. A stream that stays
// is cut off at that expiry.
func Leaving(ctx context.Context) <-chan struct{} {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c.leaving
	}
	return nil
}

// openCalls holds the revocable calls in flight.
type openCalls struct {
	mu    sync.Mutex
	calls map[*call]openCall
}

type openCall struct {
	cancel context.CancelCauseFunc
	writer http.ResponseWriter
}

// add returns c's context, and the function to call before w is given back.
func (o *openCalls) add(ctx context.Context, c *call, w http.ResponseWriter) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.leaving = make(chan struct{})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls[c] = openCall{cancel: cancel, writer: w}
	return ctx, func() {
		o.mu.Lock()
		delete(o.calls, c)
		o.mu.Unlock()
		cancel(nil)
	}
}

func (o openCall) end(why *fault.Error, now time.Time) {
	o.cancel(why)
	// A handler that is blocked on the stream does not see its context.
	control := http.NewResponseController(o.writer)
	_ = control.SetReadDeadline(now)
	_ = control.SetWriteDeadline(now.Add(farewell))
}

// reviewOpenCalls ends each call that the gate would now turn away.
func (s *Server) reviewOpenCalls() {
	s.open.mu.Lock()
	defer s.open.mu.Unlock()
	now, draining := time.Now(), closed(s.draining)
	for c, open := range s.open.calls {
		why := s.review(c, now)
		if why == nil && draining && c.route.endsOnDrain {
			why = fault.New(corev1.Reason_REASON_UNAVAILABLE, "this replica of %s is stopping; call again", s.service)
		}
		if why != nil {
			open.end(why, now)
			delete(s.open.calls, c)
		} else if (draining || c.conn.dueForRenewal(now)) && !closed(c.leaving) {
			close(c.leaving)
		}
	}
}

// review says why a call that passed the gate may no longer go on, or nil.
func (s *Server) review(c *call, now time.Time) *fault.Error {
	file := s.Access.File()
	caller, refusal := s.authorize(c.conn, c.person, c.route, file, now)
	if refusal != nil || file == c.file.Load() {
		return refusal
	}
	if !caller.Covers(c.caller) {
		// Only the handler knows if the call used what was lost; a repeat tells.
		return fault.New(corev1.Reason_REASON_UNAVAILABLE, "the access of %s was narrowed; call again", caller.ID)
	}
	c.file.Store(file)
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
