package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// patience is how long any caller waits. It outlasts every fault.
const patience = 15 * time.Second

// ask makes one RPC, and reports whether it returned.
func ask[Request, Response any](ctx context.Context, r *run, rpc func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request) (Response, bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := rpc(ctx, request)
	return response, r.ok(err)
}

// revoked records a revocation that has just returned.
func (r *run) revoked(v Revocation) {
	v.Returned = time.Now()
	r.note(func(h *History) { h.Revocations = append(h.Revocations, v) })
}

// decide follows the calls that await approval, across lost streams.
func (r *run) decide(ctx context.Context, workspace string, browser *browser) {
	rng := random("decide" + workspace)
	var decisions sync.WaitGroup
	defer decisions.Wait()
	for pause(ctx, 50*time.Millisecond) {
		stream, err := r.stack.Reviewer(workspace).Approvals.WatchApprovals(ctx, &policyv1.WatchApprovalsRequest{Workspace: workspace})
		for r.ok(err) {
			var change *policyv1.WatchApprovalsResponse
			if change, err = stream.Recv(); change.GetOperation().GetState() == awaiting {
				luck := rng.IntN(1000)
				decisions.Go(func() { r.decideOne(ctx, browser, change.GetOperation(), luck) })
			}
		}
	}
}

// decideOne approves most calls, denies some, denies some that it has just
// approved, which races their dispatch, and lets a few expire.
func (r *run) decideOne(ctx context.Context, browser *browser, op *corev1.Operation, luck int) {
	approvals := r.stack.Reviewer(op.GetWorkspace()).Approvals
	if luck < 930 {
		r.note(func(h *History) {
			if _, asked := h.Approvals[op.GetId()]; !asked {
				h.Approvals[op.GetId()] = time.Now()
			}
		})
		if luck%8 != 0 || !browser.decide(ctx, op, "approve") {
			ask(ctx, r, approvals.ApproveOperation, &policyv1.ApproveOperationRequest{
				Workspace: op.GetWorkspace(), OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest(), TwinOperationId: op.GetTwinOperationId(),
			})
		}
	}
	if luck >= 850 && luck < 995 {
		if luck%4 == 0 && browser.decide(ctx, op, "deny") {
			r.revoked(Revocation{Command: "deny in the console", OperationID: op.GetId()})
		} else if _, ok := ask(ctx, r, approvals.DenyOperation, &policyv1.DenyOperationRequest{Workspace: op.GetWorkspace(), OperationId: op.GetId(), Note: "chaos"}); ok {
			r.revoked(Revocation{Command: "deny", OperationID: op.GetId()})
		}
	}
}

// governor is a workspace's reviewer, who keeps taking authority away and
// giving it back.
type governor struct {
	*run
	*harness.Client
	rng *rand.Rand
}

func (r *run) govern(ctx context.Context, workspace string) {
	g := governor{r, r.stack.Reviewer(workspace), random("govern" + workspace)}
	acts := []func(context.Context, *policyv1.GetWorkspaceResponse){g.disable, g.upgrade, g.cancel, g.cancel, g.revokeStanding, g.resolve}
	for pause(ctx, between(g.rng, 100*time.Millisecond, 400*time.Millisecond)) {
		if g.restore(ctx) && g.rng.IntN(2) == 0 {
			if state, ok := g.read(ctx); ok {
				pick(g.rng, acts)(ctx, state)
			}
		}
	}
}

func (g governor) read(ctx context.Context) (*policyv1.GetWorkspaceResponse, bool) {
	return ask(ctx, g.run, g.Workspaces.GetWorkspace, &policyv1.GetWorkspaceRequest{Workspace: g.Workspace})
}

// restore enables every tool, and grants small standing approvals, which run out.
func (g governor) restore(ctx context.Context) bool {
	state, ok := g.read(ctx)
	for _, brief := range state.GetInstallations() {
		got, ok := ask(ctx, g.run, g.Installations.GetInstallation, &policyv1.GetInstallationRequest{Workspace: g.Workspace, Extension: brief.GetExtension()})
		if !ok {
			return false
		}
		installation := got.GetInstallation()
		for _, installed := range installation.GetTools() {
			id := installed.GetTool().GetId()
			if !installed.GetEnabled() {
				request, _ := harness.EnableRequest(installation, id)
				if id == keyedTool {
					request.Connection = "keyed"
				}
				if _, ok := ask(ctx, g.run, g.Installations.EnableTool, request); !ok {
					return false
				}
				installation.InstallationVersion++
			}
			covered := slices.ContainsFunc(state.GetStandingApprovals(), func(s *policyv1.StandingApproval) bool { return s.GetToolId() == id })
			if slices.Contains(standingTools(), id) && !covered {
				g.grant(ctx, installed.GetTool())
			}
		}
	}
	return ok
}

func (g governor) grant(ctx context.Context, t *corev1.ToolSummary) {
	calls := pick(g.rng, []int64{1, 5, 20, 100})
	if granted, ok := ask(ctx, g.run, g.Approvals.GrantStandingApproval, &policyv1.GrantStandingApprovalRequest{
		Workspace: g.Workspace, ToolId: t.GetId(), DefinitionDigest: t.GetDefinitionDigest(), MaxCalls: calls, Ttl: durationpb.New(time.Hour),
	}); ok {
		g.note(func(h *History) { h.Standing[granted.GetStandingApproval().GetId()] = calls })
	}
}

