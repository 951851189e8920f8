package skilltree

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

type constError string

func (e constError) Error() string { return string(e) }

// ErrReserved refuses a write that would reach .lumen.
const ErrReserved = constError(".lumen holds the reviewed skills and is read-only; write somewhere else")

// MaxEditBytes bounds the file that Edit holds in memory.
const MaxEditBytes = 64 << 20

// Write creates or replaces a file of the sandbox dir, outside .lumen.
func Write(dir, name string, content []byte) error {
	return guarded(dir, name, func(w *walk) error { return w.replace(content) })
}

// Edit replaces a file of the sandbox dir, outside .lumen, with what change
// makes of its content.
func Edit(dir, name string, change func([]byte) ([]byte, error)) error {
	return guarded(dir, name, func(w *walk) error {
		content, err := w.read()
		if err == nil {
			content, err = change(content)
		}
		if err != nil {
			return err
		}
		return w.replace(content)
	})
}

func guarded(dir, name string, act func(*walk) error) error {
	w, err := newWalk(dir)
	if err != nil {
		return err
	}
	defer w.close()
	if err = w.resolve(name); err == nil {
		err = w.judgeFile()
	}
	if err == nil {
		err = act(w)
	}
	if err != nil {
		return fmt.Errorf("cannot write %q: %w", name, err)
	}
	return nil
}

// judgeFile refuses a device or pipe, and a hard link to a skill's file.
func (w *walk) judgeFile() error {
	if w.file == nil {
		return nil
	}
	if !w.file.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if !hasOtherNames(w.file) {
		return nil
	}
	err := fs.WalkDir(w.dirs[0].FS(), reservedName, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && os.SameFile(info, w.file) {
			return ErrReserved
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (w *walk) read() ([]byte, error) {
	if w.file == nil {
		return nil, fs.ErrNotExist
	}
	// Without O_NONBLOCK, a pipe swapped in since Lstat would block the runner.
	f, err := w.here().OpenFile(w.leaf, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !os.SameFile(w.file, opened) {
		return nil, errors.Join(errChanged(w.leaf), err)
	}
	content, err := io.ReadAll(io.LimitReader(f, MaxEditBytes+1))
	if len(content) > MaxEditBytes {
		return nil, fmt.Errorf("it is over %d MiB, too large to edit; write it whole", MaxEditBytes>>20)
	}
	return content, err
}

// replace renames a new file over the name. It never writes to an existing
// file, so a link made after the checks leads the bytes nowhere else, and a
// failure leaves the old content whole.
func (w *walk) replace(content []byte) error {
	for _, name := range w.missing {
		if err := w.here().Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		info, err := w.here().Lstat(name)
		if err == nil {
			err = w.descend(name, info)
		}
		if err != nil {
			return err
		}
	}
	mode := fs.FileMode(0o644)
	if w.file != nil {
		// A rename would ignore that the file is read-only.
		if mode = w.file.Mode().Perm(); mode&0o200 == 0 {
			return fs.ErrPermission
		}
	}
	dir, partial := w.here(), ".partial-"+rand.Text()
	err := create(dir, partial, content, mode)
	if err == nil {
		err = dir.Rename(partial, w.leaf)
	}
	if err != nil {
		_ = dir.Remove(partial) // It may never have been made.
	}
	return err
}
