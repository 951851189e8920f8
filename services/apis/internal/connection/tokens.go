package connection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/apis/internal/connfile"
)

const (
	fetchTimeout = 20 * time.Second
	// A token is replaced with a quarter of its life left, which outlasts the
	// wait for Begin, and after maxTokenAge whatever its life.
	maxTokenAge = time.Hour
	// maxFetchPause bounds the time for which a failed fetch answers for later ones.
	maxFetchPause = 30 * time.Second
)

// tokens gets access tokens by OAuth's client credentials grant.
type tokens struct {
	connection string
	config     clientcredentials.Config
	client     *http.Client
	current    atomic.Pointer[token]

	// turn is a lock on the rest, which a waiter can give up on.
	turn    chan struct{}
	failure *fault.Error
	pause   backoff.Backoff
	retry   time.Time
}

type token struct {
	*Credential
	replace time.Time
}

func newTokens(e connfile.Entry, secret string, endpoint *upstream.Endpoint) *tokens {
	target := url.Values{"audience": {e.Auth.Audience}, "resource": {e.Auth.Resource}}
	maps.DeleteFunc(target, func(_ string, values []string) bool { return values[0] == "" })
	return &tokens{
		connection: e.Name,
		config: clientcredentials.Config{
			ClientID: e.Auth.Name, ClientSecret: secret, TokenURL: endpoint.URL().String(), Scopes: e.Auth.Scopes,
			EndpointParams: target,
		},
		client: &http.Client{
			Transport:     guarded{endpoint},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		turn:  make(chan struct{}, 1),
		pause: backoff.Backoff{First: time.Second, Max: maxFetchPause},
	}
}

// guarded carries requests to one judged origin, and no other.
type guarded struct{ endpoint *upstream.Endpoint }

func (g guarded) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Accept", "application/json")
	return g.endpoint.Fetch(req.Context(), req)
}

func (t *tokens) ready() *Credential {
	// By the wall clock, which runs on while a machine is suspended.
	if current := t.current.Load(); current != nil && time.Now().Round(0).Before(current.replace) {
		return current.Credential
	}
	return nil
}

func (t *tokens) discard(refused *Credential) {
	if current := t.current.Load(); current != nil && current.Credential == refused {
		t.current.CompareAndSwap(current, nil)
	}
}

// fetch makes one request at a time. Callers who waited for it share its token or its failure.
func (t *tokens) fetch(ctx context.Context) (*Credential, error) {
	bounded, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-bounded.Done():
		return nil, guard.Interrupted(bounded, "waiting for a token of connection "+t.connection)
	}
	if ready := t.ready(); ready != nil {
		return ready, nil
	}
	if time.Now().After(t.retry) {
		fetched, err := t.request(bounded)
		if err == nil {
			t.pause.Reset()
			t.current.Store(fetched)
			return fetched.Credential, nil
		}
		if ctx.Err() != nil { // this caller left, which says nothing of the server
			return nil, guard.Interrupted(ctx, "waiting for a token of connection "+t.connection)
		}
		t.failure, t.retry = t.explain(err), time.Now().Add(t.pause.Next())
	}
	return nil, t.failure.With(fault.RetryAfter, (time.Until(t.retry).Truncate(time.Second) + time.Second).String())
}

func (t *tokens) request(ctx context.Context) (*token, error) {
	asked := time.Now()
	got, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil {
		return nil, err
	}
	value := got.AccessToken
	if len(value) > maxSecretBytes || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("no header can carry the token")
	}
	use := maxTokenAge
	if !got.Expiry.IsZero() {
		use = min(use, got.Expiry.Sub(asked)/4*3)
	}
	id, secret := t.config.ClientID, t.config.ClientSecret
	credential := inHeader("Authorization", "Bearer "+value, value, secret, url.QueryEscape(id)+":"+url.QueryEscape(secret))
	return &token{credential, asked.Add(use)}, nil
}

// errorCodes are those of RFC 6749 and RFC 8707. Nothing else of an answer is repeated, since it may echo the secret.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
	"invalid_target", "access_denied",
}

// explain wraps nothing: the library's errors quote the URL and the answer.
func (t *tokens) explain(err error) *fault.Error {
	because := func(reason corev1.Reason, cause string) *fault.Error {
		return fault.New(reason, "connection %s got no token, so the call was not sent: %s", t.connection, cause)
	}
	if why, ok := errors.AsType[*fault.Error](err); ok {
		return because(why.Reason, why.Message)
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return because(corev1.Reason_REASON_UPSTREAM_MALFORMED, "the answer holds none; an operator must check its token_url")
	}
	status := refusal.Response.StatusCode
	said := fmt.Sprintf("its token_url answered HTTP %d", status)
	if slices.Contains(errorCodes, refusal.ErrorCode) {
		said += " (" + refusal.ErrorCode + ")"
	}
	switch {
	case status/100 == 3:
		return because(corev1.Reason_REASON_UPSTREAM_REDIRECT, said+", a redirect; an operator must give the final URL")
	case status == http.StatusTooManyRequests:
		return because(corev1.Reason_REASON_RATE_LIMITED, said+"; try again later")
	case status >= 500:
		return because(corev1.Reason_REASON_UPSTREAM_ERROR, said+"; try again later")
	}
	return because(corev1.Reason_REASON_CREDENTIAL_REJECTED, said+"; an operator must check its URL, client, secret and scopes")
}
