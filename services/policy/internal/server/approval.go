package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
)

// WatchApprovals implements ApprovalService.
func (s *Server) WatchApprovals(ctx context.Context, req *policyv1.WatchApprovalsRequest, stream *connect.ServerStream[policyv1.WatchApprovalsResponse]) error {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
		return err
	}
	changed, stop := s.DB.Subscribe(ledger.ApprovalsTopic)
	defer stop()
	shown := map[string]bool{}
	if err := s.sendApprovals(ctx, scope, shown, stream); err != nil {
		return explain(err)
	}
	err = stream.Send(&policyv1.WatchApprovalsResponse{})
	for err == nil {
		if err = await(ctx, changed, recheck, s.srv.Draining()); err == nil {
			err = s.sendApprovals(ctx, scope, shown, stream)
		}
	}
	return explain(err)
}

// sendApprovals sends the calls that have stopped or started waiting since shown was made.
func (s *Server) sendApprovals(ctx context.Context, scope access.Scope, shown map[string]bool, stream *connect.ServerStream[policyv1.WatchApprovalsResponse]) error {
	awaiting, err := s.Ledger.Awaiting(ctx, scope)
	if err != nil {
		return err
	}
	var arrived, left []string
	waits := make(map[string]bool, len(awaiting))
	for _, id := range awaiting {
		if waits[id] = true; !shown[id] {
			arrived = append(arrived, id)
		}
	}
	for id := range shown {
		if !waits[id] {
			left = append(left, id)
		}
	}
	for _, id := range append(left, arrived...) {
		record, err := s.Ledger.RecordToDecide(ctx, id)
		if err != nil {
			return err
		}
		o := operationMessage(record)
		if shown[id] = true; o.GetState() != corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL {
			delete(shown, id)
		}
		if err := stream.Send(&policyv1.WatchApprovalsResponse{Operation: o}); err != nil {
			return err
		}
	}
	return nil
}
