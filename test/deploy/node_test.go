//go:build deploy

package deploy

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/test/harness"
)

// container is what the chart or the Compose file asks an engine to run.
type container struct {
	name    string
	command []string
	env     map[string]string
	// mounts maps a folder in the container to one here.
	mounts map[string]string
}

// node stands in for an engine. It runs a container's command as a plain
// process, with its paths moved to its mounts and its addresses to loopback.
// A path or a name that the container would not have fails the test.
type node struct {
	t   *testing.T
	bin string
	// ports maps CONTAINER:PORT, and each name for it, to a loopback address.
	ports map[string]string
}

func newNode(t *testing.T) *node {
	return &node{t, harness.Build(t, programs()...), map[string]string{}}
}

func reserve(t *testing.T) string {
	port := must(child.ReservePort(0))
	t.Cleanup(port.Release)
	return port.Address()
}

// open gives a container's port an address.
func (n *node) open(name string, port int) string {
	key := fmt.Sprintf("%s:%d", name, port)
	if n.ports[key] == "" {
		n.ports[key] = reserve(n.t)
	}
	return n.ports[key]
}

func (n *node) address(hostPort string) string {
	n.t.Helper()
	if strings.HasPrefix(hostPort, "127.0.0.1:") {
		return hostPort
	}
	if n.ports[hostPort] == "" {
		n.t.Fatalf("nothing is at %s; there are %v", hostPort, n.ports)
	}
	return n.ports[hostPort]
}

const gatewayURL, consoleURL = "https://mcp.example.org/mcp", "https://lumen.example.org"

var hostPort = regexp.MustCompile(`^[a-z0-9.-]*:[0-9]+$`)

func (n *node) translate(c container, value string) string {
	n.t.Helper()
	switch {
	case strings.HasPrefix(value, "/"):
		for inside, here := range c.mounts {
			if rest, ok := strings.CutPrefix(value+"/", inside+"/"); ok {
				return filepath.Join(here, rest)
			}
		}
		n.t.Fatalf("%s has no mount for %s", c.name, value)
	case value == gatewayURL || value == consoleURL:
		// These are only printed, never dialled.
	case strings.Contains(value, "://"):
		u := must(url.Parse(value))
		u.Host = n.address(u.Host)
		return u.String()
	case hostPort.MatchString(value):
		if value[0] == ':' {
			value = c.name + value
		}
		return n.address(value)
	}
	return value
}

func (n *node) command(c container) *exec.Cmd {
	n.t.Helper()
	cmd := exec.Command(filepath.Join(n.bin, strings.TrimPrefix(c.command[0], imageFolder)))
	for _, arg := range c.command[1:] {
		if flag, value, ok := strings.Cut(arg, "="); ok {
			arg = flag + "=" + n.translate(c, value)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	// The image has no /tmp.
	cmd.Env = []string{"TMPDIR=" + os.DevNull}
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+n.translate(c, value))
	}
	return cmd
}

// complete runs a container that must exit with 0.
func (n *node) complete(c container) {
	n.t.Helper()
	if out := harness.Run(n.t, n.command(c)); out.Code != 0 {
		n.t.Fatalf("%s exited with %d:\n%s", c.name, out.Code, out.Stderr)
	}
}

// background runs a server until the test ends, and shows its log after a failure.
func background(t *testing.T, cmd *exec.Cmd) {
	log := filepath.Join(t.TempDir(), "log")
	process := must(child.StartLogged(cmd, log, syscall.SIGKILL))
	t.Cleanup(func() {
		_ = process.Stop(syscall.SIGTERM, 5*time.Second)
		if t.Failed() {
			t.Logf("%s:\n%s", filepath.Base(cmd.Path), child.Tail(log))
		}
	})
}

// startPostgres ignores LUMEN_DATABASE_URL: a deployment sets passwords that span the server.
func startPostgres(t *testing.T) *postgres.Server {
	dir := must(os.MkdirTemp("", "lumen-test-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	server := must(postgres.Start(t.Context(), postgres.Config{Dir: dir, Disposable: true}))
	t.Cleanup(func() { _ = server.Stop() })
	return server
}
