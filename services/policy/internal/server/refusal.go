package server

import (
	"context"
	"path"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
)

// auditRefusal records a refused command, or a read of someone else's
// workspace. The ledger records the refusals of calls, under the worker's name.
// BUSY is not recorded, as it must cost the database nothing.
func (s *Server) auditRefusal(ctx context.Context, spec connect.Spec, req proto.Message, err error) {
	caller, reason := access.CallerOf(ctx), fault.ReasonOf(err)
	switch reason {
	case corev1.Reason_REASON_INTERNAL, corev1.Reason_REASON_UNAVAILABLE, corev1.Reason_REASON_CANCELLED, corev1.Reason_REASON_BUSY:
		return
	case corev1.Reason_REASON_WORKSPACE_DENIED:
	default:
		if caller.Role.IsService() || spec.IdempotencyLevel == connect.IdempotencyNoSideEffects {
			return
		}
	}
	e := refusalEvent(caller, spec.Procedure, reason)
	if m, ok := req.(scoped); ok {
		e.Workspace = tool.Storable(m.GetWorkspace(), maxName)
	}
	if m, ok := req.(interface{ GetToolId() string }); ok {
		e.ToolID = tool.Storable(m.GetToolId(), tool.MaxIDBytes)
	}
	if m, ok := req.(interface{ GetAttemptId() string }); ok {
		e.AttemptID = tool.Storable(m.GetAttemptId(), maxName)
	}
	if m, ok := req.(interface{ GetOperationId() string }); ok {
		e.OperationID = tool.Storable(m.GetOperationId(), maxName)
	}
	s.recordRefusal(ctx, e)
}

func refusalEvent(caller access.Caller, procedure string, reason corev1.Reason) audit.Event {
	return audit.Event{Actor: caller.ID, Action: audit.CommandRefused, Reason: reason, Detail: map[string]string{"rpc": tool.Storable(path.Base(procedure), maxName)}}
}

// recordRefusal audits a refusal, which stands even if that fails.
func (s *Server) recordRefusal(ctx context.Context, e audit.Event) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recheck)
	defer cancel()
	if err := s.Audit.Record(ctx, e); err != nil {
		s.log.ErrorContext(ctx, "a refusal could not be audited", "actor", e.Actor, "reason", fault.Name(e.Reason), "error", err)
	}
}
