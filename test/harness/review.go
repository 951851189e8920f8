package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Ask makes one RPC that must succeed: Ask(t, client.Audit.ListOperations, request).
func Ask[Request, Response any](t testing.TB, rpc func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request) Response {
	t.Helper()
	ctx, cancel := stepContext(t)
	defer cancel()
	response, err := rpc(ctx, request)
	if err != nil {
		t.Fatalf("%T: %v", request, err)
	}
	return response
}

// Provide imports a package, installs it and enables all of its tools.
func (s *Stack) Provide(t testing.TB, workspace string, p Plugin) *policyv1.Installation {
	t.Helper()
	return s.InstallAndEnable(t, workspace, s.Import(t, p).GetVersionDigest())
}

// InstallAndEnable installs a version, or "github", and enables all of its tools.
func (s *Stack) InstallAndEnable(t testing.TB, workspace, versionDigest string) *policyv1.Installation {
	t.Helper()
	installation := s.Install(t, workspace, versionDigest)
	for _, installed := range installation.GetTools() {
		request := must(EnableRequest(installation, installed.GetTool().GetId()))
		installation.InstallationVersion = Ask(t, s.Reviewer(workspace).Installations.EnableTool, request).GetInstallation().GetInstallationVersion()
	}
	return s.Installation(t, workspace, installation.GetExtension())
}

// Install previews and installs a version, or "github", as the workspace's reviewer.
func (s *Stack) Install(t testing.TB, workspace, versionDigest string) *policyv1.Installation {
	t.Helper()
	reviewer := s.Reviewer(workspace).Installations
	preview := Ask(t, reviewer.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: workspace, VersionDigest: versionDigest})
	return Ask(t, reviewer.Install, InstallRequest(preview)).GetInstallation()
}

// InstallRequest returns the request that accepts a preview.
func InstallRequest(preview *policyv1.PreviewInstallResponse) *policyv1.InstallRequest {
	diff := preview.GetDiff()
	return &policyv1.InstallRequest{
		Workspace: diff.GetWorkspace(), VersionDigest: diff.GetToVersionDigest(), DiffDigest: diff.GetDigest(),
		InstallationVersion: preview.GetInstallationVersion(),
	}
}

// Installation returns an installation with all of its tools.
func (s *Stack) Installation(t testing.TB, workspace, extension string) *policyv1.Installation {
	t.Helper()
	return Ask(t, s.Auditor().Installations.GetInstallation, &policyv1.GetInstallationRequest{Workspace: workspace, Extension: extension}).GetInstallation()
}

// EnableRequest returns the request that enables one tool of an installation.
func EnableRequest(installation *policyv1.Installation, toolID string) (*policyv1.EnableToolRequest, error) {
	summary, err := toolOf(installation, toolID)
	return &policyv1.EnableToolRequest{
		Workspace: installation.GetWorkspace(), ToolId: toolID, InstallationVersion: installation.GetInstallationVersion(),
		VersionDigest: installation.GetVersionDigest(), DiffDigest: installation.GetDiffDigest(),
		Host: summary.GetHost(), ApproveExternalSideEffects: true,
	}, err
}

func toolOf(installation *policyv1.Installation, toolID string) (*corev1.ToolSummary, error) {
	i := slices.IndexFunc(installation.GetTools(), func(t *policyv1.InstalledTool) bool { return t.GetTool().GetId() == toolID })
	if i < 0 {
		return nil, fmt.Errorf("%s has no tool %s", installation.GetExtension(), toolID)
	}
	return installation.GetTools()[i].GetTool(), nil
}

// Enable enables an installed tool.
func (s *Stack) Enable(t testing.TB, workspace, toolID string) *policyv1.Installation {
	t.Helper()
	request, err := EnableRequest(s.Installation(t, workspace, tool.Extension(toolID)), toolID)
	check(t, err)
	return Ask(t, s.Reviewer(workspace).Installations.EnableTool, request).GetInstallation()
}

// Disable disables an enabled tool.
func (s *Stack) Disable(t testing.TB, workspace, toolID string) *policyv1.Installation {
	t.Helper()
	return Ask(t, s.Reviewer(workspace).Installations.DisableTool, &policyv1.DisableToolRequest{
		Workspace: workspace, ToolId: toolID, InstallationVersion: s.Installation(t, workspace, tool.Extension(toolID)).GetInstallationVersion(),
	}).GetInstallation()
}

// GrantStanding approves up to maxCalls calls of an enabled tool, for an hour.
func (s *Stack) GrantStanding(t testing.TB, workspace, toolID string, maxCalls int64) *policyv1.StandingApproval {
	t.Helper()
	summary, err := toolOf(s.Installation(t, workspace, tool.Extension(toolID)), toolID)
	check(t, err)
	return Ask(t, s.Reviewer(workspace).Approvals.GrantStandingApproval, &policyv1.GrantStandingApprovalRequest{
		Workspace: workspace, ToolId: toolID, DefinitionDigest: summary.GetDefinitionDigest(), MaxCalls: maxCalls, Ttl: durationpb.New(time.Hour),
	}).GetStandingApproval()
}

// Approve approves an operation as its workspace's reviewer.
func (s *Stack) Approve(t testing.TB, op *corev1.Operation) *corev1.Operation {
	t.Helper()
	return Ask(t, s.Reviewer(op.GetWorkspace()).Approvals.ApproveOperation, &policyv1.ApproveOperationRequest{
		Workspace: op.GetWorkspace(), OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest(), TwinOperationId: op.GetTwinOperationId(),
	}).GetOperation()
}

// Deny denies an operation as its workspace's reviewer.
func (s *Stack) Deny(t testing.TB, op *corev1.Operation) *corev1.Operation {
	t.Helper()
	return Ask(t, s.Reviewer(op.GetWorkspace()).Approvals.DenyOperation, &policyv1.DenyOperationRequest{
		Workspace: op.GetWorkspace(), OperationId: op.GetId(), Note: "denied by the test",
	}).GetOperation()
}

// Operation returns an operation as it stands on record.
func (s *Stack) Operation(t testing.TB, id string) *corev1.Operation {
	t.Helper()
	return Ask(t, s.Auditor().Audit.GetOperation, &policyv1.GetOperationRequest{OperationId: id}).GetOperation()
}

// AwaitState polls until an operation is in a state, and returns it.
func (s *Stack) AwaitState(t testing.TB, id string, state corev1.OperationState) (op *corev1.Operation) {
	t.Helper()
	Eventually(t, fmt.Sprintf("operation %s to be %s", id, state), func() bool {
		op = s.Operation(t, id)
		return op.GetState() == state
	})
	return op
}

// AuditEvents returns the events that a request selects, as the auditor.
func (s *Stack) AuditEvents(t testing.TB, request *policyv1.ReadAuditRequest) []*policyv1.AuditEvent {
	t.Helper()
	ctx, cancel := stepContext(t)
	defer cancel()
	stream, err := s.Auditor().Audit.ReadAudit(ctx, request)
	check(t, err)
	var events []*policyv1.AuditEvent
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return events
		}
		check(t, err)
		events = append(events, response.GetEvents()...)
	}
}
