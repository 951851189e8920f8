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

// entry holds the current session of one attempt with one server.
type entry struct {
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
func (e *entry) hold() *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current != nil {
		e.current.refs.Add(1)
	}
	return e.current
}

// install fills an empty entry, and returns the session as hold does.
func (e *entry) install(opened *mcp.Session) *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.current = &session{Session: opened, comparisons: map[string]*comparison{}}
	e.current.refs.Store(2)
	return e.current
}

// retire empties the entry if it still holds old.
func (e *entry) retire(old *session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current == old {
		e.current = nil
		old.release()
	}
}

// table holds the entries, and ends those that go unused.
type table struct {
	settings Settings
	mu       sync.Mutex
	entries  map[key]*entry
	unused   list.List // of *entry, the longest unused first
	stop     context.CancelFunc
	sweeper  sync.WaitGroup
}

func newTable(settings Settings) *table {
	ctx, stop := context.WithCancel(context.Background())
	t := &table{settings: settings, entries: map[key]*entry{}, stop: stop}
	t.sweeper.Go(func() {
		tick := time.NewTicker(max(settings.SessionIdle/10, 10*time.Millisecond))
		defer tick.Stop()
		for {
			select {
			case now := <-tick.C:
				t.evict(func(oldest *entry) bool { return now.Sub(oldest.left) >= settings.SessionIdle })
			case <-ctx.Done():
				return
			}
		}
	})
	return t
}

// find returns the key's entry, or nil. The caller leaves it.
func (t *table) find(k key) *entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.enter(t.entries[k])
}

// open is find, but makes the entry if there is none.
func (t *table) open(k key) *entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries[k] == nil {
		t.entries[k] = &entry{key: k, turn: make(chan struct{}, 1)}
	}
	return t.enter(t.entries[k])
}

func (t *table) enter(e *entry) *entry {
	if e == nil {
		return nil
	}
	if e.users++; e.place != nil {
		t.unused.Remove(e.place)
		e.place = nil
	}
	return e
}

func (t *table) leave(e *entry) {
	t.mu.Lock()
	// With no users, nothing else reads e.current.
	if e.users--; e.users == 0 && e.current == nil {
		delete(t.entries, e.key)
	} else if e.users == 0 {
		e.left, e.place = time.Now(), t.unused.PushBack(e)
	}
	crowded := t.unused.Len() > t.settings.Sessions
	t.mu.Unlock()
	if crowded {
		t.evict(func(*entry) bool { return t.unused.Len() > t.settings.Sessions })
	}
}

// evict ends the longest unused session for as long as due says to.
func (t *table) evict(due func(oldest *entry) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.unused.Len() > 0 && due(t.unused.Front().Value.(*entry)) {
		e := t.unused.Remove(t.unused.Front()).(*entry)
		delete(t.entries, e.key)
		e.retire(e.current)
	}
}

func (t *table) size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries)
}

func (t *table) close() {
	t.stop()
	t.sweeper.Wait()
	t.evict(func(*entry) bool { return true })
}
