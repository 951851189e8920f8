package server

import (
	"context"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// GetAttempt implements AttemptService.
func (s *Server) GetAttempt(ctx context.Context, req *policyv1.GetAttemptRequest) (*policyv1.GetAttemptResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	a, err := s.Authority.Attempt(ctx, access.CallerOf(ctx), scope, req.GetAttemptId())
	return &policyv1.GetAttemptResponse{Attempt: attemptProto(a)}, err
}

// ListAttempts implements AttemptService.
func (s *Server) ListAttempts(ctx context.Context, req *policyv1.ListAttemptsRequest) (*policyv1.ListAttemptsResponse, error) {
	scope, err := scopeOf(ctx, req)
	page, pageErr := paging.Parse(req, 1)
	if err := firstError(err, pageErr); err != nil {
		return nil, err
	}
	found, next, err := s.Authority.ListAttempts(ctx, authority.AttemptQuery{
		Scope: scope, State: rule.AttemptState(plainName(req.GetState(), attemptStatePrefix)), OnBehalfOf: req.GetOnBehalfOf(),
	}, page)
	return &policyv1.ListAttemptsResponse{Attempts: pg.Column(found, attemptProto), NextPageToken: next}, err
}
