package access

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lumen/lumen/internal/platform/reload"
)

// Source is the access file in force.
type Source struct {
	file *reload.Value[*File]

	mu        sync.Mutex
	listeners []func(Change)
}

// Load reads an access file.
func Load(path string) (*Source, error) {
	file, err := reload.File(path, Parse)
	if err != nil {
		return nil, fmt.Errorf("access file: %w", err)
	}
	return &Source{file: file}, nil
}

// File returns the last good file.
func (s *Source) File() *File { return s.file.Get() }

// Lookup returns the caller with a SPIFFE ID.
func (s *Source) Lookup(id string) (Caller, bool) { return s.File().Lookup(id) }

// OnChange has f told of each change, in order, once it is in force. The next
// reload waits for f, so f should hand slow work on.
func (s *Source) OnChange(f func(Change)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, f)
}

// Refresh reads the file again, and reports whether what it grants changed.
func (s *Source) Refresh() (changed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.File()
	_, err = s.file.Refresh()
	after := s.File()
	if after.Digest() == before.Digest() {
		return false, err
	}
	change := Diff(before, after)
	for _, f := range s.listeners {
		f(change)
	}
	return true, nil
}

// Change is the difference between two access files. Each list is sorted by ID.
type Change struct {
	OldDigest, NewDigest string
	// Added and Changed hold entries as they are now, Removed as they were.
	Added, Changed, Removed []Entry
}

// Diff compares two access files.
func Diff(before, after *File) Change {
	change := Change{OldDigest: before.Digest(), NewDigest: after.Digest()}
	for _, now := range after.Entries() {
		was, ok := before.entries[now.ID]
		if !ok {
			change.Added = append(change.Added, now)
		} else if was.Role != now.Role || !slices.Equal(was.Workspaces, now.Workspaces) {
			change.Changed = append(change.Changed, now)
		}
	}
	for _, was := range before.Entries() {
		if _, ok := after.entries[was.ID]; !ok {
			change.Removed = append(change.Removed, was)
		}
	}
	return change
}
