package serve

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	reviewInterval = 250 * time.Millisecond
	// farewell is how long an ended call has to write its last message.
	farewell = 2 * time.Second
)

// openCalls holds the revocable calls in flight, each with the way to end it.
type openCalls struct {
	mu    sync.Mutex
	calls map[*call]func(*fault.Error)
}

// add returns c's context, and the function to call before w is given back.
func (o *openCalls) add(ctx context.Context, c *call, w http.ResponseWriter) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.calls == nil {
		o.calls = map[*call]func(*fault.Error){}
	}
	o.calls[c] = func(why *fault.Error) {
		cancel(why)
		// A handler that is blocked on the stream does not see its context.
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now())
		_ = control.SetWriteDeadline(time.Now().Add(farewell))
	}
	return ctx, func() {
		o.mu.Lock()
		delete(o.calls, c)
		o.mu.Unlock()
		cancel(nil)
	}
}

// reviewOpenCalls ends each call that the gate would now turn away.
func (s *Server) reviewOpenCalls() {
	s.open.mu.Lock()
	defer s.open.mu.Unlock()
	now := time.Now()
	for c, end := range s.open.calls {
		if why := s.review(c, now); why != nil {
			end(why)
			delete(s.open.calls, c)
		}
	}
}

func (s *Server) review(c *call, now time.Time) *fault.Error {
	caller, refusal := s.admit(c.conn, c.route, now)
	switch {
	case refusal != nil:
		return refusal
	case !caller.Covers(c.caller):
		// Only the handler knows if the call used what was lost; a repeat tells.
		return fault.New(corev1.Reason_REASON_UNAVAILABLE, "the access of %s was narrowed; call again", caller.ID)
	case c.route.endsOnDrain && s.isDraining():
		return fault.New(corev1.Reason_REASON_UNAVAILABLE, "this replica of %s is stopping; call again", s.service)
	}
	return nil
}
