package cli_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestWatchTakesADecisionOnlyAtTheEndOfLongArguments(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	t.Parallel()
	w := newWorld(t, false)
	w.Provide(t, "alpha", w.plugin("V1"))
	items := make([]string, 120)
	for i := range items {
		items[i] = fmt.Sprintf(`"item-%03d"`, i)
	}
	op := w.StartAttempt(t, "alpha").Call(t, "notes/main/echo", `{"list":[`+strings.Join(items, ",")+`]}`, "1")

	m := terminal{t, filepath.Join(t.TempDir(), "s")}
	watch := w.Reviewer("alpha").Command(t, "approvals", "watch")
	m.tmux(watch.Environ(), append([]string{"new-session", "-d", "-x", "100", "-y", "40"}, watch.Args...)...)
	t.Cleanup(func() { m.tmux(nil, "kill-server") })
	visible := func() string { return m.tmux(nil, "capture-pane", "-p") }
	m.await("more waiting")
	if screen := visible(); !strings.Contains(screen, "item-000") || !strings.Contains(screen, op.GetId()) {
		t.Fatalf("the call does not open at its start:\n%s", screen)
	}
	m.press("a", "Read to the end")
	m.tmux(nil, "send-keys", "Enter")

	var seen string
	for {
		screen := visible()
		if seen += screen; !strings.Contains(screen, "notes/main/echo") || !strings.Contains(screen, "1.3 kB") {
			t.Fatalf("the tool and the size are out of view:\n%s", screen)
		}
		if strings.Contains(screen, "[a] approve") {
			break
		}
		pages := strings.Count(m.screen(), " kB of arguments")
		m.tmux(nil, "send-keys", "Space")
		harness.Eventually(t, "the next page shows", func() bool {
			all := strings.TrimSpace(m.screen())
			return strings.Count(all, " kB of arguments") > pages && strings.HasSuffix(all, "waiting)")
		})
	}
	for _, item := range items {
		if !strings.Contains(seen, item) {
			t.Fatalf("%s was never on the screen", item)
		}
	}
	harness.WantState(t, w.Operation(t, op.GetId()), corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)
	m.press("a", "Approve "+op.GetId())
	m.tmux(nil, "send-keys", "Enter")
	m.await("Approved " + op.GetId())
}
