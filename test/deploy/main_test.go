//go:build deploy

// Package deploy checks the chart, the Compose file, the alert rules and both
// ways to install, with no container engine. `make check-deploy` runs it.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var services = []string{"catalog", "policy", "egress", "github", "apis", "gateway", "console"}

func programs() []string {
	all := []string{"lumen"}
	for _, service := range services {
		all = append(all, "lumen-"+service)
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inRepository(path string) string { return filepath.Join(harness.Root(), path) }

func write(path, text string) string {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(path string) string { return string(must(os.ReadFile(path))) }

// shell runs programs in a folder of its own, where they find none of the
// user's clusters, container engines or contexts.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T) *shell {
	dir := t.TempDir()
	return &shell{t, dir, append(child.Environ(),
		"KUBECONFIG="+filepath.Join(dir, "kubeconfig"), "KUBECACHEDIR="+filepath.Join(dir, "kube-cache"),
		"DOCKER_HOST=unix://"+filepath.Join(dir, "no-engine"), "LUMEN_CONFIG="+filepath.Join(dir, "contexts.yaml"))}
}

func (s *shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s *shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *shell) try(program string, args ...string) harness.Output {
	s.t.Helper()
	return harness.Run(s.t, s.command(program, args...))
}

// run wants exit code 0, and returns standard output.
func (s *shell) run(program string, args ...string) string {
	s.t.Helper()
	out := s.try(program, args...)
	if out.Code != 0 {
		s.t.Fatalf("%s %q exited with %d:\n%s%s", program, args, out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// refuses wants a failure that says text.
func (s *shell) refuses(text, program string, args ...string) {
	s.t.Helper()
	if out := s.try(program, args...); out.Code == 0 || !strings.Contains(out.Stdout+out.Stderr, text) {
		s.t.Errorf("%s %q exited with %d; want a failure with %q:\n%.2000s%s", program, args, out.Code, text, out.Stdout, out.Stderr)
	}
}

// copyRepository copies the files under paths, as they are now, that git would take.
func (s *shell) copyRepository(paths ...string) {
	list := s.run("git", append([]string{"-C", harness.Root(), "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, paths...)...)
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		if info, err := os.Stat(inRepository(name)); err == nil {
			must(0, os.Chmod(write(s.path(name), read(inRepository(name))), info.Mode()))
		}
	}
}
