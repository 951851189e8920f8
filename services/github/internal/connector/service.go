package connector

import (
	"context"
	"sync/atomic"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
)

// Service implements GitHubService.
type Service struct {
	Dispatcher *dispatch.Dispatcher
	Reconciler *Reconciler
}

// sendNote is the context key of a flag that Send raises. It tells a comment
// that this RPC has just lost from one that the worker is asking about again.
type sendNote struct{}

func noteSend(ctx context.Context) {
	if sent, ok := ctx.Value(sendNote{}).(*atomic.Bool); ok {
		sent.Store(true)
	}
}

// CallTool sends a call. One RPC posts at most once.
func (s Service) CallTool(ctx context.Context, req *githubv1.CallToolRequest) (*githubv1.CallToolResponse, error) {
	var sent atomic.Bool
	op, err := s.Dispatcher.Call(context.WithValue(ctx, sendNote{}, &sent), req.GetCall())
	if err == nil && !sent.Load() && op.GetToolId() == tool.CreateIssueComment && ambiguous(op) {
		op, err = s.retry(ctx, req.GetCall(), op)
	}
	if err != nil {
		return nil, err
	}
	return &githubv1.CallToolResponse{Operation: op}, nil
}

func ambiguous(op *corev1.Operation) bool {
	return op.GetState() == corev1.OperationState_OPERATION_STATE_AMBIGUOUS
}

// retry reconciles a comment. Calling again then returns its record or, if it
// is approved once more, sends it through a fresh Check and Begin.
func (s Service) retry(ctx context.Context, call *corev1.ToolCall, op *corev1.Operation) (*corev1.Operation, error) {
	finding, err := s.Reconciler.Reconcile(ctx, op.GetWorkspace(), op.GetId(), access.CallerOf(ctx).ID)
	if err != nil || ambiguous(finding.Operation) {
		// An error would hide from the worker that the comment may exist.
		return op, nil //nolint:nilerr // The record stands, and the log has the scan's failure.
	}
	return s.Dispatcher.Call(ctx, call)
}

// Reconcile scans for one comment, for a reviewer or an operator.
func (s Service) Reconcile(ctx context.Context, req *githubv1.ReconcileRequest) (*githubv1.ReconcileResponse, error) {
	caller := access.CallerOf(ctx)
	workspace, err := caller.Workspace(req.GetWorkspace())
	if err != nil {
		return nil, err
	}
	// To policy, no ID would mean every comment that is due.
	if req.GetOperationId() == "" {
		return nil, fault.Invalid("operation_id is required; lumen operation list shows the IDs")
	}
	finding, err := s.Reconciler.Reconcile(ctx, string(workspace), req.GetOperationId(), caller.ID)
	if err != nil {
		return nil, err
	}
	return &githubv1.ReconcileResponse{Operation: finding.Operation, Message: finding.Message}, nil
}
