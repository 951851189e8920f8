// Package stack tests lumen dev, lumen pki and the demo, as their users run them.
package stack

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// user has a home folder that nobody else can enter, and no context yet.
type user struct {
	t         *testing.T
	home, bin string
	env       []string
}

func newUser(t *testing.T, programs ...string) *user {
	u := &user{t: t, home: t.TempDir(), bin: harness.Build(t, append(programs, "lumen")...)}
	u.env = []string{"HOME=" + u.home, "XDG_CONFIG_HOME="}
	return u
}

func services() (programs []string) {
	for _, service := range localstack.Services() {
		programs = append(programs, service.Binary())
	}
	return programs
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(u.bin, "lumen"), args...)
	cmd.Dir, cmd.Env = u.home, append(child.Environ(), u.env...)
	return cmd
}

// want runs the CLI, and wants an exit code and some text on either stream.
func (u *user) want(code int, text string, args ...string) {
	u.t.Helper()
	out := harness.Run(u.t, u.command(args...))
	if out.Code != code || !strings.Contains(out.Stdout+out.Stderr, text) {
		u.t.Fatalf("lumen %q exited with %d; want %d and %q in:\n%s%s", args, out.Code, code, text, out.Stdout, out.Stderr)
	}
}
