// Package auth turns one credential into tokens and the app's own identity.
package auth

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/credential"
	"github.com/lumen/lumen/services/github/internal/rest"
	"github.com/lumen/lumen/services/github/internal/target"
)

// Session holds all that was learnt or minted with one credential, so replacing
// the session discards it all.
type Session struct {
	credential credential.Credential
	self       atomic.Int64

	mu     sync.Mutex
	tokens map[Scope]*cachedToken
}

// Scope is what one token is good for.
type Scope struct {
	Repository target.Repository
	Access     rest.Access
}

// cachedToken is one scope's token. Holding turn guards it, so that callers who all
// find it stale mint once.
type cachedToken struct {
	turn    chan struct{}
	token   credential.Secret
	refresh time.Time
	// rejected is the last token that GitHub refused.
	rejected atomic.Pointer[credential.Secret]
	// untried is the last token that was minted, until GitHub has accepted it.
	untried atomic.Pointer[newToken]
}

// Parse returns the session of a credential file.
func Parse(data []byte) (*Session, error) {
	c, err := credential.Parse(data)
	if err != nil {
		return nil, err
	}
	return &Session{credential: c, tokens: map[Scope]*cachedToken{}}, nil
}

func (s *Session) cached(scope Scope) *cachedToken {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens[scope] == nil {
		s.tokens[scope] = &cachedToken{turn: make(chan struct{}, 1)}
	}
	return s.tokens[scope]
}

// Token returns a token for the scope, and mints one on line if need be.
func (s *Session) Token(ctx context.Context, line *rest.Line, scope Scope) (credential.Secret, error) {
	if s.credential.IsZero() {
		return credential.Secret{}, fault.New(corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED, "the connector has no GitHub credential; an operator must write its --credential-file")
	}
	if s.credential.App == nil {
		return s.credential.Token, nil
	}
	cached := s.cached(scope)
	select {
	case cached.turn <- struct{}{}:
		defer func() { <-cached.turn }()
	case <-ctx.Done():
		return credential.Secret{}, fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT, "GitHub did not issue a token in time; try again")
	}
	now := time.Now()
	if rejected := cached.rejected.Load(); now.Before(cached.refresh) && (rejected == nil || *rejected != cached.token) {
		return cached.token, nil
	}
	jwt, err := s.credential.App.JWT(now)
	if err != nil {
		return credential.Secret{}, err
	}
	token, err := line.Mint(ctx, jwt, scope.Repository, scope.Access)
	if err != nil {
		return credential.Secret{}, err
	}
	// An hour's token is replaced with ten minutes left, which outlasts any call.
	cached.token, cached.refresh = token.Secret, now.Add(token.Life/6*5)
	cached.untried.Store(&newToken{token.Secret, time.Now().Add(tokenLag)})
	return cached.token, nil
}

// Observe takes the error of a request made with token. If GitHub refused a
// minted token, it is never handed out again, and Observe reports true.
func (s *Session) Observe(scope Scope, token credential.Secret, err error) bool {
	if s.credential.App == nil || fault.ReasonOf(err) != corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED {
		return false
	}
	s.cached(scope).rejected.Store(&token)
	return true
}

// Read runs requests that change nothing. If GitHub has revoked the minted
// token, it runs them once more with a new one.
func (s *Session) Read(ctx context.Context, line *rest.Line, scope Scope, read func(credential.Secret) error) error {
	for again := true; ; again = false {
		token, err := s.Token(ctx, line, scope)
		if err != nil {
			return err
		}
		if err = s.patiently(ctx, scope, token, read); !s.Observe(scope, token, err) || !again {
			return err
		}
	}
}

// Self returns the ID of the user that the credential comments as.
func (s *Session) Self(ctx context.Context, line *rest.Line, token credential.Secret) (int64, error) {
	if id := s.self.Load(); id != 0 {
		return id, nil
	}
	id, err := s.lookUpSelf(ctx, line, token)
	if err == nil {
		s.self.Store(id)
	}
	return id, err
}

func (s *Session) lookUpSelf(ctx context.Context, line *rest.Line, token credential.Secret) (int64, error) {
	if s.credential.App == nil {
		return line.ViewerID(ctx, token)
	}
	jwt, err := s.credential.App.JWT(time.Now())
	if err != nil {
		return 0, err
	}
	return line.BotID(ctx, jwt, token)
}
