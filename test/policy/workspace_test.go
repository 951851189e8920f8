package policy_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestEveryRPCThatNamesAnotherWorkspaceIsDeniedAndAudited(t *testing.T) {
	w := bare(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	var tried []string
	for path, roles := range access.Table() {
		// Services and operators have every workspace.
		limited := slices.Contains(roles, access.Worker) || slices.Contains(roles, access.Reviewer)
		if !strings.HasPrefix(path, "/lumen.policy.") || !limited {
			continue
		}
		found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(path[1:], "/", ".")))
		if err != nil {
			t.Fatal(err)
		}
		method := found.(protoreflect.MethodDescriptor)
		field := method.Input().Fields().ByName("workspace")
		if field == nil {
			continue
		}
		caller, req := w.Worker("beta"), dynamicpb.NewMessage(method.Input())
		if slices.Contains(roles, access.Reviewer) {
			caller = w.Reviewer("beta")
		}
		req.Set(field, protoreflect.ValueOfString("alpha"))
		stream, err := caller.Conn(harness.Policy).NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, path)
		if err == nil {
			err = errors.Join(stream.SendMsg(req), stream.RecvMsg(dynamicpb.NewMessage(method.Output())))
		}
		if fault.ReasonOf(err) != corev1.Reason_REASON_WORKSPACE_DENIED {
			t.Errorf("%s: %v", method.Name(), err)
		}
		tried = append(tried, string(method.Name()))
	}
	var audited []string
	for _, e := range w.AuditEvents(t, &policyv1.ReadAuditRequest{Workspace: "alpha", Action: "command.refused"}) {
		audited = append(audited, e.GetDetail()["rpc"])
	}
	if missing := slices.DeleteFunc(tried, func(rpc string) bool { return slices.Contains(audited, rpc) }); len(missing) > 0 || len(audited) < 30 {
		t.Errorf("%d refusals were audited, and not those of %v", len(audited), missing)
	}
}

