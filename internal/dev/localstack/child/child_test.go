package child_test

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAPortThatIsReservedOrInUseIsNotHandedOut(t *testing.T) {
	first := must(child.ReservePort(0))
	defer first.Release()
	second := must(child.ReservePort(first.Number))
	if second.Number == first.Number {
		t.Fatal("a reserved port was handed out again")
	}
	listener := must(net.Listen("tcp", second.Address()))
	defer listener.Close()
	second.Release()
	third := must(child.ReservePort(second.Number))
	defer third.Release()
	if third.Number == second.Number {
		t.Error("a port in use was handed out")
	}
}

func TestStopKillsAChildThatIgnoresItsSignal(t *testing.T) {
	cmd := exec.Command("sh", "-c", "trap '' TERM; echo ready; exec sleep 60")
	out := must(cmd.StdoutPipe())
	p := must(child.Start(cmd, syscall.SIGKILL))
	bufio.NewScanner(out).Scan()
	if err := p.Stop(syscall.SIGTERM, 10*time.Millisecond); err == nil || !strings.Contains(err.Error(), "still running") || p.Running() {
		t.Errorf("got %v", err)
	}
}

func TestChildrenInheritNoSettingOfLumenOrPostgreSQL(t *testing.T) {
	for _, name := range []string{"LUMEN_DATABASE_URL", "LUMEN_CONFIG", "PGPASSWORD", "KEPT"} {
		t.Setenv(name, "canary")
	}
	got := slices.DeleteFunc(child.Environ(), func(entry string) bool { return !strings.HasSuffix(entry, "=canary") })
	if !slices.Equal(got, []string{"KEPT=canary"}) {
		t.Errorf("got %v", got)
	}
}

func TestTailGivesWholeLines(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	for _, lines := range []int{1, 1000} {
		must(0, os.WriteFile(log, []byte(strings.Repeat("a whole line\n", lines)+"the end\n"), 0o600))
		if got := child.Tail(log); !strings.HasPrefix(got, "a whole line\n") || !strings.HasSuffix(got, "the end") || len(got) > 4096 {
			t.Errorf("with %d lines: %q", lines, got)
		}
	}
}
