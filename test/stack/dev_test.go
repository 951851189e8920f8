package stack

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/test/harness"
)

// dev is a running lumen dev.
type dev struct {
	*child.Process
	log      string
	Dir      string
	Database string
	Services []struct {
		Name, Address string
		PID           int
	}
	PostgresPID int    `json:"postgres_pid"`
	ConsoleURL  string `json:"console_url"`
	GatewayURL  string `json:"gateway_url"`
	AuditKey    string `json:"audit_key"`
}

// devArgs keeps a stack on this machine: a route stops egress from resolving
// names, and GitHub is a stand-in.
func (u *user) devArgs(args ...string) []string {
	sim := must(githubsim.Start(githubsim.Options{}))
	u.t.Cleanup(sim.Close)
	ca := filepath.Join(u.t.TempDir(), "ca.pem")
	must(0, os.WriteFile(ca, harness.WebCA().CertPEM(), 0o600))
	route := harness.NewMCPServer(u.t, "mcp.example.com")
	return append([]string{"dev", "--dev-route", route.Host + "=" + route.Address, "--dev-route-ca", ca, "--github-base-url", sim.URL()}, args...)
}

func (u *user) startDev(args ...string) *dev {
	u.t.Helper()
	d := &dev{log: filepath.Join(u.t.TempDir(), "stderr")}
	cmd := u.command(u.devArgs(append(args, "--json")...)...)
	stderr := must(os.Create(d.log))
	defer stderr.Close()
	cmd.Stderr = stderr
	stdout := must(cmd.StdoutPipe())
	d.Process = must(child.Start(cmd, syscall.SIGKILL))
	u.t.Cleanup(func() { _ = d.Stop(syscall.SIGINT, time.Minute) })
	if err := json.NewDecoder(stdout).Decode(d); err != nil {
		u.t.Fatalf("lumen dev did not start (%v):\n%s", err, child.Tail(d.log))
	}
	return d
}

// ctrlC signals the whole process group, as a terminal does.
func (d *dev) ctrlC(t *testing.T) {
	t.Helper()
	must(0, syscall.Kill(-d.PID(), syscall.SIGINT))
	if err := d.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, child.Tail(d.log))
	}
}

// living returns the parent of each process that has not exited.
func living() map[int]int {
	parents := map[int]int{}
	for line := range strings.Lines(string(must(exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()))) {
		if fields := strings.Fields(line); fields[2][0] != 'Z' {
			parents[must(strconv.Atoi(fields[0]))] = must(strconv.Atoi(fields[1]))
		}
	}
	return parents
}

// descendants returns the processes under lumen dev, PostgreSQL's own included.
func (d *dev) descendants(t *testing.T) []int {
	found := []int{d.PID()}
	parents := living()
	for i := 0; i < len(found); i++ {
		for pid, parent := range parents {
			if parent == found[i] {
				found = append(found, pid)
			}
		}
	}
	if !slices.Contains(found, d.PostgresPID) || len(found) < 8 {
		t.Fatalf("found only the processes %v", found)
	}
	return found
}

func survivors(pids []int) []int {
	alive := living()
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { _, ok := alive[pid]; return !ok })
}

