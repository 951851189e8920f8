//go:build drill

package drill

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	workspaceCount = 30
	host           = "mcp.example.com"
	callers        = 8
	callsPerCaller = 5000
)

func TestMain(m *testing.M) { harness.Main(m) }

type drill struct {
	*harness.Stack
	server   *harness.MCPServer
	reviewer *harness.Client
	tools    []string
	dir      string
}

func TestDrill(t *testing.T) {
	var workspaces []string
	for i := range workspaceCount {
		workspaces = append(workspaces, fmt.Sprintf("team-%02d", i+1))
	}
	d := &drill{dir: t.TempDir()}
	var tools []harness.MCPTool
	for _, name := range []string{"search", "read", "create", "update", "archive"} {
		tools, d.tools = append(tools, harness.MCPTool{Name: name}), append(d.tools, "notes/main/"+name)
	}
	d.server = harness.NewMCPServer(t, host, tools...)
	d.Stack = harness.Start(t, harness.Options{
		Workspaces: workspaces, Upstreams: []*harness.Upstream{d.server.Upstream},
		Replicas: map[harness.Service]int{harness.Policy: 2, harness.Egress: 2},
	})
	d.reviewer = d.NewIdentity(t, "people/fleet-reviewer", access.Reviewer, workspaces...)

	var v1, v2 string
	for _, step := range []struct {
		name string
		play func(*testing.T)
	}{
		{"install", func(t *testing.T) {
			v1, v2 = d.importVersion(t, "1.0.0", "Search first.\n"), d.importVersion(t, "2.0.0", "Search first.\nCite each note.\n")
			d.plan(t, v1)
			wantCount(t, d.apply(t, 0), ` applied$`, workspaceCount)
			d.wantFleet(t, map[string]int{v1: workspaceCount})
		}},
		{"upgrade, with one workspace changed in between", func(t *testing.T) { d.upgrade(t, v1, v2) }},
		{"roll back", func(t *testing.T) {
			wantCount(t, d.plan(t, v1), `^  - Cite each note\.$`, 1)
			wantCount(t, d.apply(t, 0), ` applied$`, workspaceCount)
			d.wantFleet(t, map[string]int{v1: workspaceCount})
			wantCount(t, d.plan(t, v1), `^No change in 30 workspaces`, 1)
		}},
		{"suspend a host under load", d.suspendUnderLoad},
		{"explain a call as an auditor", d.explain},
	} {
		if !t.Run(step.name, step.play) {
			return
		}
	}
}

// run shows a command and the start of its answer, and checks its exit code.
func (d *drill) run(t *testing.T, who *harness.Client, code int, args ...string) string {
	t.Helper()
	cmd := who.Command(t, args...)
	cmd.Dir = d.dir
	out := harness.Run(t, cmd)
	lines := slices.Collect(strings.Lines(out.Stdout + out.Stderr))
	if len(lines) > 45 {
		lines = append(lines[:12], fmt.Sprintf("(%d more lines)\n", len(lines)-12))
	}
	fmt.Printf("\n%s$ %s\n%s", who.Context(t), "lumen "+strings.Join(args, " "), strings.Join(lines, ""))
	if out.Code != code {
		t.Fatalf("exit code %d, want %d: %s", out.Code, code, out.Stderr)
	}
	return out.Stdout + out.Stderr
}

func wantCount(t *testing.T, text, pattern string, want int) {
	t.Helper()
	if got := len(regexp.MustCompile("(?m)"+pattern).FindAllString(text, -1)); got != want {
		t.Fatalf("%s matches %d times, want %d", pattern, got, want)
	}
}

func (d *drill) importVersion(t *testing.T, version, guide string) string {
	p := d.server.Plugin("notes")
	p.Version, p.Skills = version, map[string]string{"guide": guide}
	out := d.run(t, d.Operator(), 0, p.ImportArgs(t)...)
	return regexp.MustCompile(`catalog show (sha256:\w+)`).FindStringSubmatch(out)[1]
}