func (g governor) toolRevoked(command string, t *policyv1.InstalledTool) {
	g.revoked(Revocation{Command: command, Workspace: g.Workspace, ToolID: t.GetTool().GetId(), PolicyVersion: t.GetPolicyVersion()})
}

func (g governor) disable(ctx context.Context, state *policyv1.GetWorkspaceResponse) {
	installation := pick(g.rng, state.GetInstallations())
	if len(installation.GetTools()) == 0 {
		return
	}
	t := pick(g.rng, installation.GetTools())
	if _, ok := ask(ctx, g.run, g.Installations.DisableTool, &policyv1.DisableToolRequest{
		Workspace: g.Workspace, ToolId: t.GetTool().GetId(), InstallationVersion: installation.GetInstallationVersion(),
	}); ok {
		g.toolRevoked("disable", t)
	}
}

func (g governor) upgrade(ctx context.Context, state *policyv1.GetWorkspaceResponse) {
	for _, installation := range state.GetInstallations() {
		i := slices.Index(g.versions[:], installation.GetVersionDigest())
		if i < 0 {
			continue
		}
		preview, ok := ask(ctx, g.run, g.Installations.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: g.Workspace, VersionDigest: g.versions[1-i]})
		if !ok {
			return
		}
		if _, ok := ask(ctx, g.run, g.Installations.Install, harness.InstallRequest(preview)); ok {
			for _, t := range installation.GetTools() {
				g.toolRevoked("upgrade", t)
			}
		}
	}
}

func (g governor) cancel(ctx context.Context, _ *policyv1.GetWorkspaceResponse) {
	spaces := g.stack.Workspaces
	worker := g.rng.IntN(workers/len(spaces))*len(spaces) + slices.Index(spaces, g.Workspace)
	var id string
	if g.note(func(*History) { id = g.running[worker] }); id == "" {
		return
	}
	if _, ok := ask(ctx, g.run, g.Attempts.CancelAttempt, &policyv1.CancelAttemptRequest{Workspace: g.Workspace, AttemptId: id, Note: "chaos"}); ok {
		g.revoked(Revocation{Command: "cancel attempt", AttemptID: id})
	}
}

func (g governor) revokeStanding(ctx context.Context, state *policyv1.GetWorkspaceResponse) {
	for _, standing := range state.GetStandingApprovals() {
		if _, ok := ask(ctx, g.run, g.Approvals.RevokeStandingApproval, &policyv1.RevokeStandingApprovalRequest{Workspace: g.Workspace, StandingApprovalId: standing.GetId()}); ok {
			g.revoked(Revocation{Command: "revoke standing approval", StandingID: standing.GetId()})
		}
	}
}

// resolve settles the newest ambiguous write, which races a late Finish.
func (g governor) resolve(ctx context.Context, _ *policyv1.GetWorkspaceResponse) {
	listed, _ := ask(ctx, g.run, g.Audit.ListOperations, &policyv1.ListOperationsRequest{
		Workspace: g.Workspace, ToolId: writeTool, States: []corev1.OperationState{ambiguous}, PageSize: 1,
	})
	for _, op := range listed.GetOperations() {
		ask(ctx, g.run, g.Approvals.ResolveOperation, &policyv1.ResolveOperationRequest{
			Workspace: g.Workspace, OperationId: op.GetId(), State: pick(g.rng, []corev1.OperationState{succeeded, failed}), Note: "chaos",
		})
	}
}

// operate suspends a tool, a host or a workspace for a moment, again and again.
func (r *run) operate(ctx context.Context) {
	rng := random("operate")
	switches := r.stack.Operator().Switches
	// A Resume that gave no answer may yet take effect, during a later suspension.
	var uncertainUntil time.Time
	for pause(ctx, between(rng, 500*time.Millisecond, 2*time.Second)) {
		v := Revocation{Command: "suspend"}
		request := &policyv1.SuspendRequest{Note: "chaos"}
		switch request.Kind = policyv1.SwitchKind(1 + rng.IntN(3)); request.Kind {
		case policyv1.SwitchKind_SWITCH_KIND_TOOL:
			v.ToolID = pick(rng, allTools())
		case policyv1.SwitchKind_SWITCH_KIND_HOST:
			v.Host = pick(rng, []string{mcpHost, apiHost, keyedHost})
		default:
			v.Workspace = pick(rng, r.stack.Workspaces)
		}
		request.Target = v.ToolID + v.Host + v.Workspace
		if _, ok := ask(ctx, r, switches.Suspend, request); ok && time.Now().After(uncertainUntil) {
			v.Returned = time.Now()
			pause(ctx, between(rng, 50*time.Millisecond, 300*time.Millisecond))
			v.Until = time.Now()
			r.note(func(h *History) { h.Revocations = append(h.Revocations, v) })
		}
		for {
			listed, ok := ask(ctx, r, switches.ListSwitches, &policyv1.ListSwitchesRequest{})
			if ok && len(listed.GetSwitches()) == 0 || !ok && !pause(ctx, 50*time.Millisecond) {
				break
			}
			for _, s := range listed.GetSwitches() {
				if _, ok := ask(ctx, r, switches.Resume, &policyv1.ResumeRequest{Kind: s.GetKind(), Target: s.GetTarget(), Note: "chaos"}); !ok {
					uncertainUntil = time.Now().Add(patience)
				}
			}
		}
	}
}
