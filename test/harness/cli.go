package harness

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/platform/pki"
)

// Output is what a run of the CLI gave.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// ContextsFile returns the path of the stack's contexts file.
func (s *Stack) ContextsFile() string { return filepath.Join(s.Dir, "contexts.yaml") }

// Context adds the client to the contexts file, and returns its name there,
// such as "operator" or "reviewer-alpha".
func (c *Client) Context(t testing.TB) string {
	t.Helper()
	s := c.stack
	name := strings.ReplaceAll(strings.TrimPrefix(c.ID, ID("")), "/", "-")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contexts[name] != nil {
		return name
	}
	entry := map[string]any{"cert": c.Files.Cert, "key": c.Files.Key, "bundle": c.Files.Bundle, "workspace": c.Workspace}
	for _, service := range localstack.Services() {
		if !service.Optional() || len(s.Replicas(service)) > 0 {
			entry[string(service)] = map[string]string{"address": s.Peer(service).Address}
		}
	}
	if len(s.Replicas(Policy)) > 0 {
		entry["audit_key"] = s.AuditKey
	}
	s.contexts[name] = entry
	text, err := yaml.Dump(map[string]any{"contexts": s.contexts})
	check(t, err)
	check(t, pki.Replace(s.ContextsFile(), text, 0o600))
	return name
}

// Env returns the variables that make the CLI act as this client.
func (c *Client) Env(t testing.TB) []string {
	t.Helper()
	return []string{"LUMEN_CONFIG=" + c.stack.ContextsFile(), "LUMEN_CONTEXT=" + c.Context(t)}
}

// Command returns the CLI as this client, not yet started. It is killed when the test ends.
func (c *Client) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(Build(t, "lumen"), "lumen"), args...)
	cmd.Env = append(child.Environ(), c.Env(t)...)
	return cmd
}

// CLI runs the CLI as this client, whatever its exit code.
func (c *Client) CLI(t testing.TB, args ...string) Output {
	t.Helper()
	return Run(t, c.Command(t, args...))
}

// MustCLI runs the CLI, wants exit code 0, and returns its standard output.
func (c *Client) MustCLI(t testing.TB, args ...string) string {
	t.Helper()
	out := c.CLI(t, args...)
	if out.Code != 0 {
		t.Fatalf("lumen %q exited with %d:\n%s%s", args, out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Run runs any command to its end.
func Run(t testing.TB, cmd *exec.Cmd) Output {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
