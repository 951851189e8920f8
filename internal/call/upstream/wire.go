package upstream

import (
	"context"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/call/fence"
	"github.com/lumen/lumen/internal/call/guard"
)

// wire is a connection that knows what its current request has done to it.
type wire struct {
	net.Conn
	fence *fence.Conn
	open  *atomic.Int64

	mu      sync.Mutex
	idle    time.Duration // the silence that the request under way allows; zero for any
	read    int64
	readErr error
	closed  bool
}

func newWire(conn *guard.Conn, n *Network) *wire {
	n.open.Add(1)
	n.dialled.Add(1)
	return &wire{Conn: conn.Conn, fence: conn.Fence, open: &n.open}
}

func (w *wire) begin(ctx context.Context, idle time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle, w.read = idle, 0
	deadline, _ := ctx.Deadline()
	w.fence.Begin(deadline)
	w.expectBytes()
}

func (w *wire) expectBytes() {
	if w.idle > 0 {
		_ = w.SetReadDeadline(time.Now().Add(w.idle))
	}
}

func (w *wire) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = 0
	_ = w.SetReadDeadline(time.Time{})
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read += int64(n)
	if err != nil && !w.closed {
		w.readErr = err
	} else {
		w.expectBytes()
	}
	return n, err
}

// Close skips TLS's closing alert, which would wait for a peer that has stopped reading.
func (w *wire) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	w.fence.Seal()
	w.open.Add(-1)
	return w.fence.Close()
}

// isClosed knows sooner than http.ClientConn.Err, which is set only after Close returns.
func (w *wire) isClosed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closed
}

// evidence is what a failed request did.
type evidence struct {
	wrote  bool
	read   int64
	silent bool // the idle limit passed
	broken bool // the peer or the network ended the connection
}

// seal closes the wire, so that what it reports stays true.
func (w *wire) seal() evidence {
	wrote := w.fence.Seal()
	_ = w.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	return evidence{wrote: wrote, read: w.read, silent: os.IsTimeout(w.readErr), broken: w.readErr != nil}
}
