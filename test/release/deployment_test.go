//go:build release

package release

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// programs is a folder with one commit's programs.
type programs string

var services = []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.GitHub}

// deployment is set up as the last release documents it. Both commits' programs
// get the same flags and files, so a setting that stops working is found too.
// The embedded stack runs nothing: it gives the database, certificates and ports.
type deployment struct {
	*harness.Stack
	released, current programs
	github            *githubsim.Server

	flags     map[harness.Service][]string
	admin     map[harness.Service]string
	processes map[harness.Service]*child.Process
}

func newDeployment(t *testing.T, upstreams ...*harness.Upstream) *deployment {
	d := &deployment{
		Stack:    harness.Start(t, harness.Options{Services: []harness.Service{}}),
		released: programs(filepath.Join(harness.Root(), "bin", "release")),
		current:  programs(harness.Build(t, "lumen", "lumen-catalog", "lumen-policy", "lumen-egress", "lumen-github")),
		admin:    map[harness.Service]string{}, processes: map[harness.Service]*child.Process{},
	}
	if _, err := os.Stat(string(d.released)); err != nil {
		t.Fatalf("%v; `make test-release` builds the last release", err)
	}
	var err error
	d.github, err = githubsim.Start(githubsim.Options{})
	check(t, err)
	t.Cleanup(d.github.Close)
	d.github.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 1, Title: "An issue"})

	catalog, policy := d.Peer(harness.Catalog).Address, d.Peer(harness.Policy).Address
	d.flags = map[harness.Service][]string{
		harness.Catalog: {"--database-url", d.Database.URL(postgres.Catalog)},
		harness.Policy: {
			"--database-url", d.Database.URL(postgres.Policy), "--catalog", catalog, "--github-host", githubsim.Host,
			"--capability-ttl", "1h", "--sweep-interval", "100ms",
		},
		harness.Egress: {"--policy", policy, "--call-timeout", "30m", "--dev-route-ca", d.write(t, "web-ca.pem", string(harness.WebCA().CertPEM()))},
		harness.GitHub: {
			"--policy", policy, "--base-url", d.github.URL(), "--write-interval", "0",
			"--ca-file", d.write(t, "github-ca.pem", string(d.github.CA())),
			"--credential-file", d.write(t, "github-credential", string(d.github.AppCredential())),
			"--allowlist-file", d.write(t, "repositories.yaml", "repositories: [{name: "+harness.Repository+", workspaces: [alpha]}]"),
		},
	}
	for _, u := range upstreams {
		d.flags[harness.Egress] = append(d.flags[harness.Egress], "--dev-route", u.Host+"="+u.Address, "--openapi-allowed-hosts", u.Host)
	}
	accessFile := d.writeAccess(t)
	for _, service := range services {
		port, err := child.ReservePort(0)
		check(t, err)
		t.Cleanup(port.Release)
		d.admin[service] = port.Address()
		files := d.AsService(service).Files
		d.flags[service] = append(d.flags[service], "--listen", d.Peer(service).Address, "--admin-listen", port.Address(),
			"--cert", files.Cert, "--key", files.Key, "--bundle", files.Bundle, "--access-file", accessFile)
	}
	d.addContexts(t)
	t.Cleanup(func() {
		for service := range d.processes {
			d.kill(t, service)
			if t.Failed() {
				t.Logf("the log of %s ends:\n%s", service, child.Tail(d.log(service)))
			}
		}
	})
	return d
}

func (d *deployment) writeAccess(t *testing.T) string {
	var text strings.Builder
	text.WriteString("identities:\n")
	entry := func(id, role, workspaces string) {
		fmt.Fprintf(&text, "  - {id: %q, role: %s%s}\n", id, role, workspaces)
	}
	for _, service := range services {
		entry(service.ID(), string(service), "")
	}
	entry(d.Operator().ID, "operator", "")
	entry(d.Auditor().ID, "auditor", `, workspaces: ["*"]`)
	for _, workspace := range d.Workspaces {
		entry(d.Reviewer(workspace).ID, "reviewer", ", workspaces: ["+workspace+"]")
		entry(d.Worker(workspace).ID, "worker", ", workspaces: ["+workspace+"]")
	}
	return d.write(t, "released-access.yaml", text.String())
}

// addContexts has the released CLI write the contexts file that both CLIs use.
func (d *deployment) addContexts(t *testing.T) {
	for name, c := range map[string]*harness.Client{
		"operator": d.Operator(), "auditor": d.Auditor(), "reviewer": d.Reviewer("alpha"), "worker": d.Worker("alpha"), "beta": d.Reviewer("beta"),
	} {
		args := []string{"context", "set", name, "--cert", c.Files.Cert, "--key", c.Files.Key, "--bundle", c.Files.Bundle}
		if c.Workspace != "" {
			args = append(args, "-w", c.Workspace)
		}
		for _, service := range services {
			args = append(args, "--"+string(service), d.Peer(service).Address)
		}
		d.cli(t, d.released, "", args...)
	}
}

func (d *deployment) write(t *testing.T, name, text string) string {
	path := filepath.Join(d.Dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (d *deployment) log(service harness.Service) string {
	return filepath.Join(d.Dir, string(service)+".log")
}

func (d *deployment) command(t *testing.T, from programs, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(string(from), name), args...)
	cmd.Dir, cmd.Env = d.Dir, append(child.Environ(), "LUMEN_CONFIG="+filepath.Join(d.Dir, "released-contexts.yaml"))
	return cmd
}

// run runs a program that must succeed, and returns its output.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out := harness.Run(t, cmd)
	if out.Code != 0 {
		t.Fatalf("%s exited with %d:\n%s%s", cmd, out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

func (d *deployment) cli(t *testing.T, from programs, context string, args ...string) string {
	t.Helper()
	cmd := d.command(t, from, "lumen", args...)
	cmd.Env = append(cmd.Env, "LUMEN_CONTEXT="+context)
	return run(t, cmd)
}

func (d *deployment) migrate(t *testing.T, from programs) {
	for _, service := range []harness.Service{harness.Catalog, harness.Policy} {
		run(t, d.command(t, from, service.Binary(), "migrate", "--database-url", d.Database.URL(postgres.Owner)))
	}
}

// start runs one commit's replica of each service, in place of any that runs.
func (d *deployment) start(t *testing.T, from programs, replaced ...harness.Service) {
	t.Helper()
	for _, service := range replaced {
		if p := d.processes[service]; p != nil && p.Running() {
			check(t, p.Stop(syscall.SIGTERM, time.Minute))
		}
		cmd := exec.Command(filepath.Join(string(from), service.Binary()), d.flags[service]...)
		cmd.Env = child.Environ()
		p, err := child.StartLogged(cmd, d.log(service), syscall.SIGKILL)
		check(t, err)
		d.processes[service] = p
		d.awaitReady(t, service)
	}
	for service, p := range d.processes {
		if p.Running() {
			d.awaitReady(t, service)
		}
	}
	d.WaitReady(t)
}

func (d *deployment) awaitReady(t *testing.T, service harness.Service) {
	t.Helper()
	harness.Eventually(t, string(service)+" to be ready", func() bool {
		if !d.processes[service].Running() {
			t.Fatalf("%s has exited", service)
		}
		response, err := http.Get("http://" + d.admin[service] + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func (d *deployment) kill(t *testing.T, service harness.Service) {
	check(t, d.processes[service].Signal(syscall.SIGKILL))
	<-d.processes[service].Done()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
