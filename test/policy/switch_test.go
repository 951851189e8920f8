package policy_test

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestASuspensionStopsCallsInstallsAndStartsAndRevivesNothing(t *testing.T) {
	w := provided(t, harness.Options{})
	w.Provide(t, "beta", w.plugin)
	next := w.plugin
	next.Version = "2.0.0"
	upgrade := harness.InstallRequest(harness.Ask(t, w.Reviewer("alpha").Installations.PreviewInstall,
		&policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: w.Import(t, next).GetVersionDigest()}))
	calls := 0
	for kind, target := range map[policyv1.SwitchKind]string{
		policyv1.SwitchKind_SWITCH_KIND_TOOL: hold, policyv1.SwitchKind_SWITCH_KIND_HOST: "MCP.example.com.", policyv1.SwitchKind_SWITCH_KIND_WORKSPACE: "alpha",
	} {
		t.Log(kind)
		a := w.StartAttempt(t, "alpha")
		arguments := fmt.Sprintf(`{"n":%d}`, kind)
		unsent, sent := a.Approved(t, hold, "{}"), a.Approved(t, hold, arguments)
		done := callLater(t, a, hold, arguments, sent.GetIdempotencyKey())
		<-w.held
		calls++

		effect := harness.Ask(t, w.Operator().Switches.Suspend, &policyv1.SuspendRequest{Kind: kind, Target: target, Note: "incident"}).GetEffect()
		if effect.GetRefusedCalls() != 1 || effect.GetCancelledCalls() != 1 || effect.GetTools() < 2 {
			t.Errorf("effect = %v", effect)
		}
		harness.WantState(t, (<-done).op, ambiguous, corev1.Reason_REASON_SUSPENDED)
		harness.WantReason(t, refusal(t, a, hold, "{}", "new"), corev1.Reason_REASON_SUSPENDED)
		harness.WantReason(t, failure(w.Reviewer("alpha").Installations.Install(t.Context(), upgrade)), corev1.Reason_REASON_SUSPENDED)
		if kind == policyv1.SwitchKind_SWITCH_KIND_WORKSPACE {
			harness.WantReason(t, failure(a.Worker.Attempts.StartAttempt(t.Context(), &policyv1.StartAttemptRequest{Workspace: "alpha", AttemptId: a.ID})), corev1.Reason_REASON_SUSPENDED)
			harness.WantState(t, w.StartAttempt(t, "beta").CallApproved(t, echo, hello), succeeded)
			calls++
		} else if got := toolIDs(w.StartAttempt(t, "beta")); slices.Contains(got, hold) {
			t.Errorf("a new attempt resolved %v", got)
		}

		harness.Ask(t, w.Operator().Switches.Resume, &policyv1.ResumeRequest{Kind: kind, Target: target, Note: "over"})
		harness.WantState(t, a.Call(t, hold, "{}", unsent.GetIdempotencyKey()), refused, corev1.Reason_REASON_SUSPENDED)
		w.Deny(t, a.Call(t, hold, "{}", "new"))
		w.wantCalls(t, calls)
	}
	harness.WantReason(t, failure(w.Operator().Switches.Suspend(t.Context(), &policyv1.SuspendRequest{
		Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: "https://" + host, Note: "a URL would stop nothing",
	})), corev1.Reason_REASON_INVALID_REQUEST)
}

