//go:build release

package release

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const succeeded = corev1.OperationState_OPERATION_STATE_SUCCEEDED

// The steps follow one another, as those of a rolling upgrade do.
func TestAnUpgradeKeepsWhatTheLastReleaseStoredAndItsProgramsWorking(t *testing.T) {
	server := harness.NewMCPServer(t, "mcp.example.com")
	api := harness.NewUpstream(t, "api.example.com", http.HandlerFunc(things))
	d := newDeployment(t, server.Upstream, api)
	d.migrate(t, d.released)
	d.start(t, d.released, services...)
	h := d.fill(t, server.Plugin("notes"), api)
	before := d.read(t, d.released, h)
	step := func(name string, do func(*testing.T)) {
		if !t.Run(name, do) {
			t.FailNow()
		}
	}

	d.migrate(t, d.current)
	step("running replicas read the new schema", func(t *testing.T) { wantKept(t, "", before, d.read(t, d.released, h)) })
	step("doctor warns that they would refuse a newer access file", func(t *testing.T) {
		out := harness.Run(t, d.command(t, d.current, "lumen", "doctor", "--context", "operator"))
		if out.Code != 0 || !strings.Contains(out.Stdout, "would refuse") {
			t.Errorf("doctor gave %+v", out)
		}
	})

	step("the new CLI refuses listings for which they ignore the end user", func(t *testing.T) {
		for _, command := range []string{"audit", "operation list", "attempt list"} {
			args := append(strings.Fields(command), "--on-behalf-of", "nobody", "--context", "auditor")
			if out := harness.Run(t, d.command(t, d.current, "lumen", args...)); out.Stdout != "" || !strings.Contains(out.Stderr, "too old") {
				t.Errorf("%s gave %+v", command, out)
			}
		}
	})

	d.start(t, d.current, services...)
	step("the released CLI finds everything whole", func(t *testing.T) { wantKept(t, "", before, d.read(t, d.released, h)) })
	step("the new CLI prints all that it did", func(t *testing.T) { wantKept(t, "", before, d.read(t, d.current, h)) })
	step("the same inputs have the same digests", func(t *testing.T) {
		for i, args := range h.imports {
			if got := d.importVersion(t, d.current, args); got != h.versions[i] {
				t.Errorf("%s gave %s, and now gives %s", args[0], h.versions[i], got)
			}
		}
		last := h.calls[corev1.OperationState_OPERATION_STATE_EXPIRED].GetAttemptId()
		if got, want := d.manifestOf(t, d.StartAttempt(t, "alpha").ID), d.manifestOf(t, last); got != want {
			t.Errorf("the manifest was %s, and is now %s", want, got)
		}
		lost := h.calls[corev1.OperationState_OPERATION_STATE_AMBIGUOUS]
		if again := h.attempt.Call(t, act, how("drop"), "twin"); again.GetTwinOperationId() != lost.GetId() {
			t.Errorf("the ambiguous call, made again, has the twin %q; want %s", again.GetTwinOperationId(), lost.GetId())
		}
	})
	step("open calls go on, and none is sent twice", func(t *testing.T) {
		d.Approve(t, h.calls[corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL])
		for _, op := range h.calls {
			if op.GetAttemptId() == h.attempt.ID && op.GetState() != corev1.OperationState_OPERATION_STATE_DISPATCHED {
				h.attempt.Call(t, op.GetToolId(), d.Operation(t, op.GetId()).GetArgumentsJson(), op.GetIdempotencyKey())
			}
		}
		for word, want := range map[string]int{"waiting": 1, "approved": 1, "drop": 2, "hang": 1, "denied": 0, "retired": 0} {
			if got := requests(api, word); got != want {
				t.Errorf("the API got %d requests for %q, want %d", got, word, want)
			}
		}
		if n := len(server.Calls()); n != 1 {
			t.Errorf("the MCP server got %d calls, want 1", n)
		}
	})
	step("the new CLI takes the files that the released one saved", func(t *testing.T) {
		d.cli(t, d.current, "worker", "call", echo, "--attempt", h.terminalAttempt, "--arguments", `{"text":"resumed"}`)
		d.cli(t, d.current, "beta", "apply", "fleet.plan.json")
		if !d.Installation(t, "beta", "notes").GetTools()[0].GetEnabled() {
			t.Error("the plan did not enable its tool")
		}
	})

	for _, mix := range []struct {
		name     string
		released []harness.Service
		current  []harness.Service
	}{
		{"new services", nil, nil},
		{"released adapters and catalog, with a new policy", []harness.Service{harness.Catalog, harness.Egress, harness.GitHub}, nil},
		{"released services on the new schema", []harness.Service{harness.Policy}, nil},
		{"a released policy, with the rest new", nil, []harness.Service{harness.Catalog, harness.Egress, harness.GitHub}},
	} {
		d.start(t, d.released, mix.released...)
		d.start(t, d.current, mix.current...)
		t.Run(mix.name, func(t *testing.T) { d.wantCallsToWork(t, api) })
	}

	step("all that either release wrote is sealed, found by its end user and erased", func(t *testing.T) {
		keyFile := filepath.Join(d.Dir, "release-audit.key")
		d.cli(t, d.current, "", "audit", "new-key", keyFile)
		key := strings.TrimSpace(d.cli(t, d.current, "", "audit", "public-key", keyFile))
		d.flags[harness.Policy] = append(d.flags[harness.Policy], "--audit-key-file", keyFile)
		d.start(t, d.current, harness.Policy)
		verify := func() string { return d.cli(t, d.current, "auditor", "audit", "verify", "--audit-key", key) }
		if got, want := verify(), fmt.Sprintf(" %d events", len(d.AuditEvents(t, &policyv1.ReadAuditRequest{}))); !strings.Contains(got, want) {
			t.Errorf("verify printed %s, want%s", got, want)
		}
		for _, a := range harness.Ask(t, d.Auditor().Attempts.ListAttempts, &policyv1.ListAttemptsRequest{}).GetAttempts() {
			for _, e := range d.AuditEvents(t, &policyv1.ReadAuditRequest{AttemptId: a.GetId()}) {
				if e.GetOnBehalfOf() != a.GetOnBehalfOf() {
					t.Errorf("%v is not for %q", e, a.GetOnBehalfOf())
				}
			}
		}
		story := harness.Ask(t, d.Auditor().Audit.ExplainOperation, &policyv1.ExplainOperationRequest{OperationId: h.calls[succeeded].GetId()})
		if len(story.GetInclusions()) == 0 || len(story.GetInclusions()[0].GetEvent().GetSalt()) == 0 {
			t.Errorf("an event of the release has no proof, or no salt: %v", story.GetInclusions())
		}
		h.attempt.Cancel(t)
		d.cli(t, d.current, "operator", "erase", "--on-behalf-of", "ada@example.org", "--reason", "asked", "--yes")
		if op := d.Operation(t, h.calls[succeeded].GetId()); op.GetArgumentsJson() != "" || !strings.Contains(verify(), "Erased") {
			t.Errorf("the erased call is %v", op)
		}
	})
}

