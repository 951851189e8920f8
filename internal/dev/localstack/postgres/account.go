package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"github.com/lumen/lumen/internal/dev/localstack/child"
)

// home is the server's folder, and the account that it runs under.
type home struct {
	dir     *os.File
	account *syscall.Credential // nil for our own
	// seen is the folder's path as the server is to name it.
	seen string
}

// openHome makes the folder. PostgreSQL refuses to run as root, so root hands
// the folder to an unprivileged account. That account may be unable to walk to
// it, as under /root, so it reaches it through an inherited descriptor.
func openHome(path string) (*home, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	h := &home{dir: dir, seen: path}
	if os.Geteuid() != 0 {
		return h, nil
	}
	if runtime.GOOS == "linux" {
		h.seen = "/proc/self/fd/3"
	}
	if h.account, err = unprivileged(); err == nil {
		err = dir.Chown(int(h.account.Uid), int(h.account.Gid))
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return h, nil
}

func unprivileged() (*syscall.Credential, error) {
	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL cannot run as root, and there is no postgres or nobody account: %w", err)
	}
	uid, badUID := strconv.Atoi(account.Uid)
	gid, badGID := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(badUID, badGID)
}

func (h *home) command(bin, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, program), args...)
	cmd.Dir = "/"
	cmd.Env = append(child.Environ(), "LC_ALL=C")
	cmd.ExtraFiles = []*os.File{h.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.account}
	return cmd
}

// writeSecret creates a file that only the server's account can read.
func (h *home) writeSecret(name, text string) error {
	root, err := os.OpenRoot(h.dir.Name())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.WriteFile(name, []byte(text), 0o600); err != nil || h.account == nil {
		return err
	}
	return root.Lchown(name, int(h.account.Uid), int(h.account.Gid))
}