func TestARevokedVersionIsGoneEverywhereForGood(t *testing.T) {
	w := provided(t, harness.Options{})
	version := w.Installation(t, "alpha", "notes").GetVersionDigest()
	install := harness.InstallRequest(harness.Ask(t, w.Reviewer("beta").Installations.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: "beta", VersionDigest: version}))
	a := w.StartAttempt(t, "alpha")
	op := a.Approved(t, echo, hello)
	harness.Ask(t, w.Operator().Switches.RevokeVersion, &policyv1.RevokeVersionRequest{VersionDigest: version, Note: "backdoor"})

	harness.WantState(t, a.Call(t, echo, hello, op.GetIdempotencyKey()), refused, corev1.Reason_REASON_VERSION_REVOKED)
	harness.WantReason(t, failure(w.Reviewer("beta").Installations.Install(t.Context(), install)), corev1.Reason_REASON_VERSION_REVOKED)
	in := w.Installation(t, "alpha", "notes")
	wantAllDisabled(t, in)
	enable, err := harness.EnableRequest(in, echo)
	if err != nil || !in.GetRevoked() {
		t.Fatal(in, err)
	}
	harness.WantReason(t, failure(w.Reviewer("alpha").Installations.EnableTool(t.Context(), enable)), corev1.Reason_REASON_VERSION_REVOKED)
	harness.WantReason(t, failure(w.Operator().Switches.Resume(t.Context(), &policyv1.ResumeRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_VERSION, Target: version, Note: "no"})),
		corev1.Reason_REASON_INVALID_REQUEST)
	for _, b := range []*harness.Attempt{a.Restart(t), w.StartAttempt(t, "alpha")} {
		if proto.Size(b.Manifest) != 0 {
			t.Errorf("an attempt still has %v", b.Manifest)
		}
	}
	w.wantCalls(t, 0)

	w.upgrade(t, "2.0.0")
	w.Enable(t, "alpha", echo)
	harness.WantState(t, w.StartAttempt(t, "alpha").CallApproved(t, echo, hello), succeeded)
}

func TestAPlanChangesAWorkspaceWhollyOnceOrNotAtAll(t *testing.T) {
	w := provided(t, harness.Options{})
	reviewer, next := w.Reviewer("alpha"), w.plugin
	next.Version = "2.0.0"
	version := w.Import(t, next).GetVersionDigest()
	plan := func() *policyv1.ApplyCommandsRequest {
		install := harness.InstallRequest(harness.Ask(t, reviewer.Installations.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: version}))
		return &policyv1.ApplyCommandsRequest{
			Workspace: "alpha", Revision: harness.Ask(t, reviewer.Workspaces.GetWorkspace, &policyv1.GetWorkspaceRequest{Workspace: "alpha"}).GetRevision(),
			Commands: []*policyv1.Command{
				{Command: &policyv1.Command_Install{Install: install}},
				{Command: &policyv1.Command_EnableTool{EnableTool: &policyv1.EnableToolRequest{
					Workspace: "alpha", ToolId: echo, InstallationVersion: install.GetInstallationVersion() + 1,
					VersionDigest: version, DiffDigest: install.GetDiffDigest(), Host: host, ApproveExternalSideEffects: true,
				}}},
			},
		}
	}
	before, stale, broken, foreign := w.Installation(t, "alpha", "notes"), plan(), plan(), plan()
	broken.Commands[1].GetEnableTool().Host = "example.com"
	harness.WantReason(t, failure(reviewer.Workspaces.ApplyCommands(t.Context(), broken)), corev1.Reason_REASON_HOST_MISMATCH)
	foreign.Commands[0].GetInstall().Workspace = "beta"
	harness.WantReason(t, failure(reviewer.Workspaces.ApplyCommands(t.Context(), foreign)), corev1.Reason_REASON_INVALID_REQUEST)
	w.GrantStanding(t, "alpha", echo, 1)
	harness.WantReason(t, failure(reviewer.Workspaces.ApplyCommands(t.Context(), stale)), corev1.Reason_REASON_STALE_PLAN)
	if got := w.Installation(t, "alpha", "notes"); !proto.Equal(got, before) {
		t.Fatalf("a refused plan left %v", got)
	}

	good := plan()
	for _, again := range []bool{false, true} {
		if res := harness.Ask(t, reviewer.Workspaces.ApplyCommands, good); res.GetAlreadyApplied() != again || res.GetRevision() != good.GetRevision()+1 {
			t.Errorf("apply = %v", res)
		}
	}
	if a := w.StartAttempt(t, "alpha"); !slices.Equal(toolIDs(a), []string{echo}) || a.Manifest.GetTools()[0].GetVersionDigest() != version {
		t.Errorf("manifest = %v", a.Manifest)
	}
}
