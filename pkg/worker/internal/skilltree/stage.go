// Package skilltree keeps the reserved .lumen/skills tree of a sandbox: it
// replaces the tree, links it where agents look, and guards a runner's writes against reaching it. Nothing
// in the sandbox is trusted, so each step goes through a handle on one folder
// and follows no link that it has not judged.
package skilltree

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

const (
	reservedName = ".lumen"
	skillsName   = "skills"
	stagingName  = "staging"
)

// Staging is a new tree, which stays out of sight until Commit.
type Staging struct {
	sandbox, reserved, staging *os.Root
	// skills holds each <extension>/<skill>, and active those whose SKILL.md is not inert as it is.
	skills []string
	active map[string]bool
}

// Stage begins a new tree in the sandbox dir. One sandbox takes one at a time.
func Stage(dir string) (*Staging, error) {
	sandbox, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	reserved, err := claim(sandbox, reservedName)
	if err != nil {
		return nil, errors.Join(err, sandbox.Close())
	}
	s := &Staging{sandbox: sandbox, reserved: reserved, active: map[string]bool{}}
	if err = remove(reserved, stagingName); err == nil {
		s.staging, err = claim(reserved, stagingName)
	}
	if err != nil {
		return nil, errors.Join(err, reserved.Close(), sandbox.Close())
	}
	return s, nil
}

// Add writes one file, by its slash-separated path in the tree.
func (s *Staging) Add(name string, content []byte) error {
	if err := s.staging.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if skill := path.Dir(name); path.Base(name) == skillFileName && strings.Count(skill, "/") == 1 {
		s.skills, s.active[skill] = append(s.skills, skill), !bytes.Equal(inert(content), content)
	}
	return create(s.staging, name, content, 0o400)
}

// Commit puts the new tree in place of whatever is there, and links its skills where the given agents look, and
// nowhere else.
func (s *Staging) Commit(agents ...Agent) error {
	var homes []home
	for _, agent := range agents {
		h, err := s.openHome(agent)
		if err != nil {
			return err
		}
		defer h.Close()
		homes = append(homes, h)
	}
	if err := s.unlink(); err != nil {
		return err
	}
	if err := errors.Join(remove(s.reserved, inertName), remove(s.reserved, skillsName)); err != nil {
		return err
	}
	if err := s.reserved.Rename(stagingName, skillsName); err != nil {
		return err
	}
	return s.link(homes)
}

// Close discards the new tree, unless it was committed.
func (s *Staging) Close() error {
	return errors.Join(s.staging.Close(), remove(s.reserved, stagingName), s.reserved.Close(), s.sandbox.Close())
}

// create writes a file that must not exist, not even as a link.
func create(dir *os.Root, name string, content []byte, mode fs.FileMode) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Chmod(mode), f.Close())
}

// claim makes name a real, usable folder, in place of a link or file, and opens it.
func claim(parent *os.Root, name string) (*os.Root, error) {
	if info, err := parent.Lstat(name); err == nil && !info.IsDir() {
		if err := parent.Remove(name); err != nil {
			return nil, err
		}
	}
	if err := parent.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return unlock(parent, name)
}

// unlock opens a folder whose owner may have taken its own permissions away.
func unlock(parent *os.Root, name string) (*os.Root, error) {
	info, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() && info.Mode().Perm()&0o700 != 0o700 {
		if err := parent.Chmod(name, 0o755); err != nil {
			return nil, err
		}
	}
	return enter(parent, name, info)
}

// enter opens the folder that Lstat described, and not a link put in its place.
func enter(parent *os.Root, name string, seen fs.FileInfo) (*os.Root, error) {
	if !seen.IsDir() {
		return nil, fmt.Errorf("%q is not a folder", name)
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(errChanged(name), err, dir.Close())
	}
	return dir, nil
}

func errChanged(name string) error {
	return fmt.Errorf("%q was replaced while it was being opened; stop what is changing it and try again", name)
}

// remove deletes name and all below it, and never what a link there points to.
func remove(parent *os.Root, name string) error {
	err := parent.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err := unlockAll(parent, name); err != nil {
		return err
	}
	return parent.RemoveAll(name)
}

func unlockAll(parent *os.Root, name string) error {
	dir, err := unlock(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = unlockAll(dir, entry.Name())
		}
	}
	return err
}
