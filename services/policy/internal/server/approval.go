package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/store"
)

// ApproveOperation implements ApprovalService.
func (s *Server) ApproveOperation(ctx context.Context, req *policyv1.ApproveOperationRequest) (*policyv1.ApproveOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.store.Approve(ctx, actor, req)
	return &policyv1.ApproveOperationResponse{Operation: o}, err
}

// DenyOperation implements ApprovalService.
func (s *Server) DenyOperation(ctx context.Context, req *policyv1.DenyOperationRequest) (*policyv1.DenyOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.store.Deny(ctx, actor, req)
	return &policyv1.DenyOperationResponse{Operation: o}, err
}

// ResolveOperation implements ApprovalService.
func (s *Server) ResolveOperation(ctx context.Context, req *policyv1.ResolveOperationRequest) (*policyv1.ResolveOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, requireNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.store.Resolve(ctx, actor, req)
	return &policyv1.ResolveOperationResponse{Operation: o}, err
}

// GrantStandingApproval implements ApprovalService.
func (s *Server) GrantStandingApproval(ctx context.Context, req *policyv1.GrantStandingApprovalRequest) (*policyv1.GrantStandingApprovalResponse, error) {
	out, err := run(ctx, s, req, grantStanding)
	return &policyv1.GrantStandingApprovalResponse{StandingApproval: out}, err
}

// RevokeStandingApproval implements ApprovalService.
func (s *Server) RevokeStandingApproval(ctx context.Context, req *policyv1.RevokeStandingApprovalRequest) (*policyv1.RevokeStandingApprovalResponse, error) {
	out, err := run(ctx, s, req, revokeStanding)
	return &policyv1.RevokeStandingApprovalResponse{StandingApproval: out}, err
}

// ListStandingApprovals implements ApprovalService.
func (s *Server) ListStandingApprovals(ctx context.Context, req *policyv1.ListStandingApprovalsRequest) (*policyv1.ListStandingApprovalsResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.store.ListStanding(ctx, scope, req)
}

// WatchApprovals implements ApprovalService.
func (s *Server) WatchApprovals(ctx context.Context, req *policyv1.WatchApprovalsRequest, stream *connect.ServerStream[policyv1.WatchApprovalsResponse]) error {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
		return err
	}
	changed, stop := s.store.Subscribe(store.ApprovalsTopic)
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
	awaiting, err := s.store.Awaiting(ctx, scope)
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
		o, err := s.store.OperationToDecide(ctx, id)
		if err != nil {
			return err
		}
		if shown[id] = true; o.GetState() != corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL {
			delete(shown, id)
		}
		if err := stream.Send(&policyv1.WatchApprovalsResponse{Operation: o}); err != nil {
			return err
		}
	}
	return nil
}
