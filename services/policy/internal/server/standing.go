package server

import (
	"context"

	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// GrantStandingApproval implements ApprovalService.
func (s *Server) GrantStandingApproval(ctx context.Context, req *policyv1.GrantStandingApprovalRequest) (*policyv1.GrantStandingApprovalResponse, error) {
	_, d, err := run(ctx, s, req, grantStanding)
	if err != nil {
		return nil, err
	}
	granted, _ := d.Effects[0].(rule.StandingGranted) // a grant has no other effect
	return &policyv1.GrantStandingApprovalResponse{StandingApproval: standingProto(&granted.StandingApproval)}, nil
}

// RevokeStandingApproval implements ApprovalService.
func (s *Server) RevokeStandingApproval(ctx context.Context, req *policyv1.RevokeStandingApprovalRequest) (*policyv1.RevokeStandingApprovalResponse, error) {
	c, _, err := run(ctx, s, req, revokeStanding)
	if err != nil {
		return nil, err
	}
	revoked, err := s.Authority.StandingApproval(ctx, req.GetWorkspace(), c.ID)
	return &policyv1.RevokeStandingApprovalResponse{StandingApproval: standingProto(revoked)}, err
}

// ListStandingApprovals implements ApprovalService.
func (s *Server) ListStandingApprovals(ctx context.Context, req *policyv1.ListStandingApprovalsRequest) (*policyv1.ListStandingApprovalsResponse, error) {
	scope, denied := scopeOf(ctx, req)
	page, err := paging.Parse(req, 1)
	if err := firstError(denied, err); err != nil {
		return nil, err
	}
	only := authority.StandingFilter{ToolID: req.GetToolId(), GrantedBy: req.GetGrantedBy(), IncludeInactive: req.GetIncludeInactive()}
	found, next, err := s.Authority.ListStanding(ctx, scope, only, page)
	return &policyv1.ListStandingApprovalsResponse{StandingApprovals: pg.Column(found, standingProto), NextPageToken: next}, err
}
