package githubsim

import (
	"net/http"
	"strconv"
	"time"
)

// Fault is what goes wrong with one request. The zero Fault is nothing.
type Fault struct {
	// After lets the request take effect, as by storing a comment, before
	// Drop, Stall or Status spoils its answer.
	After bool
	// Drop closes the connection without an answer.
	Drop bool
	// Stall gives no answer until the client leaves.
	Stall bool
	// Status and Body replace the answer.
	Status int
	Body   string
	// Header overrides headers of the answer.
	Header http.Header
}

func (f Fault) replacesAnswer() bool { return f.Drop || f.Stall || f.Status != 0 }

// LoseResponse stores the comment, then closes the connection.
func LoseResponse() Fault { return Fault{After: true, Drop: true} }

// LoseRequest closes the connection and stores nothing.
func LoseRequest() Fault { return Fault{Drop: true} }

// Refuse answers with GitHub's error object.
func Refuse(status int, message string) Fault {
	return Fault{Status: status, Body: string(problem(status, message).body)}
}

// Once applies each fault to one of the next requests on the route, in order.
func (s *Server) Once(route Route, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.once[route] = append(s.once[route], faults...)
}

// Intercept has choose pick the fault of each request that Once does not
// cover, before it takes effect. choose may block and may use the server; nil
// removes it.
func (s *Server) Intercept(choose func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = choose
}

func (s *Server) record(r Request) Fault {
	s.mu.Lock()
	s.requests = append(s.requests, r)
	choose := s.intercept
	if queue := s.once[r.Route]; len(queue) > 0 {
		s.once[r.Route] = queue[1:]
		choose = func(Request) Fault { return queue[0] }
	}
	s.mu.Unlock()
	if choose == nil {
		return Fault{}
	}
	return choose(r)
}

type limits struct {
	remaining int
	reset     time.Time
	writeGap  time.Duration
	lastWrite time.Time
}

// LimitRequests leaves tokens this many requests until reset: the primary limit.
func (s *Server) LimitRequests(remaining int, reset time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits.remaining, s.limits.reset = remaining, reset
}

// LimitWrites refuses a comment that follows another within gap: a secondary limit.
func (s *Server) LimitWrites(gap time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits.writeGap = gap
}

func (l *limits) spend(handle func() reply) reply {
	if !time.Now().Before(l.reset) {
		return handle()
	}
	out := problem(http.StatusForbidden, "API rate limit exceeded for this installation")
	if l.remaining > 0 {
		l.remaining--
		out = handle()
	}
	out.header.Set("X-RateLimit-Remaining", strconv.Itoa(l.remaining))
	out.header.Set("X-RateLimit-Reset", strconv.FormatInt(l.reset.Add(time.Second-1).Unix(), 10))
	return out
}

func (l *limits) write(handle func() reply) reply {
	if wait := time.Until(l.lastWrite.Add(l.writeGap)); wait > 0 {
		out := problem(http.StatusForbidden, "You have exceeded a secondary rate limit")
		out.header.Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
		return out
	}
	l.lastWrite = time.Now()
	return handle()
}
