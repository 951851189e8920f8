package mcptool

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/lumen/lumen/services/egress/internal/mcp"
)

// key keeps what a server remembers of one attempt away from every other.
type key struct{ workspace, attempt, server, endpoint string }

// slot holds the current session of one attempt with one server.
type slot struct {
	key key

	// turn is a lock, which a waiter can give up on, on handshakes and on the failure below.
	turn     chan struct{}
	failure  error
	failedAt time.Time

	mu      sync.Mutex
	current *session

	// These belong to the table's lock.
	users int
	left  time.Time
	place *list.Element // in table.unused, while users is zero
}

// hold returns the current session, or nil. The caller releases it.
func (s *slot) hold() *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.holders.Add(1)
	}
	return s.current
}

// install fills an empty slot, and returns the session as hold does.
func (s *slot) install(opened *mcp.Session) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = &session{Session: opened, verdicts: map[string]*verdict{}}
	s.current.holders.Store(2)
	return s.current
}

// retire empties the slot if it still holds old.
func (s *slot) retire(old *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == old {
		s.current = nil
		old.release()
	}
}

// table holds the slots, and ends those that go unused.
type table struct {
	settings Settings
	mu       sync.Mutex
	slots    map[key]*slot
	unused   list.List // of *slot, the longest unused first
	stop     context.CancelFunc
	sweeper  sync.WaitGroup
}

func newTable(settings Settings) *table {
	ctx, stop := context.WithCancel(context.Background())
	t := &table{settings: settings, slots: map[key]*slot{}, stop: stop}
	t.sweeper.Go(func() {
		tick := time.NewTicker(max(settings.SessionIdle/10, 10*time.Millisecond))
		defer tick.Stop()
		for {
			select {
			case now := <-tick.C:
				t.evict(func(oldest *slot) bool { return now.Sub(oldest.left) >= settings.SessionIdle })
			case <-ctx.Done():
				return
			}
		}
	})
	return t
}

// find returns the key's slot, or nil. The caller leaves it.
func (t *table) find(k key) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.enter(t.slots[k])
}

// open is find, but makes the slot if there is none.
func (t *table) open(k key) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.slots[k] == nil {
		t.slots[k] = &slot{key: k, turn: make(chan struct{}, 1)}
	}
	return t.enter(t.slots[k])
}

func (t *table) enter(s *slot) *slot {
	if s == nil {
		return nil
	}
	if s.users++; s.place != nil {
		t.unused.Remove(s.place)
		s.place = nil
	}
	return s
}

func (t *table) leave(s *slot) {
	t.mu.Lock()
	// With no users, nothing else reads s.current.
	if s.users--; s.users == 0 && s.current == nil {
		delete(t.slots, s.key)
	} else if s.users == 0 {
		s.left, s.place = time.Now(), t.unused.PushBack(s)
	}
	crowded := t.unused.Len() > t.settings.Sessions
	t.mu.Unlock()
	if crowded {
		t.evict(func(*slot) bool { return t.unused.Len() > t.settings.Sessions })
	}
}

// evict ends the longest unused session for as long as due says to.
func (t *table) evict(due func(oldest *slot) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.unused.Len() > 0 && due(t.unused.Front().Value.(*slot)) {
		s := t.unused.Remove(t.unused.Front()).(*slot)
		delete(t.slots, s.key)
		s.retire(s.current)
	}
}

func (t *table) size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.slots)
}

func (t *table) close() {
	t.stop()
	t.sweeper.Wait()
	t.evict(func(*slot) bool { return true })
}
