package rest

import (
	"errors"
	"net"
	"sync"
	"time"
)

var errFenced = errors.New("the time to send has passed")

// fence stands between TLS and the socket. It reads the clock before each
// write, because a timer may not have fired yet when a paused process wakes.
type fence struct {
	net.Conn

	mu       sync.Mutex
	deadline time.Time
	sealed   bool
	wrote    bool
}

func (f *fence) Write(p []byte) (int, error) {
	f.mu.Lock()
	refuse := f.sealed || passed(f.deadline)
	f.wrote = f.wrote || !refuse
	f.mu.Unlock()
	if refuse {
		return 0, errFenced
	}
	return f.Conn.Write(p)
}

// passed asks both clocks: the monotonic one stops while a machine is
// suspended, and the wall clock can be set back.
func passed(deadline time.Time) bool {
	now := time.Now()
	return !deadline.IsZero() && (!now.Before(deadline) || !now.Round(0).Before(deadline))
}

// begin starts the account of one request.
func (f *fence) begin(deadline time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.deadline, f.wrote = deadline, false
}

// seal refuses all further writes, so that what it reports stays true: whether
// any byte of the request may have left.
func (f *fence) seal() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sealed = true
	return f.wrote
}
