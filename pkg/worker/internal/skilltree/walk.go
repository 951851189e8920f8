package skilltree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The kernel's own bounds on a path.
const (
	maxPathBytes = 4096
	maxLinks     = 40
)

const errOutside = constError("it is outside the sandbox; give a path within it")

// walk resolves a path one name at a time, as the kernel would, so that each
// folder on the way is judged by what it is and not by how it is spelled.
type walk struct {
	// homes are the sandbox's absolute paths, as given and with links resolved.
	homes []string
	// reserved are the folders that .lumen and its trees of skills lead to, if any.
	reserved []fs.FileInfo
	// dirs are the open folders from the sandbox down; missing are those below
	// them that do not exist yet.
	dirs    []*os.Root
	missing []string
	// leaf is the file's name, and file its description if it exists.
	leaf string
	file fs.FileInfo
}

func newWalk(dir string) (*walk, error) {
	given, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return nil, err
	}
	sandbox, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, err
	}
	w := &walk{homes: []string{given, resolved}, dirs: []*os.Root{sandbox}}
	for _, name := range []string{reservedName, filepath.Join(reservedName, skillsName), filepath.Join(reservedName, inertName)} {
		if info, err := os.Stat(filepath.Join(resolved, name)); err == nil {
			w.reserved = append(w.reserved, info)
		}
	}
	return w, nil
}

func (w *walk) here() *os.Root { return w.dirs[len(w.dirs)-1] }

func (w *walk) close() { w.climbTo(0) }

func (w *walk) climbTo(depth int) {
	for _, dir := range w.dirs[depth:] {
		dir.Close()
	}
	w.dirs = w.dirs[:depth]
}

func (w *walk) resolve(name string) error {
	if len(name) > maxPathBytes {
		return fmt.Errorf("the path is over %d bytes", maxPathBytes)
	}
	rest, err := w.names(name)
	for links := 0; err == nil && len(rest) > 0; {
		next := rest[0]
		rest = rest[1:]
		var target string
		if target, err = w.step(next, len(rest) == 0); target != "" {
			if links++; links > maxLinks {
				return errors.New("it passes through too many symbolic links")
			}
			var more []string
			more, err = w.names(target)
			rest = append(more, rest...)
		}
	}
	if err == nil && w.leaf == "" {
		return errors.New("it is a folder; name a file")
	}
	return err
}

// names splits a path, without cleaning it: ".." after a link is not lexical.
// An absolute path takes the walk back to the sandbox's top.
func (w *walk) names(name string) ([]string, error) {
	parts := split(name)
	if !filepath.IsAbs(name) {
		return parts, nil
	}
	for _, home := range w.homes {
		if top := split(home); len(parts) >= len(top) && filepath.Join(parts[:len(top)]...) == filepath.Join(top...) {
			w.climbTo(1)
			return parts[len(top):], nil
		}
	}
	return nil, errOutside
}

func split(name string) (parts []string) {
	for part := range strings.SplitSeq(filepath.ToSlash(name), "/") {
		if part != "" && part != "." {
			parts = append(parts, part)
		}
	}
	return parts
}

// step takes one name. If that is a symbolic link, it returns the link's target.
func (w *walk) step(name string, last bool) (target string, err error) {
	if name == ".." {
		return "", w.up()
	}
	// Case is folded even where the file system does not, since the tree may be
	// copied to or mounted on one that does.
	if len(w.dirs) == 1 && len(w.missing) == 0 && strings.EqualFold(name, reservedName) {
		return "", ErrReserved
	}
	var info fs.FileInfo
	if len(w.missing) == 0 {
		if info, err = w.here().Lstat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	switch {
	case info != nil && info.Mode()&fs.ModeSymlink != 0:
		return w.here().Readlink(name)
	case last:
		w.leaf, w.file = name, info
	case info == nil:
		w.missing = append(w.missing, name)
	default:
		return "", w.descend(name, info)
	}
	return "", nil
}

func (w *walk) up() error {
	switch {
	case len(w.missing) > 0:
		w.missing = w.missing[:len(w.missing)-1]
	case len(w.dirs) > 1:
		w.climbTo(len(w.dirs) - 1)
	default:
		return errOutside
	}
	return nil
}

func (w *walk) descend(name string, info fs.FileInfo) error {
	for _, reserved := range w.reserved {
		if os.SameFile(info, reserved) {
			return ErrReserved
		}
	}
	dir, err := enter(w.here(), name, info)
	if err == nil {
		w.dirs = append(w.dirs, dir)
	}
	return err
}