func TestDevFromFirstStartToLast(t *testing.T) {
	t.Parallel()
	u := newUser(t, services()...)
	contexts := filepath.Join(u.home, "contexts.yaml")
	u.env = append(u.env, "LUMEN_CONFIG="+contexts)
	must(0, os.WriteFile(contexts, []byte("{current: reviewer, contexts: {reviewer: {cert: own.crt, key: own.key, bundle: own.pem}}}"), 0o600))
	first := u.startDev("--workspaces", "support,billing")

	t.Log("each role has a context, and the user's own is left as it was")
	for _, role := range []string{"operator", "reviewer", "worker", "auditor"} {
		u.want(0, "spiffe://dev.lumen.invalid/"+role, "--context", "dev-"+role, "whoami")
	}
	if text := string(must(os.ReadFile(contexts))); !strings.Contains(text, "current: reviewer\n") || !strings.Contains(text, "cert: own.crt\n") {
		t.Errorf("the contexts are now %s", text)
	}
	plugin := harness.Plugin{Name: "notes", Skills: map[string]string{"guide": "Be brief.\n"}}
	u.want(0, "notes", append(plugin.ImportArgs(t), "--context", "dev-operator")...)

	t.Log("the console, the gateway and the sealed log need no setting")
	u.want(0, first.ConsoleURL+"/", "--context", "dev-reviewer", "console", "open", "--json")
	u.want(0, first.GatewayURL, "--context", "dev-worker", "session", "open", "--json")
	harness.Eventually(t, "the log to verify", func() bool {
		return u.command("--context", "dev-auditor", "audit", "verify").Run() == nil
	})

	t.Log("doctor names a connection that is broken while the stack runs")
	must(0, os.WriteFile(filepath.Join(first.Dir, "connections.yaml"), []byte(`connections:
  - {name: billing, url: "https://api.example.com", workspaces: [support], auth: {bearer: {token_file: missing}}}`), 0o600))
	harness.Eventually(t, "doctor to name the connection", func() bool {
		out := harness.Run(t, u.command("--context", "dev-operator", "doctor"))
		return out.Code == 1 && regexp.MustCompile(`(?m)^fail +apis at .*billing`).MatchString(out.Stdout)
	})

	t.Log("a second one in the same folder is refused, and harms nothing")
	u.want(5, fmt.Sprintf("already running in %s, as process %d", first.Dir, first.PID()), u.devArgs()...)
	u.want(0, "notes", "--context", "dev-reviewer", "catalog", "list")

	t.Log("Ctrl-C leaves no process behind")
	processes := first.descendants(t)
	first.ctrlC(t)
	if left := survivors(processes); len(left) > 0 {
		t.Fatalf("still running: %v", left)
	}

	t.Log("a second start finds the data")
	second := u.startDev("--workspaces", "support")
	if second.AuditKey != first.AuditKey {
		t.Errorf("the audit key was %s, and is %s", first.AuditKey, second.AuditKey)
	}
	u.want(0, "notes", "--context", "dev-reviewer", "catalog", "list")

	if runtime.GOOS == "linux" {
		t.Log("kill -9 leaves no process behind either, and loses nothing")
		processes = second.descendants(t)
		must(0, second.Signal(syscall.SIGKILL))
		harness.Eventually(t, "the orphans to exit", func() bool { return len(survivors(processes)) == 0 })
		second = u.startDev()
		u.want(0, "notes", "--context", "dev-reviewer", "catalog", "list")
	}

	t.Log("a service that dies takes the rest down, and is named")
	processes = second.descendants(t)
	must(0, syscall.Kill(second.Services[1].PID, syscall.SIGKILL))
	if err := second.Wait(); err == nil || !strings.Contains(child.Tail(second.log), "policy-0 stopped") || len(survivors(processes)) > 0 {
		t.Errorf("%v, with %v still running:\n%s", err, survivors(processes), child.Tail(second.log))
	}
}

func TestDevUsesTheServerOfTheDatabaseURL(t *testing.T) {
	t.Parallel()
	u := newUser(t, services()...)
	server := harness.Postgres(t)
	u.env = append(u.env, postgres.URLVariable+"="+server.URL())
	d := u.startDev()
	db := must(server.Database(t.Context(), postgres.Secret(must(os.ReadFile(filepath.Join(d.Dir, "database-secret"))))))
	defer func() { must(0, db.Drop(t.Context())) }()
	defer d.ctrlC(t)

	u.want(0, "operator", "whoami")
	if _, err := os.Stat(filepath.Join(d.Dir, "postgres")); err == nil || d.PostgresPID != 0 || d.Database != db.Name {
		t.Errorf("it started a server of its own: %+v", d)
	}
	if runtime.GOOS != "linux" {
		return
	}
	for _, service := range d.Services {
		environment := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", service.PID))))
		own := map[string]string{"catalog": db.URL(postgres.Catalog), "policy": db.URL(postgres.Policy)}[service.Name]
		if _, got, _ := strings.Cut(environment, postgres.URLVariable+"="); strings.TrimSuffix(got, "\x00") != own {
			t.Errorf("%s was given the database URL %q", service.Name, got)
		}
	}
}

func TestDevSaysWhyAServiceDidNotStart(t *testing.T) {
	t.Parallel()
	u := newUser(t, services()...)
	u.want(1, "unknown flag: --no-such-flag", u.devArgs("--service-flag", "egress:--no-such-flag")...)
	if _, err := os.Stat(filepath.Join(u.home, ".lumen-dev/postgres/server/data/postmaster.pid")); err == nil {
		t.Error("PostgreSQL was not shut down")
	}
}

func TestDevRefusesBadSettingsBeforeItWritesAnything(t *testing.T) {
	t.Parallel()
	u := newUser(t, services()...)
	must(0, os.WriteFile(filepath.Join(u.home, "access.yaml"), []byte("mine"), 0o600))
	for text, args := range map[string][]string{
		"holds other files":        {"--dir", "."},
		"is not a workspace name":  {"--workspaces", "Support"},
		"--allow-host":             {"--allow-host", "https://api.example.com/v1"},
		"must be an https URL":     {"--github-base-url", "127.0.0.1"},
		"missing.yaml":             {"--github-allowlist-file", "missing.yaml"},
		"missing-connections.yaml": {"--connections-file", "missing-connections.yaml"},
		"policy:--retention=24h":   {"--service-flag", "--retention=1h"},
	} {
		u.want(2, text, u.devArgs(args...)...)
	}

	alone := t.TempDir()
	must(0, os.WriteFile(filepath.Join(alone, "lumen"), must(os.ReadFile(filepath.Join(u.bin, "lumen"))), 0o700))
	u.bin, u.env = alone, append(u.env, "PATH=")
	u.want(1, "lumen-catalog is neither in", u.devArgs()...)

	if entries := must(os.ReadDir(u.home)); len(entries) != 1 {
		t.Errorf("the home folder now holds %v", entries)
	}
}
