package server

import (
	"context"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// GetAttempt implements AttemptService.
func (s *Server) GetAttempt(ctx context.Context, req *policyv1.GetAttemptRequest) (*policyv1.GetAttemptResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	a, err := s.Authority.Attempt(ctx, access.CallerOf(ctx), scope, req.GetAttemptId())
	return &policyv1.GetAttemptResponse{Attempt: a}, err
}

// ListAttempts implements AttemptService.
func (s *Server) ListAttempts(ctx context.Context, req *policyv1.ListAttemptsRequest) (*policyv1.ListAttemptsResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Authority.ListAttempts(ctx, scope, req)
}
