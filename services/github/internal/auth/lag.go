package auth

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/credential"
)

// tokenLag is how long GitHub may refuse a token that it has just minted, while the news of it spreads.
const tokenLag = 5 * time.Second

type newToken struct {
	token credential.Secret
	known time.Time // by when all of GitHub knows it
}

func (s *Session) isNew(scope Scope, token credential.Secret) bool {
	untried := s.cached(scope).untried.Load()
	return untried != nil && untried.token == token && time.Now().Before(untried.known)
}

func refused(err error) bool {
	reason := fault.ReasonOf(err)
	return reason == corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED || reason == corev1.Reason_REASON_GITHUB_FORBIDDEN
}

// patiently runs requests that change nothing, and repeats them with the same token while it is new and refused.
func (s *Session) patiently(ctx context.Context, scope Scope, token credential.Secret, read func(credential.Secret) error) error {
	pause := backoff.Backoff{First: 250 * time.Millisecond, Max: 2 * time.Second}
	for {
		wasNew := s.isNew(scope, token)
		err := read(token)
		if cached := s.cached(scope); wasNew && err == nil {
			if untried := cached.untried.Load(); untried != nil && untried.token == token {
				cached.untried.CompareAndSwap(untried, nil)
			}
		}
		if !wasNew || !refused(err) {
			return err
		}
		if !pause.Wait(ctx) {
			return fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT, "GitHub does not yet accept the token that it issued; try again")
		}
	}
}

// AwaitAccepted returns once GitHub knows a new token, as probe shows, and at once for any other.
// A failure of probe that says nothing of the token is left for the call to find.
func (s *Session) AwaitAccepted(ctx context.Context, scope Scope, token credential.Secret, probe func(credential.Secret) error) error {
	if !s.isNew(scope, token) {
		return nil
	}
	err := s.patiently(ctx, scope, token, probe)
	if s.Observe(scope, token, err) || refused(err) || ctx.Err() != nil {
		return err
	}
	return nil
}
