// Package provider signs people in through OpenID Connect: the authorization
// code flow, with PKCE. No token outlives the sign-in.
package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/reload"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Provider is an identity provider. It is first contacted when it is needed, so
// the console starts, and links work, while it is away.
type Provider struct {
	config      Config
	redirectURL string
	client      *http.Client
	discovered  atomic.Pointer[oidc.Provider]
}

// New returns the provider that c names, or nil if it names none.
func New(c Config, redirectURL string) (*Provider, error) {
	if c.Issuer == "" && c.ClientID == "" && c.SecretFile == "" {
		return nil, nil
	}
	if c.Issuer == "" || c.ClientID == "" {
		return nil, errors.New("--oidc-issuer and --oidc-client-id go together; give both, or no --oidc flag")
	}
	if _, err := ParseURL(c.Issuer); err != nil {
		return nil, fmt.Errorf("--oidc-issuer: %w", err)
	}
	p := &Provider{config: c, redirectURL: redirectURL}
	_, err := p.secret()
	if err == nil {
		p.client, err = c.client()
	}
	return p, err
}

// secret reads the file at each use, so that it can be replaced.
func (p *Provider) secret() (string, error) {
	if p.config.SecretFile == "" {
		return "", nil
	}
	secret, err := reload.Text(p.config.SecretFile)
	if err != nil {
		return "", fmt.Errorf("--oidc-client-secret-file: %w", err)
	}
	return secret, nil
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err != nil {
		return nil, fault.New(corev1.Reason_REASON_UNAVAILABLE,
			"the identity provider cannot be reached; try again, or ask an operator to run lumen doctor").Because(err)
	}
	p.discovered.Store(found)
	return found, nil
}

// Problems says why nobody can sign in, if that is so.
func (p *Provider) Problems(ctx context.Context) []string {
	if _, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer); err != nil {
		return []string{fmt.Sprintf("identity provider: %.300s; check --oidc-issuer and --oidc-ca-file", err)}
	}
	return nil
}

func (p *Provider) oauth(found *oidc.Provider, secret string) *oauth2.Config {
	scopes := slices.DeleteFunc(slices.Clone(p.config.Scopes), func(s string) bool { return s == oidc.ScopeOpenID })
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: secret, Endpoint: found.Endpoint(), RedirectURL: p.redirectURL,
		Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}
}

// Challenge is the secrets of one sign-in, which only its browser can bring back.
type Challenge struct{ State, Nonce, Verifier string }

// Begin returns where to send a browser, and what Finish will need.
func (p *Provider) Begin(ctx context.Context) (string, Challenge, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return "", Challenge{}, err
	}
	c := Challenge{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return p.oauth(found, "").AuthCodeURL(c.State, oidc.Nonce(c.Nonce), oauth2.S256ChallengeOption(c.Verifier)), c, nil
}

// Finish returns the person whose browser came back with a code.
func (p *Provider) Finish(ctx context.Context, c Challenge, code string) (access.Person, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return access.Person{}, err
	}
	person, err := p.identify(oidc.ClientContext(ctx, p.client), found, c, code)
	if err != nil {
		return access.Person{}, fault.New(corev1.Reason_REASON_UNKNOWN_IDENTITY,
			"the identity provider did not confirm this sign-in; try again, and if it goes on, the console's log has the cause").Because(err)
	}
	return person, nil
}

func (p *Provider) identify(
	ctx context.Context, found *oidc.Provider, c Challenge, code string,
) (person access.Person, err error) {
	secret, err := p.secret()
	if err != nil {
		return person, err
	}
	tokens, err := p.oauth(found, secret).Exchange(ctx, code, oauth2.VerifierOption(c.Verifier))
	if err != nil {
		return person, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return person, err
	}
	if id.Nonce != c.Nonce {
		return person, errors.New("the ID token is for another sign-in")
	}
	var first, second claims
	if err := id.Claims(&first); err != nil {
		return person, err
	}
	// A provider may leave out of the token whatever its UserInfo endpoint gives.
	if (first.email() == "" || first[p.config.GroupsClaim] == nil) && found.UserInfoEndpoint() != "" {
		info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err != nil {
			return person, err
		}
		if info.Subject != id.Subject {
			return person, errors.New("UserInfo describes someone other than the ID token")
		}
		if err := info.Claims(&second); err != nil {
			return person, err
		}
	}
	return personOf(id.Subject, p.config.GroupsClaim, first, second), nil
}
