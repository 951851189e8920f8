// Package child runs the processes of a local stack, and reserves their ports.
package child

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Process is a running or finished child.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// StartLogged is Start with the output appended to a file.
func StartLogged(cmd *exec.Cmd, logFile string, orphaned syscall.Signal) (*Process, error) {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	return Start(cmd, orphaned)
}

// Start runs cmd in its own process group, so that Ctrl-C reaches only the
// parent, which stops children in order. On Linux the child gets the signal
// orphaned if the parent dies first.
func Start(cmd *exec.Cmd, orphaned syscall.Signal) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	dieWithParent(cmd.SysProcAttr, orphaned)

	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel's "parent" is the thread that forked, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has not yet exited.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the exit, and returns nil if its status was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends a signal. A process that has exited ignores it.
func (p *Process) Signal(sig syscall.Signal) error {
	if err := p.cmd.Process.Signal(sig); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// Stop sends sig, wakes the process if it is paused, and kills it if it
// outlasts patience. It returns what Wait does.
func (p *Process) Stop(sig syscall.Signal, patience time.Duration) error {
	if err := errors.Join(p.Signal(sig), p.Signal(syscall.SIGCONT)); err != nil {
		return err
	}
	select {
	case <-p.done:
		return p.err
	case <-time.After(patience):
		return errors.Join(fmt.Errorf("still running after %s", patience), p.Signal(syscall.SIGKILL), p.Wait())
	}
}

// Environ returns this process's environment less the settings of Lumen and
// PostgreSQL: the parent's database URL, for one, is a superuser's.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "LUMEN_") || strings.HasPrefix(entry, "PG")
	})
}

// Tail returns the last whole lines of a log, for an error message.
func Tail(logFile string) string {
	const most = 4096
	f, err := os.Open(logFile)
	if err != nil {
		return err.Error()
	}
	defer f.Close()
	_, tooShort := f.Seek(-most, io.SeekEnd)
	text, _ := io.ReadAll(f)
	if tooShort == nil {
		text = text[bytes.IndexByte(text, '\n')+1:]
	}
	return string(bytes.TrimSpace(text))
}