func (d *drill) plan(t *testing.T, version string) string {
	t.Helper()
	text := fmt.Sprintf("schema_version: 1\ninstalls:\n- extension: notes\n  version: %s\n  workspaces: [%s]\n  tools:\n", version, strings.Join(d.Workspaces, ", "))
	for _, id := range d.tools {
		text += fmt.Sprintf("  - id: %s\n    host: %s\n    approve_external_side_effects: true\n", id, host)
		if id == d.tools[0] {
			text += "    standing_approvals: [{max_calls: 10000, ttl: 1d}]\n"
		}
	}
	if err := os.WriteFile(filepath.Join(d.dir, "fleet.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return d.run(t, d.reviewer, 0, "plan", "fleet.yaml")
}

func (d *drill) apply(t *testing.T, code int) string {
	t.Helper()
	return d.run(t, d.reviewer, code, "apply", "fleet.plan.json")
}

// wantFleet checks how many workspaces have each version with every tool enabled.
func (d *drill) wantFleet(t *testing.T, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for _, workspace := range d.Workspaces {
		in := d.Installation(t, workspace, "notes")
		if !slices.ContainsFunc(in.GetTools(), func(t *policyv1.InstalledTool) bool { return !t.GetEnabled() }) {
			got[in.GetVersionDigest()]++
		}
	}
	if !maps.Equal(got, want) {
		t.Fatalf("the fleet is %v, want %v", got, want)
	}
}

func (d *drill) upgrade(t *testing.T, v1, v2 string) {
	out := d.plan(t, v2)
	wantCount(t, out, `^Capability diff`, 1)
	wantCount(t, out, `^  \+ Cite each note\.$`, 1)
	d.run(t, d.Reviewer("team-07"), 0, "tool", "disable", d.tools[4], "--reason", "in doubt")

	stop := d.watchManifests(t, "team-20")
	out = d.apply(t, 5)
	stop()
	wantCount(t, out, ` applied$`, workspaceCount-1)
	wantCount(t, out, `^team-07 +refused \[STALE_PLAN\]`, 1)
	d.wantFleet(t, map[string]int{v2: workspaceCount - 1})
	if got := d.Installation(t, "team-07", "notes").GetVersionDigest(); got != v1 {
		t.Fatalf("the refused workspace moved to %s", got)
	}
	wantCount(t, d.apply(t, 5), ` already-applied$`, workspaceCount-1)
	wantCount(t, d.run(t, d.Auditor(), 0, "installation", "list", "--version-digest", v1), `^team-`, 1)

	wantCount(t, d.plan(t, v2), `^Steps in 1 workspace: team-07$`, 1)
	wantCount(t, d.apply(t, 0), `^team-07 +applied$`, 1)
	d.wantFleet(t, map[string]int{v2: workspaceCount})
}

// watchManifests composes attempts until it is stopped, then checks that they
// straddled the upgrade and that each had every tool.
func (d *drill) watchManifests(t *testing.T, workspace string) (stop func()) {
	client := d.Worker(workspace).Attempts
	manifests := map[string]int{}
	compose := func() {
		reply, err := client.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: workspace})
		if err != nil {
			t.Errorf("compose during the upgrade: %v", err)
		}
		manifests[reply.GetAttempt().GetManifestDigest()]++
	}
	compose()
	var done atomic.Bool
	var group sync.WaitGroup
	group.Go(func() {
		for i := 0; i < 5000 && !done.Load(); i++ {
			compose()
		}
	})
	return func() {
		done.Store(true)
		group.Wait()
		compose()
		if len(manifests) != 2 {
			t.Fatalf("attempts got %d manifests, want only the whole old one and the whole new one: %v", len(manifests), manifests)
		}
		fmt.Printf("\nAttempts composed during the upgrade got the old manifest or the new one, and nothing between: %v\n", slices.Collect(maps.Values(manifests)))
	}
}

