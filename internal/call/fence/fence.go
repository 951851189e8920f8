// Package fence keeps a request from leaving after its deadline, and knows
// whether any of it left. Every connection that carries a call has one.
package fence

import (
	"errors"
	"net"
	"sync"
	"time"
)

var errFenced = errors.New("the time to send has passed")

// Conn stands between TLS and the socket. It reads the clock before each write,
// because a timer may not have fired yet when a paused process wakes.
type Conn struct {
	net.Conn

	mu       sync.Mutex
	deadline time.Time
	sealed   bool
	wrote    bool
}

// New takes over socket, and closes it on an error. Closing the result discards
// unsent bytes, which the kernel would otherwise deliver late.
func New(socket net.Conn) (*Conn, error) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		if err := tcp.SetLinger(0); err != nil {
			_ = socket.Close()
			return nil, err
		}
	}
	return &Conn{Conn: socket}, nil
}

// Begin starts the account of one request. A zero deadline is none.
func (c *Conn) Begin(deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline, c.wrote = deadline, false
}

func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	refuse := c.sealed || Passed(c.deadline)
	c.wrote = c.wrote || !refuse
	c.mu.Unlock()
	if refuse {
		return 0, errFenced
	}
	return c.Conn.Write(p)
}

// Seal refuses all further writes, so that what it reports stays true: whether
// any byte of the request may have left.
func (c *Conn) Seal() (wrote bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sealed = true
	return c.wrote
}

// Passed asks both clocks: the monotonic one stops while a machine is
// suspended, and the wall clock can be set back. A zero deadline never passes.
func Passed(deadline time.Time) bool {
	now := time.Now()
	return !deadline.IsZero() && (!now.Before(deadline) || !now.Round(0).Before(deadline))
}
