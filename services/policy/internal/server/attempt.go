package server

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
	"github.com/lumen/lumen/services/policy/internal/store"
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
	a, err := s.store.Compose(ctx, actor, req)
	return &policyv1.ComposeAttemptResponse{Attempt: a}, err
}

// StartAttempt implements AttemptService.
func (s *Server) StartAttempt(ctx context.Context, req *policyv1.StartAttemptRequest) (*policyv1.StartAttemptResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	return s.store.Start(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId())
}

// RenewCapability implements AttemptService.
func (s *Server) RenewCapability(ctx context.Context, req *policyv1.RenewCapabilityRequest) (*policyv1.RenewCapabilityResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.store.Renew(ctx, actor, req.GetWorkspace(), store.HashCapability(req.GetCapability()))
}

// longestWait keeps a wait shorter than any proxy's patience.
const longestWait = 30 * time.Second

// WaitOperation implements AttemptService.
func (s *Server) WaitOperation(ctx context.Context, req *policyv1.WaitOperationRequest) (*policyv1.WaitOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	changed, stop := s.store.Subscribe(store.OperationTopic(req.GetOperationId()))
	defer stop()
	attemptID, err := s.store.Holder(ctx, actor, req.GetWorkspace(), store.HashCapability(req.GetCapability()))
	if err != nil {
		return nil, err
	}
	end := time.Now().Add(longestWait)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		o, err := s.store.OperationOfAttempt(ctx, attemptID, req.GetOperationId())
		if err != nil {
			return nil, err
		}
		var wait time.Duration
		switch o.GetState() {
		case corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL:
			wait = min(recheck, time.Until(end))
		case corev1.OperationState_OPERATION_STATE_DISPATCHED:
			// Finish announces nothing: that would serialise every commit for the
			// sake of the rare caller who lost a race.
			wait = min(pause, time.Until(end))
		}
		if wait <= 0 {
			return &policyv1.WaitOperationResponse{Operation: o}, nil
		}
		if err := await(ctx, changed, wait, s.srv.Draining()); err != nil {
			return nil, err
		}
	}
}

// CancelAttempt implements AttemptService.
func (s *Server) CancelAttempt(ctx context.Context, req *policyv1.CancelAttemptRequest) (*policyv1.CancelAttemptResponse, error) {
	_, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	a, err := s.store.CloseAttempt(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId(), rule.AttemptCancelled, req.GetNote())
	return &policyv1.CancelAttemptResponse{Attempt: a}, err
}

// EndAttempt implements AttemptService.
func (s *Server) EndAttempt(ctx context.Context, req *policyv1.EndAttemptRequest) (*policyv1.EndAttemptResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	a, err := s.store.CloseAttempt(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId(), rule.AttemptEnded, "")
	return &policyv1.EndAttemptResponse{Attempt: a}, err
}

// GetAttempt implements AttemptService.
func (s *Server) GetAttempt(ctx context.Context, req *policyv1.GetAttemptRequest) (*policyv1.GetAttemptResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	a, err := s.store.Attempt(ctx, access.CallerOf(ctx), scope, req.GetAttemptId())
	return &policyv1.GetAttemptResponse{Attempt: a}, err
}

// ListAttempts implements AttemptService.
func (s *Server) ListAttempts(ctx context.Context, req *policyv1.ListAttemptsRequest) (*policyv1.ListAttemptsResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.store.ListAttempts(ctx, scope, req)
}
