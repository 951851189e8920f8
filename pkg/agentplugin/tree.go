package agentplugin

import (
	"slices"
	"strings"
)

// tree is files sorted by path.
type tree []*entry

func byPath(a, b *entry) int { return strings.Compare(a.path, b.path) }

func (t tree) search(path string) (int, bool) {
	return slices.BinarySearchFunc(t, path, func(e *entry, path string) int { return strings.Compare(e.path, path) })
}

// find returns the regular file at a path, or nil.
func (t tree) find(path string) *entry {
	if i, ok := t.search(path); ok && t[i].regular() {
		return t[i]
	}
	return nil
}

// under returns the files at any depth below a folder.
func (t tree) under(dir string) tree {
	if dir == "" {
		return t
	}
	// "0" is the character after "/".
	from, _ := t.search(dir + "/")
	to, _ := t.search(dir + "0")
	return t[from:to]
}

// within is under, with paths relative to the folder.
func (t tree) within(dir string) tree {
	var inner tree
	for _, e := range t.under(dir) {
		inner = append(inner, &entry{path: relative(dir, e.path), file: e.file})
	}
	return inner
}

// relative returns a path below dir without dir.
func relative(dir, path string) string { return strings.TrimPrefix(path[len(dir):], "/") }

func join(dir, path string) string {
	if dir == "" || path == "" {
		return dir + path
	}
	return dir + "/" + path
}