func (d *drill) suspendUnderLoad(t *testing.T) {
	var group sync.WaitGroup
	var stopped atomic.Int32
	for _, workspace := range d.Workspaces[:callers] {
		attempt := d.Worker(workspace).StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: workspace, Budget: callsPerCaller})
		group.Go(func() {
			for i := range callsPerCaller {
				op, err := attempt.TryCall(t.Context(), d.tools[0], fmt.Sprintf(`{"n":%d}`, i), strconv.Itoa(i))
				if cmp.Or(fault.ReasonOf(err), op.GetReason()) == corev1.Reason_REASON_SUSPENDED && op.GetState() != corev1.OperationState_OPERATION_STATE_AMBIGUOUS {
					stopped.Add(1)
					return
				}
			}
		})
	}
	harness.Eventually(t, "calls are flowing", func() bool { return len(d.server.Calls()) >= 100 })
	d.run(t, d.Operator(), 0, "suspend", "host", host, "--reason", "drill")
	group.Wait()
	if stopped.Load() != callers {
		t.Fatalf("%d of %d callers were stopped by the suspension", stopped.Load(), callers)
	}
	dispatched := d.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "operation.dispatched"})
	suspension := d.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "switch.suspended"})[0]
	if last := dispatched[len(dispatched)-1]; last.GetId() > suspension.GetId() {
		t.Fatalf("event %d dispatched a call after the suspension, event %d", last.GetId(), suspension.GetId())
	}
	if received := len(d.server.Calls()); received > len(dispatched) {
		t.Fatalf("the host received %d calls, and only %d were begun", received, len(dispatched))
	}
	fmt.Printf("\n%d dispatches were begun before the suspension and none after; the host received %d calls.\n", len(dispatched), len(d.server.Calls()))
	wantCount(t, d.run(t, d.Auditor(), 0, "switches"), `^host +`+host, 1)
	d.run(t, d.Operator(), 0, "resume", "host", host, "--reason", "the drill is over")
}

func (d *drill) explain(t *testing.T) {
	attempt := d.Worker("team-01").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "team-01", OnBehalfOf: "customer-7", Task: "file a note"})
	op := attempt.CallApproved(t, d.tools[2], `{"title":"Drill"}`)
	pending := attempt.Call(t, d.tools[3], `{}`, "pending")
	auditor := d.Auditor()
	out := d.run(t, auditor, 0, "operation", "explain", op.GetId())
	for _, fact := range []string{
		`^Operation \S+ succeeded`, `Imported +by ` + d.Operator().ID, `Installed +by ` + d.reviewer.ID, `Enabled +by ` + d.reviewer.ID,
		`On behalf of +customer-7`, `Approved by +` + d.Reviewer("team-01").ID, `^  \|   "title": "Drill"`, `operation.dispatched`,
	} {
		wantCount(t, out, fact, 1)
	}

	d.plan(t, d.importVersion(t, "3.0.0", "Search twice.\n"))
	revision := func() int64 {
		return harness.Ask(t, d.reviewer.Workspaces.GetWorkspace, &policyv1.GetWorkspaceRequest{Workspace: "team-01"}).GetRevision()
	}
	before := revision()
	for _, args := range [][]string{
		{"approvals", "approve", pending.GetId(), "--arguments-digest", pending.GetArgumentsDigest()},
		{"approvals", "deny", pending.GetId(), "--reason", "no"},
		{"attempt", "cancel", attempt.ID},
		{"tool", "disable", d.tools[0], "-w", "team-01"},
		{"apply", "fleet.plan.json", "-w", "team-01"},
		{"suspend", "host", host, "--reason", "no"},
		{"revoke", op.GetVersionDigest(), "--reason", "no"},
	} {
		wantCount(t, d.run(t, auditor, 3, args...), `\[ROLE_DENIED\]`, 1)
	}
	harness.WantState(t, d.Operation(t, pending.GetId()), corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)
	if after := revision(); after != before {
		t.Fatalf("the auditor moved the workspace from revision %d to %d", before, after)
	}
}
