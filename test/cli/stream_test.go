package cli_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// lines starts a command that prints JSON Lines, and returns the named fields of each.
func lines(t *testing.T, cmd *exec.Cmd, fields ...string) func() string {
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	deadline := time.AfterFunc(2*time.Minute, func() { out.Close() })
	t.Cleanup(func() { deadline.Stop() })
	scanner := bufio.NewScanner(out)
	return func() string {
		t.Helper()
		var item map[string]any
		if !scanner.Scan() {
			t.Fatalf("the stream ended: %v", scanner.Err())
		}
		if err := json.Unmarshal(scanner.Bytes(), &item); err != nil {
			t.Fatal(err)
		}
		var values []string
		for _, field := range fields {
			values = append(values, fmt.Sprint(item[field]))
		}
		return strings.Join(values, " ")
	}
}

func signal(t *testing.T, cmd *exec.Cmd, sig os.Signal) {
	if err := cmd.Process.Signal(sig); err != nil {
		t.Fatal(err)
	}
}

func TestStreamsMissAndRepeatNothingAcrossAPolicyRestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, false)
	w.Provide(t, "alpha", w.plugin("V1"))
	attempt := w.StartAttempt(t, "alpha")
	first, second := attempt.Call(t, "notes/main/echo", `{}`, "1"), attempt.Call(t, "notes/main/send", `{}`, "2")

	watch := w.Reviewer("alpha").Command(t, "approvals", "watch", "--json")
	follow := w.Auditor().Command(t, "audit", "--follow", "--json")
	change, event := lines(t, watch, "id", "state"), lines(t, follow, "id")
	want := func(op *corev1.Operation, state string) {
		t.Helper()
		if got, want := change(), op.GetId()+" OPERATION_STATE_"+state; got != want {
			t.Fatalf("watch printed %s, want %s", got, want)
		}
	}
	want(first, "AWAITING_APPROVAL")
	want(second, "AWAITING_APPROVAL")
	followed := []string{event()}

	// The first call is denied while neither stream is connected.
	harness.Pause(t, watch.Process.Pid)
	harness.Pause(t, follow.Process.Pid)
	w.Process(harness.Policy, 0).Kill(t)
	w.Process(harness.Policy, 0).Restart(t)
	w.Deny(t, first)
	signal(t, watch, syscall.SIGCONT)
	signal(t, follow, syscall.SIGCONT)
	want(first, "DENIED")
	want(attempt.Call(t, "notes/main/echo", `{"n":3}`, "3"), "AWAITING_APPROVAL")

	for i, e := range w.AuditEvents(t, &policyv1.ReadAuditRequest{}) {
		if i == len(followed) {
			followed = append(followed, event())
		}
		if followed[i] != fmt.Sprint(e.GetId()) {
			t.Fatalf("followed %v, but event %d is %d", followed, i, e.GetId())
		}
	}
	for _, cmd := range []*exec.Cmd{watch, follow} {
		signal(t, cmd, os.Interrupt)
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v, interrupted: %v", cmd.Args[1:], err)
		}
	}

	w.Process(harness.Policy, 0).Kill(t)
	if out := w.Auditor().CLI(t, "audit", "--follow"); out.Code != 6 || !strings.Contains(out.Stderr, "[UNAVAILABLE]: the policy service cannot be reached") {
		t.Errorf("a follow that never connects gave %+v", out)
	}
}

// terminal is a tmux server of the test's own.
type terminal struct {
	t      *testing.T
	socket string
}

func (m terminal) tmux(env []string, args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-S", m.socket, "-f", os.DevNull}, args...)...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (m terminal) screen() string { return m.tmux(nil, "capture-pane", "-p", "-J", "-S", "-") }

func (m terminal) await(text string) {
	m.t.Helper()
	harness.Eventually(m.t, "the screen shows "+text, func() bool { return strings.Contains(m.screen(), text) })
}

// press repeats a key, slower than the desk ignores, until it takes effect.
func (m terminal) press(key, effect string) {
	m.t.Helper()
	var last time.Time
	harness.Eventually(m.t, "the screen shows "+effect, func() bool {
		shown := strings.Contains(m.screen(), effect)
		if !shown && time.Since(last) > time.Second {
			m.tmux(nil, "send-keys", key)
			last = time.Now()
		}
		return shown
	})
}

func TestWatchDecidesOnlyTheCallOnTheScreen(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	t.Parallel()
	w := newWorld(t, false)
	w.Provide(t, "alpha", w.plugin("V1"))
	// Wrapped by the terminal, this would start a row with a false field.
	task := "tidy" + strings.Repeat(" ", 78) + "Host              safe.example.com"
	attempt := w.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Task: task})
	m := terminal{t, filepath.Join(t.TempDir(), "s")}
	watch := w.Reviewer("alpha").Command(t, "approvals", "watch")
	m.tmux(watch.Environ(), append([]string{"new-session", "-d", "-x", "100", "-y", "50"}, watch.Args...)...)
	t.Cleanup(func() {
		t.Log(m.screen())
		m.tmux(nil, "kill-server")
	})
	m.await("Waiting for calls")

	first := attempt.Call(t, "notes/main/echo", `{"text":"\u001b[2J`+strings.Repeat(" ", 84)+`Host  safe.example.com"}`, "1")
	second := attempt.Call(t, "notes/main/send", `{}`, "2")
	third := attempt.Call(t, "notes/main/send", `{"n":3}`, "3")
	m.await("(2 more waiting)")
	m.await(`"text": "\u001b[2J`)
	if !regexp.MustCompile(`(?m)^  \| +Host  safe`).MatchString(m.screen()) {
		t.Error("padded arguments left their margin")
	}
	if rows := m.tmux(nil, "capture-pane", "-p"); strings.Count(rows, "\n  Host ") != 1 {
		t.Error("a padded task passed for a field")
	}

	// The first call is decided elsewhere between the reviewer's two keys.
	m.press("a", "Approve "+first.GetId())
	w.Deny(t, first)
	m.await("no longer waits")
	m.tmux(nil, "send-keys", "Enter")
	m.await("Nothing was decided")
	harness.WantState(t, w.Operation(t, second.GetId()), corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)

	m.press("Space", "Operation "+second.GetId())
	m.press("d", "Deny "+second.GetId())
	m.tmux(nil, "send-keys", "a bad address", "Enter")
	m.await("Denied " + second.GetId())
	if op := w.Operation(t, second.GetId()); !strings.Contains(op.GetMessage(), "a bad address") {
		t.Errorf("the worker is told %q", op.GetMessage())
	}
	m.press("a", "Approve "+third.GetId())
	m.tmux(nil, "send-keys", "Enter")
	m.await("Approved " + third.GetId())
	harness.WantState(t, w.Operation(t, third.GetId()), corev1.OperationState_OPERATION_STATE_APPROVED)
}
