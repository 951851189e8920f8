package server

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// newAttempt is a request that describes one.
type newAttempt interface {
	scoped
	GetPlanning() bool
	GetBudget() int64
	GetTimeout() *durationpb.Duration
	GetOnBehalfOf() string
	GetTask() string
}

// attemptRequest checks a request, and fills in its defaults.
func attemptRequest(ctx context.Context, req newAttempt) (authority.Request, error) {
	worker, err := inWorkspace(ctx, req)
	r := authority.Request{
		Worker: worker, Workspace: req.GetWorkspace(), Planning: req.GetPlanning(),
		Budget: cmp.Or(req.GetBudget(), defaultBudget), Timeout: cmp.Or(req.GetTimeout().AsDuration(), defaultAttemptTime),
		OnBehalfOf: req.GetOnBehalfOf(), Task: req.GetTask(),
	}
	return r, firstError(err, checkCount("budget", r.Budget), checkPeriod("timeout", durationpb.New(r.Timeout), maxAttemptTime),
		checkText("on_behalf_of", r.OnBehalfOf, maxOnBehalfOf), checkText("task", r.Task, maxNote))
}

// ComposeAttempt implements AttemptService.
func (s *Server) ComposeAttempt(ctx context.Context, req *policyv1.ComposeAttemptRequest) (*policyv1.ComposeAttemptResponse, error) {
	r, err := attemptRequest(ctx, req)
	if err != nil {
		return nil, err
	}
	a, err := s.Authority.Compose(ctx, r)
	return &policyv1.ComposeAttemptResponse{Attempt: attemptProto(a)}, err
}

// StartAttempt implements AttemptService.
func (s *Server) StartAttempt(ctx context.Context, req *policyv1.StartAttemptRequest) (*policyv1.StartAttemptResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	out, err := s.Authority.Start(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId())
	if err != nil {
		return nil, err
	}
	return &policyv1.StartAttemptResponse{
		Attempt: attemptProto(out.Attempt), Manifest: manifestProto(out.Manifest),
		Capability: out.Capability, CapabilityTtl: durationpb.New(out.Life),
	}, nil
}

// RenewCapability implements AttemptService.
func (s *Server) RenewCapability(ctx context.Context, req *policyv1.RenewCapabilityRequest) (*policyv1.RenewCapabilityResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	out, err := s.Authority.Renew(ctx, actor, req.GetWorkspace(), ledger.HashCapability(req.GetCapability()))
	return &policyv1.RenewCapabilityResponse{
		Attempt: attemptProto(out.Attempt), CapabilityTtl: durationpb.New(out.Life), ManifestOutdated: out.Outdated,
	}, err
}

// CancelAttempt implements AttemptService.
func (s *Server) CancelAttempt(ctx context.Context, req *policyv1.CancelAttemptRequest) (*policyv1.CancelAttemptResponse, error) {
	_, err := inWorkspace(ctx, req)
	if err := firstError(err, checkNote(req.GetNote())); err != nil {
		return nil, err
	}
	a, err := s.Authority.CloseAttempt(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId(),
		rule.AttemptCancelled, req.GetNote())
	return &policyv1.CancelAttemptResponse{Attempt: attemptProto(a)}, err
}

// EndAttempt implements AttemptService.
func (s *Server) EndAttempt(ctx context.Context, req *policyv1.EndAttemptRequest) (*policyv1.EndAttemptResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	a, err := s.Authority.CloseAttempt(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId(),
		rule.AttemptEnded, "")
	return &policyv1.EndAttemptResponse{Attempt: attemptProto(a)}, err
}
