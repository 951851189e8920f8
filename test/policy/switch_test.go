package policy_test

import (
	"errors"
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
	standing := standingRequest(t, w)
	standing.ToolId, standing.DefinitionDigest = hold, w.Installation(t, "alpha", "notes").GetTools()[1].GetTool().GetDefinitionDigest()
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
		harness.WantReason(t, failure(w.Reviewer("alpha").Approvals.GrantStandingApproval(t.Context(), standing)), corev1.Reason_REASON_SUSPENDED)
		if kind == policyv1.SwitchKind_SWITCH_KIND_WORKSPACE {
			harness.WantReason(t, failure(a.Worker.Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"})), corev1.Reason_REASON_SUSPENDED)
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
}

func TestASuspensionMatchesAnySpellingOfAHostOrIsRefused(t *testing.T) {
	w := bare(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	suspend := func(target string) (*policyv1.SuspendResponse, error) {
		return w.Operator().Switches.Suspend(t.Context(), &policyv1.SuspendRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: target, Note: "incident"})
	}
	for _, target := range []string{"https://" + host, host + ":443", "*.example.com", "bücher.example.com"} {
		harness.WantReason(t, failure(suspend(target)), corev1.Reason_REASON_INVALID_REQUEST)
	}
	// This stack has no egress, so nothing can dial the address.
	w.Provide(t, "alpha", harness.Plugin{Name: "literal", Servers: []harness.PluginServer{{Name: "main", URL: "https://[2600:0:0::0001]/mcp", Tools: []harness.MCPTool{harness.Echo()}}}})
	if res, err := suspend("2600::0:1"); err != nil || res.GetEffect().GetTools() != 1 {
		t.Errorf("got %v, %v", res, err)
	}
}

func TestARevocationDoesNotReturnWhileABeginThatItCoversCanStillCommit(t *testing.T) {
	w := provided(t, unswept())
	blocker, observer := connect(t, w.Database.SuperuserURL()), connect(t, w.Database.SuperuserURL())
	waits := func(lock string) (waiting bool) {
		err := observer.QueryRow(t.Context(), "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = $1", lock).Scan(&waiting)
		return err == nil && waiting
	}
	disable := &policyv1.DisableToolRequest{Workspace: "alpha", ToolId: echo}
	suspend := &policyv1.SuspendRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: host, Note: "incident"}
	operator := w.Operator()
	for i, revoke := range []func() error{
		func() error { return failure(operator.Installations.DisableTool(t.Context(), disable)) },
		func() error { return failure(operator.Switches.Suspend(t.Context(), suspend)) },
	} {
		if i > 0 {
			w.Enable(t, "alpha", echo)
		}
		disable.InstallationVersion = w.Installation(t, "alpha", "notes").GetInstallationVersion()
		w.GrantStanding(t, "alpha", echo, 1)
		a := w.StartAttempt(t, "alpha")
		adapter, err := w.AsService(harness.Egress).Dispatch.Exchange(t.Context())
		if err != nil {
			t.Fatal(err)
		}

		// The Begin is judged, and then held just short of its commit.
		pause, err := blocker.Begin(t.Context())
		if err == nil {
			_, err = pause.Exec(t.Context(), "LOCK policy.attempts IN EXCLUSIVE MODE")
		}
		if err := errors.Join(err, adapter.Send(&policyv1.ExchangeRequest{Steps: []*policyv1.Step{begin(a, a.Worker.ID, "k", "d")}})); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the Begin to be held", func() bool { return waits("relation") })
		returned := make(chan error, 1)
		go func() { returned <- revoke() }()
		harness.Eventually(t, "the revocation to wait or return", func() bool { return waits("advisory") || len(returned) > 0 })
		if len(returned) > 0 {
			t.Fatalf("revocation %d returned first: %v", i, <-returned)
		}
		if err := errors.Join(pause.Rollback(t.Context()), <-returned, failure(adapter.Recv())); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheResetAfterARestoreLeavesACallInFlightAmbiguous(t *testing.T) {
	w := provided(t, harness.Options{})
	a := w.StartAttempt(t, "alpha")
	unsent := a.Approved(t, hold, "{}")
	w.GrantStanding(t, "alpha", echo, 10)
	sent := exchange(t, w.AsService(harness.Egress))(begin(a, a.Worker.ID, "k", "d")).GetOperation()
	got := harness.Ask(t, w.Operator().Switches.ResetAfterRestore, &policyv1.ResetAfterRestoreRequest{Note: "restored"})
	if !proto.Equal(got, &policyv1.ResetAfterRestoreResponse{Attempts: 1, CancelledCalls: 1, AmbiguousCalls: 1, StandingApprovals: 1}) {
		t.Errorf("reset = %v", got)
	}
	harness.WantState(t, w.Operation(t, sent.GetId()), ambiguous, corev1.Reason_REASON_RESPONSE_LOST)
	harness.WantState(t, w.Operation(t, unsent.GetId()), cancelled)
	harness.WantReason(t, refusal(t, a, echo, hello, "k"), corev1.Reason_REASON_ATTEMPT_CANCELLED)
	harness.WantState(t, w.StartAttempt(t, "alpha").Call(t, echo, `{"text":"other"}`, "k"), awaiting)
	w.wantCalls(t, 0)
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

	w.upgrade(t)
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
