package harness

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack"
)

// Process is one replica. From the embedded one come Name, Address, AdminURL,
// WebURL and LogFile, which a restart keeps.
type Process struct {
	*localstack.Replica
	stack *Stack
}

// Process returns a service's replica, counted from 0.
func (s *Stack) Process(service Service, replica int) *Process { return s.Processes(service)[replica] }

// Processes returns the replicas of some services, or with none named, of all.
func (s *Stack) Processes(services ...Service) []*Process {
	var processes []*Process
	for _, replica := range s.Replicas(services...) {
		processes = append(processes, &Process{replica, s})
	}
	return processes
}

// PID returns the ID of the latest process.
func (p *Process) PID() int { return p.Process().PID() }

// Running reports whether it has not exited; a paused process has not.
func (p *Process) Running() bool { return p.Process().Running() }

// Signal sends a signal and does not wait. p.Process().Wait() waits for the exit.
func (p *Process) Signal(t testing.TB, sig syscall.Signal) {
	t.Helper()
	check(t, p.Process().Signal(sig))
}

// Stop sends SIGTERM, and waits for an exit with status 0.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	check(t, p.Replica.Stop())
}

// Kill is kill -9, and waits for the exit.
func (p *Process) Kill(t testing.TB) {
	t.Helper()
	p.Signal(t, syscall.SIGKILL)
	<-p.Process().Done()
}

// Pause stops the process until Resume.
func (p *Process) Pause(t testing.TB) { Pause(t, p.Process().PID()) }

// Pause sends SIGSTOP to a child process and waits for it to take hold. On a
// busy machine, some threads run on for long enough to finish a call.
func Pause(t testing.TB, pid int) {
	t.Helper()
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
	check(t, err)
	if status.Exited() || status.Signaled() {
		t.Fatalf("process %d ended before it could be paused", pid)
	}
}

// Resume sends SIGCONT.
func (p *Process) Resume(t testing.TB) { p.Signal(t, syscall.SIGCONT) }

// Start starts a process that has exited, with extra flags for this run, and
// waits until it is live. Stack.WaitReady waits for its callers to find it.
func (p *Process) Start(t testing.TB, flags ...string) {
	t.Helper()
	check(t, p.Replica.Start(flags...))
	check(t, p.WaitLive(t.Context()))
	p.stack.reconnect()
}

// Restart is Stop if it runs, Start, and Stack.WaitReady.
func (p *Process) Restart(t testing.TB, flags ...string) {
	t.Helper()
	p.Stop(t)
	p.Start(t, flags...)
	p.stack.WaitReady(t)
}

// Log returns all that its runs have written.
func (p *Process) Log() string { return string(must(os.ReadFile(p.LogFile))) }

// Admin returns the status and body of a path such as "/metrics" or "/readyz".
func (p *Process) Admin(t testing.TB, path string) (status int, body string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, p.AdminURL+path, nil))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

var crash = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)(.*\n){1,40}`)

// checkLog fails a test whose service crashed, though a retry or a replica hid it.
func (p *Process) checkLog(t testing.TB) {
	if trace := crash.FindString(p.Log()); trace != "" {
		t.Errorf("%s crashed:\n%s", p.Name, trace)
	}
}