func TestAnotherWorkspacesThingsAreDeniedOrAbsent(t *testing.T) {
	w := bare(t, harness.Options{})
	w.plugin.Workspace = "alpha"
	in := w.Provide(t, "alpha", w.plugin)
	standing := w.GrantStanding(t, "alpha", hold, 1)
	a := w.StartAttempt(t, "alpha")
	op := a.Call(t, echo, hello, "k")
	ctx, beta := t.Context(), w.Reviewer("beta")

	// Each is tried naming alpha, which is not beta's, and naming beta, which has no such thing.
	for name, try := range map[string]func(workspace string) error{
		"preview": func(ws string) error {
			return failure(beta.Installations.PreviewInstall(ctx, &policyv1.PreviewInstallRequest{Workspace: ws, VersionDigest: in.GetVersionDigest()}))
		},
		"install": func(ws string) error {
			return failure(beta.Installations.Install(ctx, &policyv1.InstallRequest{Workspace: ws, VersionDigest: in.GetVersionDigest(), DiffDigest: in.GetDiffDigest()}))
		},
		"installation": func(ws string) error {
			return failure(beta.Installations.GetInstallation(ctx, &policyv1.GetInstallationRequest{Workspace: ws, Extension: "notes"}))
		},
		"disable": func(ws string) error {
			return failure(beta.Installations.DisableTool(ctx, &policyv1.DisableToolRequest{Workspace: ws, ToolId: echo, InstallationVersion: in.GetInstallationVersion()}))
		},
		"operation": func(ws string) error {
			return failure(beta.Audit.GetOperation(ctx, &policyv1.GetOperationRequest{Workspace: ws, OperationId: op.GetId()}))
		},
		"explain": func(ws string) error {
			return failure(beta.Audit.ExplainOperation(ctx, &policyv1.ExplainOperationRequest{Workspace: ws, OperationId: op.GetId()}))
		},
		"approve": func(ws string) error {
			return failure(beta.Approvals.ApproveOperation(ctx, &policyv1.ApproveOperationRequest{Workspace: ws, OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest()}))
		},
		"deny": func(ws string) error {
			return failure(beta.Approvals.DenyOperation(ctx, &policyv1.DenyOperationRequest{Workspace: ws, OperationId: op.GetId()}))
		},
		"resolve": func(ws string) error {
			return failure(beta.Approvals.ResolveOperation(ctx, &policyv1.ResolveOperationRequest{Workspace: ws, OperationId: op.GetId(), State: failed, Note: "no trace"}))
		},
		"grant standing": func(ws string) error {
			req := standingRequest(t, w)
			req.Workspace = ws
			return failure(beta.Approvals.GrantStandingApproval(ctx, req))
		},
		"revoke standing": func(ws string) error {
			return failure(beta.Approvals.RevokeStandingApproval(ctx, &policyv1.RevokeStandingApprovalRequest{Workspace: ws, StandingApprovalId: standing.GetId()}))
		},
		"attempt": func(ws string) error {
			return failure(beta.Attempts.GetAttempt(ctx, &policyv1.GetAttemptRequest{Workspace: ws, AttemptId: a.ID}))
		},
		"cancel": func(ws string) error {
			return failure(beta.Attempts.CancelAttempt(ctx, &policyv1.CancelAttemptRequest{Workspace: ws, AttemptId: a.ID}))
		},
		"start": func(ws string) error {
			return failure(w.Worker("beta").Attempts.StartAttempt(ctx, &policyv1.StartAttemptRequest{Workspace: ws, AttemptId: a.ID}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.WantReason(t, try("alpha"), corev1.Reason_REASON_WORKSPACE_DENIED)
			harness.WantReason(t, try("beta"), corev1.Reason_REASON_NOT_FOUND)
		})
	}
	w.sql(t, "UPDATE policy.tools SET drift_kind = 'SCHEMA', drift_seen_at = now()")
	harness.Ask(t, w.Operator().Switches.Suspend, &policyv1.SuspendRequest{Kind: policyv1.SwitchKind_SWITCH_KIND_WORKSPACE, Target: "alpha", Note: "incident"})
	for _, listing := range []proto.Message{
		harness.Ask(t, beta.Workspaces.GetWorkspace, &policyv1.GetWorkspaceRequest{Workspace: "beta"}),
		harness.Ask(t, beta.Installations.ListInstallRecords, &policyv1.ListInstallRecordsRequest{Workspace: "beta", Extension: "notes"}),
		harness.Ask(t, beta.Installations.ListDrift, &policyv1.ListDriftRequest{}),
		harness.Ask(t, beta.Switches.ListSwitches, &policyv1.ListSwitchesRequest{}),
		harness.Ask(t, beta.Installations.ListInstallations, &policyv1.ListInstallationsRequest{}),
		harness.Ask(t, beta.Attempts.ListAttempts, &policyv1.ListAttemptsRequest{}),
		harness.Ask(t, beta.Audit.ListOperations, &policyv1.ListOperationsRequest{}),
		harness.Ask(t, beta.Approvals.ListStandingApprovals, &policyv1.ListStandingApprovalsRequest{}),
	} {
		if proto.Size(listing) != 0 {
			t.Errorf("beta's reviewer was shown %v", listing)
		}
	}
	res, err := open(t, beta.Audit.ReadAudit, &policyv1.ReadAuditRequest{Actor: a.Worker.ID}).Recv()
	if !errors.Is(err, io.EOF) {
		t.Errorf("beta's reviewer read alpha's audit log: %v, %v", res, err)
	}
}

func TestAListingCoversAllOfTheCallersWorkspacesAndNoOther(t *testing.T) {
	w := bare(t, harness.Options{Workspaces: []string{"alpha", "beta", "gamma"}})
	for _, workspace := range w.Workspaces {
		w.Install(t, workspace, "github")
	}
	var got []string
	reviewer := w.NewIdentity(t, "people/both", access.Reviewer, "alpha", "gamma")
	for _, in := range harness.Ask(t, reviewer.Installations.ListInstallations, &policyv1.ListInstallationsRequest{}).GetInstallations() {
		got = append(got, in.GetWorkspace())
	}
	if !slices.Equal(got, []string{"alpha", "gamma"}) {
		t.Errorf("listed %v", got)
	}
}

func TestWorkspacesWithTheSameToolShareNoAuthority(t *testing.T) {
	w := provided(t, harness.Options{})
	w.Provide(t, "beta", w.plugin)
	w.GrantStanding(t, "alpha", echo, 10)
	worker := w.NewIdentity(t, "workers/both", access.Worker, "alpha", "beta")
	alpha, beta := worker.StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha"}), worker.StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "beta"})

	crossed := *beta
	crossed.Workspace = "alpha"
	harness.WantReason(t, refusal(t, &crossed, echo, hello, "k"), corev1.Reason_REASON_CAPABILITY_INVALID)
	theirs := beta.Call(t, echo, hello, "k")
	harness.WantState(t, theirs, awaiting)
	harness.Ask(t, w.AsService(harness.Egress).Dispatch.ReportDrift, &policyv1.ReportDriftRequest{
		Workspace: "beta", ToolId: echo, DefinitionDigest: theirs.GetDefinitionDigest(), Kind: policyv1.DriftKind_DRIFT_KIND_MISSING,
	})
	if drifts := harness.Ask(t, w.Auditor().Installations.ListDrift, &policyv1.ListDriftRequest{}).GetDrifts(); len(drifts) != 1 {
		t.Errorf("drifts = %v", drifts)
	}

	// Beta's unresolved call is no twin in alpha, and its disable takes nothing from alpha.
	w.Approve(t, theirs)
	mend := w.loseAnswers()
	harness.WantState(t, beta.Call(t, echo, hello, "k"), ambiguous)
	mend()
	unsent := alpha.Approved(t, hold, "{}")
	w.Disable(t, "beta", echo)
	w.Disable(t, "beta", hold)
	harness.WantState(t, alpha.Call(t, echo, hello, "k"), succeeded)
	harness.WantState(t, w.Operation(t, unsent.GetId()), approved)

	// Nor does alpha's enabled tool stand in for beta's.
	harness.WantReason(t, refusal(t, beta, hold, "{}", "k2"), corev1.Reason_REASON_TOOL_REVOKED)
	if got := toolIDs(beta.Restart(t)); len(got) != 0 {
		t.Errorf("beta's restart resolved %v", got)
	}
	if fresh := w.StartAttempt(t, "beta"); len(toolIDs(fresh)) != 0 {
		t.Errorf("beta's new attempt has %v", fresh.Manifest)
	}
	w.wantCalls(t, 2)
}
