package connection

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/reload"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/apis/internal/connfile"
)

// Set is the connections of one file. Only Refresh is not safe for concurrent use.
type Set struct {
	path    string
	guard   *guard.Guard
	network *upstream.Network
	log     *slog.Logger

	file    *reload.Value[[]connfile.Entry]
	sources map[string]*source
	current atomic.Pointer[[]*Connection] // sorted by name
}

// NewSet returns a Set that is empty until Refresh.
func NewSet(path string, g *guard.Guard, network *upstream.Network, log *slog.Logger) *Set {
	s := &Set{path: path, guard: g, network: network, log: log}
	s.current.Store(new([]*Connection))
	return s
}

// Refresh reads the file and the files that it names. A broken entry stops only
// its own connection. The error is for a file that cannot be read at all: its
// last entries then stay in force, with their secrets as they are now.
func (s *Set) Refresh() (changed bool, err error) {
	entries, err := s.entries()
	sources := map[string]*source{}
	var all []*Connection
	for _, entry := range entries {
		if sources[entry.Name] != nil {
			continue // a repeated name, which has that for its problem
		}
		src := s.sources[entry.Name]
		if src == nil || !reflect.DeepEqual(src.entry, entry) {
			src = s.newSource(entry)
		}
		c, before := src.refresh(), s.named(entry.Name)
		if c.Problem != "" && (before == nil || before.Problem != c.Problem) {
			s.log.Error("a connection is broken, and its calls are refused", "connection", c.Name, "problem", c.Problem)
		}
		sources[entry.Name], all = src, append(all, c)
	}
	slices.SortFunc(all, func(a, b *Connection) int { return strings.Compare(a.Name, b.Name) })
	changed = !slices.EqualFunc(all, s.All(), func(a, b *Connection) bool {
		return a == b || a.Problem != "" && a.Problem == b.Problem
	})
	s.sources = sources
	s.current.Store(&all)
	return changed, err
}

// entries takes a file that is not there for an empty one: deleting it takes the authority away.
func (s *Set) entries() (entries []connfile.Entry, err error) {
	if s.file == nil {
		s.file, err = reload.File(s.path, connfile.Parse)
	} else {
		_, err = s.file.Refresh()
	}
	if errors.Is(err, fs.ErrNotExist) {
		s.file, err = nil, nil
	}
	if s.file != nil {
		entries = s.file.Get()
	}
	return entries, err
}

func (s *Set) endpoint(url string, reach guard.Reach) (*upstream.Endpoint, error) {
	g, err := s.guard.With(reach)
	if err != nil {
		return nil, fmt.Errorf("the file of %s cannot be used: %w", caKey, err)
	}
	return s.network.EndpointVia(g, url)
}

// All returns every connection, broken or not, sorted by name. The slice is shared.
func (s *Set) All() []*Connection { return *s.current.Load() }

func (s *Set) named(name string) *Connection {
	all := s.All()
	i, ok := slices.BinarySearchFunc(all, name, func(c *Connection, name string) int { return strings.Compare(c.Name, name) })
	if !ok {
		return nil
	}
	return all[i]
}

// Serving returns the named connection, broken or not, if it serves the workspace.
func (s *Set) Serving(workspace, name string) *Connection {
	if c := s.named(name); c != nil && slices.Contains(c.Workspaces, workspace) {
		return c
	}
	return nil
}

// Usable returns a connection for a call. Another workspace's is refused as one that does not exist.
func (s *Set) Usable(workspace, name string) (*Connection, error) {
	c := s.Serving(workspace, name)
	switch {
	case c == nil:
		return nil, fault.New(corev1.Reason_REASON_CONNECTION_REFUSED,
			"workspace %s has no connection %.64q; lumen connection list shows those that it has", workspace, name)
	case c.Problem != "":
		return nil, fault.New(corev1.Reason_REASON_CONNECTION_REFUSED,
			"connection %s is broken, and an operator must mend it: %s", name, c.Problem)
	}
	return c, nil
}

// Problems names each broken connection and its cause.
func (s *Set) Problems() (problems []string) {
	for _, c := range s.All() {
		if c.Problem != "" {
			problems = append(problems, fmt.Sprintf("connection %s: %s", c.Name, c.Problem))
		}
	}
	return problems
}
