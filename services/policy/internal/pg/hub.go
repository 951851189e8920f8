package pg

import (
	"context"
	"sync"

	"github.com/lumen/lumen/internal/platform/database"
)

const channel = "lumen_policy"

type hub struct {
	mu          sync.Mutex
	subscribers map[string]map[chan struct{}]bool
}

// Subscribe returns a channel that holds a token after each announcement of a
// topic. Subscribe first and read afterwards, so that no change is missed.
func (db *DB) Subscribe(topic string) (changed <-chan struct{}, stop func()) {
	h, c := &db.hub, make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribers == nil {
		h.subscribers = map[string]map[chan struct{}]bool{}
	}
	if h.subscribers[topic] == nil {
		h.subscribers[topic] = map[chan struct{}]bool{}
	}
	h.subscribers[topic][c] = true
	return c, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.subscribers[topic], c)
		if len(h.subscribers[topic]) == 0 {
			delete(h.subscribers, topic)
		}
	}
}

// wake wakes the subscribers of a topic, or of every topic for "".
func (h *hub) wake(topic string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	notify := func(subscribers map[chan struct{}]bool) {
		for c := range subscribers {
			select {
			case c <- struct{}{}:
			default:
			}
		}
	}
	if topic != "" {
		notify(h.subscribers[topic])
		return
	}
	for _, subscribers := range h.subscribers {
		notify(subscribers)
	}
}

// Listen passes announcements to subscribers until its connection or ctx ends.
func (db *DB) Listen(ctx context.Context) error {
	return database.Listen(ctx, db.Pool, channel, db.hub.wake)
}
