package server

import (
	"context"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

type reviewRequest interface {
	scoped
	GetOperationId() string
	GetNote() string
}

func reviewOf(actor string, req reviewRequest) ledger.Review {
	return ledger.Review{Actor: actor, Workspace: req.GetWorkspace(), OperationID: req.GetOperationId(), Note: req.GetNote()}
}

// ApproveOperation implements ApprovalService.
func (s *Server) ApproveOperation(ctx context.Context, req *policyv1.ApproveOperationRequest) (*policyv1.ApproveOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Approve(ctx, reviewOf(actor, req),
		rule.Shown{ArgumentsDigest: req.GetArgumentsDigest(), TwinID: req.GetTwinOperationId()})
	return &policyv1.ApproveOperationResponse{Operation: operationMessage(o)}, err
}

// DenyOperation implements ApprovalService.
func (s *Server) DenyOperation(ctx context.Context, req *policyv1.DenyOperationRequest) (*policyv1.DenyOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Deny(ctx, reviewOf(actor, req))
	return &policyv1.DenyOperationResponse{Operation: operationMessage(o)}, err
}

// ResolveOperation implements ApprovalService.
func (s *Server) ResolveOperation(ctx context.Context, req *policyv1.ResolveOperationRequest) (*policyv1.ResolveOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, requireNote(req.GetNote())); err != nil {
		return nil, err
	}
	o, err := s.Ledger.Resolve(ctx, reviewOf(actor, req), operationStateOf(req.GetState()))
	return &policyv1.ResolveOperationResponse{Operation: operationMessage(o)}, err
}
