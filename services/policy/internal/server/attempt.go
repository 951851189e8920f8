package server

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// ComposeAttempt implements AttemptService.
func (s *Server) ComposeAttempt(ctx context.Context, req *policyv1.ComposeAttemptRequest) (*policyv1.ComposeAttemptResponse, error) {
	if req.GetBudget() == 0 {
		req.Budget = defaultBudget
	}
	if req.GetTimeout().AsDuration() == 0 {
		req.Timeout = durationpb.New(defaultAttemptTime)
	}
	actor, err := inWorkspace(ctx, req)
	if err := firstError(err, checkCount("budget", req.GetBudget()), checkPeriod("timeout", req.GetTimeout(), maxAttemptTime),
		checkText("on_behalf_of", req.GetOnBehalfOf(), maxOnBehalfOf), checkText("task", req.GetTask(), maxNote)); err != nil {
		return nil, err
	}
	a, err := s.Authority.Compose(ctx, actor, req)
	return &policyv1.ComposeAttemptResponse{Attempt: a}, err
}

// StartAttempt implements AttemptService.
func (s *Server) StartAttempt(ctx context.Context, req *policyv1.StartAttemptRequest) (*policyv1.StartAttemptResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	return s.Authority.Start(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId())
}

// RenewCapability implements AttemptService.
func (s *Server) RenewCapability(ctx context.Context, req *policyv1.RenewCapabilityRequest) (*policyv1.RenewCapabilityResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Authority.Renew(ctx, actor, req.GetWorkspace(), ledger.HashCapability(req.GetCapability()))
}

// CancelAttempt implements AttemptService.
func (s *Server) CancelAttempt(ctx context.Context, req *policyv1.CancelAttemptRequest) (*policyv1.CancelAttemptResponse, error) {
	_, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	a, err := s.Authority.CloseAttempt(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId(), rule.AttemptCancelled, req.GetNote())
	return &policyv1.CancelAttemptResponse{Attempt: a}, err
}

// EndAttempt implements AttemptService.
func (s *Server) EndAttempt(ctx context.Context, req *policyv1.EndAttemptRequest) (*policyv1.EndAttemptResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	a, err := s.Authority.CloseAttempt(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId(), rule.AttemptEnded, "")
	return &policyv1.EndAttemptResponse{Attempt: a}, err
}
