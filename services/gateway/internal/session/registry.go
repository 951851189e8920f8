// Package session gives the MCP server the session behind a token. What it remembers never changes for a token, and
// grants nothing: policy is asked again at each request.
package session

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/cache"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	knownBytes   = 32 << 20
	sessionBytes = 1 << 10
	// A refused token is not looked up again for refusalTime. It is brief, since a worker can regain its access.
	refusalTime  = time.Second
	refusedBytes = 1 << 20
	// maxLookups bounds what unknown tokens can ask of policy at once.
	maxLookups = 4
	// patience is how long a request waits for policy to be there.
	patience = 10 * time.Second
	// A session's budget is this part of the replica's. Like any owner, it holds at most half of that.
	sessionBudgetDivisor = 3
)

type tokenHash = [sha256.Size]byte

// Registry knows the sessions that have used this replica.
type Registry struct {
	services caller.Services
	defaults mcpserver.Options
	memory   *budget.Budget
	rate     *budget.Rate
	log      *slog.Logger
	tracer   trace.Tracer
	metrics  metrics

	// Refused tokens are kept apart, so that they cannot push sessions out.
	known   *cache.Cache[tokenHash, *facts]
	refused *cache.Cache[tokenHash, time.Time]
	lookups chan struct{}
	offers  *offers
	answers *collector
}

// facts are what never changes for a token.
type facts struct {
	workspace, attemptID, manifestDigest string
	options                              mcpserver.Options
	memory                               *budget.Budget
}

// NewRegistry returns a Registry, which must be closed. defaults are for sessions that do not choose.
func NewRegistry(srv *serve.Server, services caller.Services, defaults mcpserver.Options) *Registry {
	r := &Registry{
		services: services, defaults: defaults, memory: srv.Memory, rate: srv.Rate, log: srv.Log, tracer: srv.Tracer,
		known: cache.New[tokenHash, *facts](knownBytes), refused: cache.New[tokenHash, time.Time](refusedBytes),
		lookups: make(chan struct{}, maxLookups), offers: newOffers(services, srv.Log), answers: newCollector(services.Calls, srv.Log),
	}
	r.metrics = newMetrics(srv.Metrics, r.offers.cached.Weight)
	return r
}

// Close reports the last answers to policy. Call it once no request is in progress.
func (r *Registry) Close() { r.answers.close() }

// retry is caller.Retry. It logs an internal error, which may have come from gRPC itself and so be in no other log.
func (r *Registry) retry(ctx context.Context, patience time.Duration, try func() error) error {
	err := caller.Retry(ctx, patience, try)
	if err != nil && fault.ReasonOf(err) == corev1.Reason_REASON_INTERNAL {
		r.log.ErrorContext(ctx, "a request to another service failed", "error", err)
	}
	return err
}

// Authenticate returns a token's session, for one request.
func (r *Registry) Authenticate(ctx context.Context, token string) (mcpserver.Session, error) {
	s := &session{registry: r, token: token, hash: sha256.Sum256([]byte(token))}
	if s.facts, _ = r.known.Get(s.hash); s.facts != nil {
		return s, nil
	}
	if until, _ := r.refused.Get(s.hash); !tool.IsSessionToken(token) || time.Now().Before(until) {
		r.metrics.unauthorized.Inc()
		return nil, mcpserver.ErrUnauthorized
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case r.lookups <- struct{}{}:
		defer func() { <-r.lookups }()
	case <-ctx.Done():
		return nil, budget.Busy(time.Second, "the gateway has many new tokens to look up")
	}
	found, err := s.get(ctx, false)
	if err != nil {
		return nil, err
	}
	// Requests that looked the token up together share one budget.
	if s.facts, _ = r.known.Get(s.hash); s.facts == nil {
		s.facts = r.factsOf(found)
		r.known.Add(s.hash, s.facts, sessionBytes)
	}
	s.justFound = true
	return s, nil
}

func (r *Registry) factsOf(found *policyv1.GetSessionResponse) *facts {
	attempt, chosen := found.GetAttempt(), found.GetOptions()
	f := &facts{
		workspace: attempt.GetWorkspace(), attemptID: attempt.GetId(), manifestDigest: attempt.GetManifestDigest(),
		options: r.defaults, memory: budget.New(r.memory.Usage().Limit / sessionBudgetDivisor),
	}
	f.options.Search = chosen.GetSearch()
	if chosen.GetWait() != nil {
		f.options.Wait = chosen.GetWait().AsDuration()
	}
	if chosen != nil && chosen.ShortNames != nil {
		f.options.ShortNames = chosen.GetShortNames()
	}
	return f
}

// session is a token's session during one request.
type session struct {
	*facts
	registry  *Registry
	token     string
	hash      tokenHash
	justFound bool
}

func (s *session) ID() string { return s.attemptID }

func (s *session) Options() mcpserver.Options { return s.options }

func (s *session) Reserve() (mcpserver.Memory, error) {
	name := "session " + s.attemptID
	if err := s.registry.rate.Allow(name); err != nil {
		return nil, err
	}
	return mcpserver.Memory{s.memory.Open(name), s.registry.memory.Open(s.workspace)}, nil
}

func (s *session) Check(ctx context.Context) error {
	if s.justFound {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := s.get(ctx, false)
	return err
}

// get asks policy what the token is worth now.
func (s *session) get(ctx context.Context, withManifest bool) (found *policyv1.GetSessionResponse, err error) {
	r, request := s.registry, &policyv1.GetSessionRequest{Token: s.token, WithManifest: withManifest}
	if s.facts != nil {
		request.Workspace = s.workspace
	}
	err = r.retry(ctx, patience, func() (err error) {
		found, err = r.services.Sessions.GetSession(ctx, request)
		return err
	})
	if fault.ReasonOf(err) == corev1.Reason_REASON_CAPABILITY_INVALID {
		r.known.Remove(s.hash)
		r.refused.Add(s.hash, time.Now().Add(refusalTime), 0)
		r.metrics.unauthorized.Inc()
		return nil, mcpserver.ErrUnauthorized
	}
	return found, err
}

func (s *session) Abandon(ctx context.Context, request string) error {
	return s.registry.retry(ctx, patience, func() error {
		_, err := s.registry.services.Calls.AbandonRequest(ctx, &policyv1.AbandonRequestRequest{
			Workspace: s.workspace, Token: s.token, Request: request,
		})
		return err
	})
}
