package server

import (
	"context"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// ApproveOperation implements ApprovalService.
func (s *Server) ApproveOperation(ctx context.Context, req *policyv1.ApproveOperationRequest) (*policyv1.ApproveOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Approve(ctx, actor, req)
	return &policyv1.ApproveOperationResponse{Operation: o}, err
}

// DenyOperation implements ApprovalService.
func (s *Server) DenyOperation(ctx context.Context, req *policyv1.DenyOperationRequest) (*policyv1.DenyOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Deny(ctx, actor, req)
	return &policyv1.DenyOperationResponse{Operation: o}, err
}

// ResolveOperation implements ApprovalService.
func (s *Server) ResolveOperation(ctx context.Context, req *policyv1.ResolveOperationRequest) (*policyv1.ResolveOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, requireNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Resolve(ctx, actor, req)
	return &policyv1.ResolveOperationResponse{Operation: o}, err
}
