// Package reload keeps a value in step with the files that it was parsed from.
//
// It compares contents, not times or inodes, so it sees an edit in place, a
// rename and the symlink swap of a Kubernetes volume alike. It starts no
// goroutine: the owner calls Refresh, or a service calls serve.Server.Watch.
package reload

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// MaxFileBytes bounds each file.
const MaxFileBytes = 16 << 20

// settle is how long changed files must stay the same before they are
// believed. The first half of a file that is being written may well parse.
const settle = 20 * time.Millisecond

// Value is the last good result of parsing some files. It is safe for
// concurrent use.
type Value[T any] struct {
	paths   []string
	parse   func(contents [][]byte) (T, error)
	current atomic.Pointer[T]
	failure atomic.Pointer[error]

	mu       sync.Mutex
	contents [][]byte // in force
	settled  [][]byte // last seen twice
}

// File reads and parses one file.
func File[T any](path string, parse func([]byte) (T, error)) (*Value[T], error) {
	return Files([]string{path}, func(contents [][]byte) (T, error) { return parse(contents[0]) })
}

// Files reads and parses files that only make sense together, such as a
// certificate and its key.
func Files[T any](paths []string, parse func(contents [][]byte) (T, error)) (*Value[T], error) {
	v := &Value[T]{paths: paths, parse: parse}
	contents, err := v.read()
	if err != nil {
		return nil, err
	}
	if err := v.adopt(contents); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the last good value. It never touches the disk.
func (v *Value[T]) Get() T { return *v.current.Load() }

// Err returns why the files on disk are not the ones in force, or nil.
func (v *Value[T]) Err() error {
	if err := v.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Refresh reads the files and reports whether it took a new value from them.
// On an error the last good value stays.
func (v *Value[T]) Refresh() (changed bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer func() { v.failure.Store(&err) }()

	first, err := v.read()
	if err != nil || same(first, v.contents) {
		return false, err
	}
	if !same(first, v.settled) {
		time.Sleep(settle)
		second, err := v.read()
		if err != nil {
			return false, err
		}
		if !same(first, second) {
			return false, v.Err()
		}
		v.settled = first
	}
	// Refused contents are parsed again each time: a certificate may have become valid.
	err = v.adopt(first)
	return err == nil, err
}

func (v *Value[T]) adopt(contents [][]byte) error {
	value, err := v.parse(contents)
	if err != nil {
		return fmt.Errorf("%s: %w", strings.Join(slices.Compact(slices.Clone(v.paths)), " and "), err)
	}
	v.contents = contents
	v.current.Store(&value)
	return nil
}

func (v *Value[T]) read() ([][]byte, error) {
	contents := make([][]byte, len(v.paths))
	for i, path := range v.paths {
		var err error
		if contents[i], err = readFile(path); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB; check that the path is right", path, MaxFileBytes>>20)
	}
	return data, nil
}

func same(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }
