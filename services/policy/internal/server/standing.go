package server

import (
	"context"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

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
	return s.Authority.ListStanding(ctx, scope, req)
}
