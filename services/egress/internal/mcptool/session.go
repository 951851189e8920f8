package mcptool

import (
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/services/egress/internal/drift"
	"github.com/lumen/lumen/services/egress/internal/mcp"
)

// comparison is what one state of a live tool means for calls of the frozen one.
type comparison struct {
	print    drift.Print
	change   drift.Change
	unusable string
	mirrored mcp.Mirrored
	at       time.Time
}

// The memory of a session: its own with its ID, that for each listed tool, and that for each comparison.
const (
	sessionBytes    = 6 << 10
	listedToolBytes = 160
	comparisonBytes = 512
)

func (v *comparison) weight() int {
	n := comparisonBytes + v.change.Weight()
	for _, path := range v.mirrored {
		for _, name := range path {
			n += 32 + len(name)
		}
	}
	return n
}

// nameKey has a fixed size, whatever a server calls its tools.
type nameKey [sha256.Size]byte

func keyOf(name string) nameKey { return sha256.Sum256([]byte(name)) }

// session is an MCP session and what its last listing said. It ends when its
// entry and every call that holds it have let go.
type session struct {
	*mcp.Session
	refs atomic.Int32

	mu          sync.Mutex
	listed      time.Time // zero when the listing has expired
	answered    time.Time
	changes     uint64 // Session.Changes as of the listing
	prints      map[nameKey]drift.Print
	comparisons map[string]*comparison // by definition digest
	compared    int                    // the weight of comparisons
}

func (s *session) release() {
	if s.refs.Add(-1) == 0 {
		s.Close()
	}
}

func (s *session) list(ctx context.Context) ([]mcp.Tool, error) {
	changes := s.Changes()
	tools, err := s.Tools(ctx, mcp.MaxListingBytes)
	if err != nil {
		return nil, err
	}
	prints := make(map[nameKey]drift.Print, len(tools))
	for i := range tools {
		prints[keyOf(tools[i].Name)] = drift.PrintOf(&tools[i])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prints, s.changes, s.listed, s.answered = prints, changes, time.Now(), time.Now()
	return tools, nil
}

// lists reports whether a listing that is fresh at the given time has this print for a tool.
func (s *session) lists(name string, want drift.Print, at time.Time, ttl time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := s.listed.After(at) ||
		at.Sub(s.listed) < ttl && s.changes == s.Changes() && (!s.Stateful() || at.Sub(s.answered) < upstream.Proven)
	return fresh && s.prints[keyOf(name)] == want
}

// currentComparison returns the comparison of a call's tool, if it holds at the given time.
func (s *session) currentComparison(call *dispatch.Call, at time.Time, ttl time.Duration) (*comparison, bool) {
	s.mu.Lock()
	v := s.comparisons[call.DefinitionDigest]
	s.mu.Unlock()
	return v, v != nil && s.lists(call.Definition.Name, v.print, at, ttl)
}

func (s *session) remember(call *dispatch.Call, v *comparison) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.comparisons[call.DefinitionDigest]; old != nil {
		s.compared -= old.weight()
	}
	s.comparisons[call.DefinitionDigest] = v
	s.compared += v.weight()
}

// weight is about the bytes of memory that s holds.
func (s *session) weight() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sessionBytes + listedToolBytes*len(s.prints) + s.compared
}

func (s *session) heard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered = time.Now()
}

// expireListing makes the next call list the tools first.
func (s *session) expireListing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = time.Time{}
}
