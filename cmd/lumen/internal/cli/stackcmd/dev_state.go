package stackcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
)

// lockFile also marks a folder as one that lumen dev may write in.
const lockFile = "dev.lock"

// lockState claims a state folder until the returned file is closed, or this
// process dies.
func lockState(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == lockFile }) {
		return nil, app.Usagef("%s holds other files; give --dir a new or empty folder", dir)
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := claim(lock, dir); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

func claim(lock *os.File, dir string) error {
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		pid, _ := io.ReadAll(io.LimitReader(lock, 20))
		return app.Exit(app.ExitRefused, fmt.Errorf("lumen dev is already running in %s, as process %s; stop that one, or pass another --dir", dir, pid))
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	if err := lock.Truncate(0); err != nil {
		return err
	}
	if _, err := lock.WriteString(strconv.Itoa(os.Getpid())); err != nil {
		return err
	}
	// The folder holds keys, and may be inside a repository.
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}
