package mcptool

import (
	"container/list"
	"context"
	"maps"
	"slices"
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
	weight int
	users  int
	left   time.Time
	place  *list.Element // in its workspace's unused list, while users is zero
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

// table holds the entries, and ends those that go unused. When it is full, the workspace that holds the most pays.
type table struct {
	settings   Settings
	mu         sync.Mutex
	entries    map[key]*entry
	workspaces map[string]*holding
	unused     int
	weight     int
	stop       context.CancelFunc
	sweeper    sync.WaitGroup
}

// holding is one workspace's part of the table.
type holding struct {
	unused  list.List // of *entry, the longest unused first
	entries int
	weight  int
}

func newTable(settings Settings) *table {
	ctx, stop := context.WithCancel(context.Background())
	t := &table{settings: settings, entries: map[key]*entry{}, workspaces: map[string]*holding{}, stop: stop}
	t.sweeper.Go(func() {
		tick := time.NewTicker(max(settings.SessionIdle/10, 10*time.Millisecond))
		defer tick.Stop()
		for {
			select {
			case now := <-tick.C:
				t.endUnused(now.Add(-settings.SessionIdle))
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
		if t.workspaces[k.workspace] == nil {
			t.workspaces[k.workspace] = &holding{}
		}
		t.workspaces[k.workspace].entries++
	}
	return t.enter(t.entries[k])
}

func (t *table) enter(e *entry) *entry {
	if e == nil {
		return nil
	}
	e.users++
	t.unlist(e)
	return e
}

func (t *table) unlist(e *entry) {
	if e.place != nil {
		t.workspaces[e.key.workspace].unused.Remove(e.place)
		e.place = nil
		t.unused--
	}
}

func (t *table) leave(e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// With no users, nothing else reads e.current.
	if e.users--; e.users == 0 && e.current == nil {
		t.remove(e)
	} else if e.users == 0 {
		e.left, e.place = time.Now(), t.workspaces[e.key.workspace].unused.PushBack(e)
		t.unused++
	}
	t.makeRoom()
}

// weigh records the memory of an entry that is in use.
func (t *table) weigh(e *entry, weight int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setWeight(e, weight)
	t.makeRoom()
}

func (t *table) setWeight(e *entry, weight int) {
	t.workspaces[e.key.workspace].weight += weight - e.weight
	t.weight += weight - e.weight
	e.weight = weight
}

// makeRoom ends unused sessions while there are too many, or they weigh too much. A workspace whose weight is all in
// use keeps it until its calls end, and no other pays meanwhile.
func (t *table) makeRoom() {
	for t.unused > t.settings.Sessions || t.weight > t.settings.SessionBytes {
		size := func(h *holding) int { return h.weight }
		if t.unused > t.settings.Sessions {
			size = func(h *holding) int { return h.unused.Len() }
		}
		largest := slices.MaxFunc(slices.Collect(maps.Values(t.workspaces)), func(a, b *holding) int { return size(a) - size(b) })
		if largest.unused.Len() == 0 {
			return
		}
		t.remove(largest.unused.Front().Value.(*entry))
	}
}

// endUnused ends the sessions that have not been used since a time.
func (t *table) endUnused(since time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.workspaces {
		for h.unused.Len() > 0 && !h.unused.Front().Value.(*entry).left.After(since) {
			t.remove(h.unused.Front().Value.(*entry))
		}
	}
}

func (t *table) remove(e *entry) {
	t.unlist(e)
	t.setWeight(e, 0)
	delete(t.entries, e.key)
	if t.workspaces[e.key.workspace].entries--; t.workspaces[e.key.workspace].entries == 0 {
		delete(t.workspaces, e.key.workspace)
	}
	if e.current != nil {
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
	t.endUnused(time.Now())
}
