package stack

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

func TestTheDemo(t *testing.T) {
	t.Parallel()
	bin := harness.Build(t, append(services(), "lumen")...)
	demo := func(t *testing.T, bin string) harness.Output {
		cmd := exec.Command("go", "run", "./examples/demo", "-bin", bin)
		cmd.Dir = harness.Root()
		return harness.Run(t, cmd)
	}

	t.Run("passes", func(t *testing.T) {
		if out := demo(t, bin); out.Code != 0 || !strings.Contains(out.Stdout, "✓ the issue has exactly 1 comment") {
			t.Errorf("exit code %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
		}
	})
	t.Run("fails when an answer differs", func(t *testing.T) {
		altered := t.TempDir()
		script := "#!/bin/sh\n[ \"$1\" = import-agent-plugin ] && { echo nothing; exit; }\nexec '" + bin + "/lumen' \"$@\"\n"
		must(0, os.WriteFile(filepath.Join(altered, "lumen"), []byte(script), 0o700))
		if out := demo(t, altered); out.Code == 0 || !strings.Contains(out.Stderr, "the answer does not show") {
			t.Errorf("exit code %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
		}
	})
}
