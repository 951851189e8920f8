package server

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// OpenSession implements SessionService.
func (s *Server) OpenSession(ctx context.Context, req *policyv1.OpenSessionRequest) (*policyv1.OpenSessionResponse, error) {
	r, refused := attemptRequest(ctx, req)
	options, err := sessionOptions(req.GetOptions())
	if err := firstError(refused, err); err != nil {
		return nil, err
	}
	out, err := s.Authority.OpenSession(ctx, r, options)
	if err != nil {
		return nil, err
	}
	return &policyv1.OpenSessionResponse{Attempt: attemptProto(out.Attempt), Url: out.URL, Token: out.Token}, nil
}

// ReplaceSessionToken implements SessionService.
func (s *Server) ReplaceSessionToken(ctx context.Context, req *policyv1.ReplaceSessionTokenRequest) (*policyv1.ReplaceSessionTokenResponse, error) {
	if _, err := inWorkspace(ctx, req); err != nil {
		return nil, err
	}
	out, err := s.Authority.ReplaceSessionToken(ctx, access.CallerOf(ctx), req.GetWorkspace(), req.GetAttemptId())
	if err != nil {
		return nil, err
	}
	return &policyv1.ReplaceSessionTokenResponse{Attempt: attemptProto(out.Attempt), Url: out.URL, Token: out.Token}, nil
}

// GetSession implements SessionService.
func (s *Server) GetSession(ctx context.Context, req *policyv1.GetSessionRequest) (*policyv1.GetSessionResponse, error) {
	a, options, err := s.Authority.Session(ctx, req.GetToken())
	if err != nil {
		return nil, err
	}
	if a == nil || !s.mayServe(access.CallerOf(ctx), a) {
		return nil, fault.New(corev1.Reason_REASON_CAPABILITY_INVALID, "the token is not that of a live session; open a new one")
	}
	out := &policyv1.GetSessionResponse{Attempt: attemptProto(a), Options: sessionOptionsProto(options)}
	if !req.GetWithManifest() {
		return out, nil
	}
	if err := budget.Of(ctx).MoveTo(a.Workspace); err != nil {
		return nil, err
	}
	m, err := s.Authority.FrozenManifest(ctx, a)
	out.Manifest = manifestProto(m)
	return out, err
}

// mayServe reports whether the access file gives an attempt's workspace to both its worker and a gateway.
func (s *Server) mayServe(gateway access.Caller, a *rule.Attempt) bool {
	_, denied := gateway.Workspace(a.Workspace)
	return denied == nil && s.checkWorker(a.Worker, a.Workspace) == nil
}

func sessionOptions(p *policyv1.SessionOptions) (o authority.SessionOptions, err error) {
	if p == nil {
		return o, nil
	}
	o.Search, o.ShortNames = p.GetSearch(), p.ShortNames
	if p.GetWait() != nil {
		wait := p.GetWait().AsDuration()
		if wait < 0 || wait > maxSessionWait {
			return o, fault.Invalid("wait is %s; use at most %s, or 0 for no limit", wait, maxSessionWait)
		}
		// Rounding down could make a short wait an endless one.
		o.WaitMilliseconds = new((wait + time.Millisecond - 1).Milliseconds())
	}
	return o, nil
}

func sessionOptionsProto(o authority.SessionOptions) *policyv1.SessionOptions {
	p := &policyv1.SessionOptions{Search: o.Search, ShortNames: o.ShortNames}
	if o.WaitMilliseconds != nil {
		p.Wait = durationpb.New(time.Duration(*o.WaitMilliseconds) * time.Millisecond)
	}
	return p
}