func TestTheReleasesCallsGoOnWhileTheSchemaIsMigrated(t *testing.T) {
	server := harness.NewMCPServer(t, "mcp.example.com")
	d := newDeployment(t, server.Upstream)
	d.migrate(t, d.released)
	d.start(t, d.released, services...)
	var calling sync.WaitGroup
	var migrated atomic.Bool
	var calls atomic.Int64
	defer calling.Wait()
	defer migrated.Store(true)
	for _, workspace := range d.Workspaces {
		d.Provide(t, workspace, server.Plugin("notes"))
		d.GrantStanding(t, workspace, echo, 10_000)
		calling.Go(func() {
			attempts := d.Worker(workspace).Attempts
			for n := 0; n < 10_000 && !migrated.Load() && !t.Failed(); n++ {
				composed, err := attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: workspace})
				id := composed.GetAttempt().GetId()
				started, startErr := attempts.StartAttempt(t.Context(), &policyv1.StartAttemptRequest{Workspace: workspace, AttemptId: id})
				a := harness.Attempt{Workspace: workspace, Capability: started.GetCapability(), Worker: d.Worker(workspace)}
				op, callErr := a.TryCall(t.Context(), echo, `{"text":"meanwhile"}`, "key")
				_, endErr := attempts.EndAttempt(t.Context(), &policyv1.EndAttemptRequest{Workspace: workspace, AttemptId: id})
				if err := cmp.Or(err, startErr, callErr, endErr); err != nil || op.GetState() != succeeded {
					t.Errorf("a call is %s: %v", op.GetState(), err)
				}
				calls.Add(1)
			}
		})
	}
	more := func() {
		from := calls.Load()
		harness.Eventually(t, "more calls", func() bool { return calls.Load() > from+20 || t.Failed() })
	}
	more()
	d.migrate(t, d.current)
	more()
}

func (d *deployment) manifestOf(t *testing.T, id string) string {
	return harness.Ask(t, d.Auditor().Attempts.GetAttempt, &policyv1.GetAttemptRequest{AttemptId: id}).GetAttempt().GetManifestDigest()
}

// wantCallsToWork makes a call of each kind, with the released CLI and SDK among the callers.
func (d *deployment) wantCallsToWork(t *testing.T, api *harness.Upstream) {
	word := strings.ToLower(rand.Text())
	files := d.Worker("alpha").Files
	result := run(t, d.command(t, d.released, "worker", "-cert", files.Cert, "-key", files.Key, "-bundle", files.Bundle, "-workspace", "alpha",
		"-policy", d.Peer(harness.Policy).Address, "-egress", d.Peer(harness.Egress).Address, echo, `{"text":"`+word+`"}`))
	if !strings.Contains(result, word) {
		t.Errorf("the released SDK got %s", result)
	}

	sandbox := t.TempDir()
	d.cli(t, d.released, "worker", "attempt", "start", "--skills", sandbox)
	skill, err := os.ReadFile(filepath.Join(sandbox, ".lumen/skills/notes/guide/SKILL.md"))
	if !strings.HasSuffix(string(skill), "Use the tools with care.\n") {
		t.Errorf("the skill is %q, %v", skill, err)
	}

	a := d.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", OnBehalfOf: "grace@example.org"})
	for tool, arguments := range map[string]string{act: how(word), comment: `{"repository":"` + harness.Repository + `","issue":1,"body":"` + word + `"}`} {
		op := a.Call(t, tool, arguments, tool)
		d.cli(t, d.released, "reviewer", "approvals", "approve", op.GetId(), "--arguments-digest", op.GetArgumentsDigest())
		for range 2 {
			harness.WantState(t, a.Call(t, tool, arguments, tool), succeeded)
		}
	}
	if n := requests(api, word); n != 1 {
		t.Errorf("the API got %d requests, want 1", n)
	}
}
