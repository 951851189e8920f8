// Package outbox gathers messages from many goroutines for one writer, which
// sends all that have gathered as one.
package outbox

import (
	"sync"

	"google.golang.org/protobuf/proto"
)

// maxBytes keeps a batch, with the one message that may overshoot, well inside
// the limit on a gRPC message.
const maxBytes = 4 << 20

// Outbox is a queue that never blocks its producers.
type Outbox[M proto.Message] struct {
	mu     sync.Mutex
	queue  []M
	closed bool
	ready  chan struct{}
}

// New returns an empty Outbox.
func New[M proto.Message]() *Outbox[M] { return &Outbox[M]{ready: make(chan struct{}, 1)} }

// Put queues a message, and reports whether the Outbox was still open.
func (o *Outbox[M]) Put(m M) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.queue = append(o.queue, m)
		o.signal()
	}
	return !o.closed
}

// Close refuses further messages. Those already queued can still be taken.
func (o *Outbox[M]) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
}

// Ready holds a token whenever Take has news.
func (o *Outbox[M]) Ready() <-chan struct{} { return o.ready }

// Take returns the next batch, and whether another can follow.
func (o *Outbox[M]) Take() (batch []M, more bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for bytes := 0; n < len(o.queue) && bytes < maxBytes; n++ {
		bytes += proto.Size(o.queue[n])
	}
	batch, o.queue = o.queue[:n:n], o.queue[n:]
	if len(o.queue) > 0 {
		o.signal()
		return batch, true
	}
	o.queue = nil
	return batch, !o.closed
}

func (o *Outbox[M]) signal() {
	select {
	case o.ready <- struct{}{}:
	default:
	}
}
