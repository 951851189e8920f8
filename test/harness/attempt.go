package harness

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Attempt is a started attempt. Nothing renews its capability.
type Attempt struct {
	ID, Workspace, Capability string
	Manifest                  *policyv1.Manifest
	Worker                    *Client
}

// StartAttempt composes and starts an attempt as the workspace's worker.
func (s *Stack) StartAttempt(t testing.TB, workspace string) *Attempt {
	t.Helper()
	return s.Worker(workspace).StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: workspace})
}

// StartAttempt composes and starts any attempt as this client.
func (c *Client) StartAttempt(t testing.TB, request *policyv1.ComposeAttemptRequest) *Attempt {
	t.Helper()
	composed := Ask(t, c.Attempts.ComposeAttempt, request).GetAttempt()
	return (&Attempt{ID: composed.GetId(), Workspace: composed.GetWorkspace(), Worker: c}).Restart(t)
}

// Restart starts the attempt's next generation. The receiver keeps the old capability.
func (a *Attempt) Restart(t testing.TB) *Attempt {
	t.Helper()
	started := Ask(t, a.Worker.Attempts.StartAttempt, &policyv1.StartAttemptRequest{Workspace: a.Workspace, AttemptId: a.ID})
	return &Attempt{ID: a.ID, Workspace: a.Workspace, Capability: started.GetCapability(), Manifest: started.GetManifest(), Worker: a.Worker}
}

// At returns the same attempt, calling through the given replicas alone.
func (a *Attempt) At(processes ...*Process) *Attempt {
	pinned := *a
	pinned.Worker = a.Worker.At(processes...)
	return &pinned
}

// TryCall makes one CallTool, at egress, github or apis as the tool needs.
func (a *Attempt) TryCall(ctx context.Context, toolID, arguments, key string) (*corev1.Operation, error) {
	call := &corev1.ToolCall{Workspace: a.Workspace, Capability: a.Capability, ToolId: toolID, ArgumentsJson: arguments, IdempotencyKey: key}
	if tool.Extension(toolID) == tool.GitHubExtension {
		response, err := a.Worker.GitHub.CallTool(ctx, &githubv1.CallToolRequest{Call: call})
		return response.GetOperation(), err
	}
	if slices.ContainsFunc(a.Manifest.GetTools(), func(t *policyv1.FrozenTool) bool { return t.GetId() == toolID && t.GetConnection() != "" }) {
		response, err := apisv1.NewAPIServiceClient(a.Worker.Conn(APIs)).CallTool(ctx, &apisv1.CallToolRequest{Call: call})
		return response.GetOperation(), err
	}
	response, err := a.Worker.Egress.CallTool(ctx, &egressv1.CallToolRequest{Call: call})
	return response.GetOperation(), err
}

// Call is TryCall that must give an operation, in whatever state.
func (a *Attempt) Call(t testing.TB, toolID, arguments, key string) *corev1.Operation {
	t.Helper()
	ctx, cancel := stepContext(t)
	defer cancel()
	op, err := a.TryCall(ctx, toolID, arguments, key)
	if err != nil {
		t.Fatalf("calling %s: %v", toolID, err)
	}
	return op
}

// Approved records a call under a new key and approves it. Nothing is sent until
// it is repeated with the operation's IdempotencyKey.
func (a *Attempt) Approved(t testing.TB, toolID, arguments string) *corev1.Operation {
	t.Helper()
	op := a.Call(t, toolID, arguments, rand.Text())
	WantState(t, op, corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)
	return a.Worker.stack.Approve(t, op)
}

// CallApproved is Approved and the repeat that sends it.
func (a *Attempt) CallApproved(t testing.TB, toolID, arguments string) *corev1.Operation {
	t.Helper()
	return a.Call(t, toolID, arguments, a.Approved(t, toolID, arguments).GetIdempotencyKey())
}

// Cancel cancels the attempt as its workspace's reviewer.
func (a *Attempt) Cancel(t testing.TB) {
	t.Helper()
	Ask(t, a.Worker.stack.Reviewer(a.Workspace).Attempts.CancelAttempt, &policyv1.CancelAttemptRequest{Workspace: a.Workspace, AttemptId: a.ID, Note: "cancelled by the test"})
}
