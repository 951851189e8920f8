package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/credential"
	"github.com/lumen/lumen/services/github/internal/target"
)

// Access is what a token may do with issues.
type Access string

// The levels of access.
const (
	Read  Access = "read"
	Write Access = "write"
)

// Token is an installation token.
type Token struct {
	Secret credential.Secret
	// Life is how long it had left when GitHub issued it.
	Life time.Duration
}

type identified struct {
	ID   int64  `json:"id"`
	Slug string `json:"slug"`
}

func (l *Line) identify(ctx context.Context, call, path string, secret credential.Secret) (identified, error) {
	got, _, err := do[identified](ctx, l, request{call: call, method: http.MethodGet, url: l.client.base.String() + path, secret: secret, status: http.StatusOK, limit: maxObjectBytes})
	if err == nil && got.ID <= 0 {
		return identified{}, malformed()
	}
	return got, err
}

// Mint returns a token for the issues of one repository, and nothing else.
func (l *Line) Mint(ctx context.Context, jwt credential.Secret, repository target.Repository, access Access) (Token, error) {
	installation, err := l.identify(ctx, "get_installation", fmt.Sprintf("/repos/%s/installation", repository), jwt)
	if err != nil {
		return Token{}, notGranted(err, "the app cannot see "+repository.String())
	}
	payload, err := json.Marshal(struct {
		Repositories []string          `json:"repositories"`
		Permissions  map[string]Access `json:"permissions"`
	}{[]string{repository.Name()}, map[string]Access{"issues": access}})
	if err != nil {
		return Token{}, err
	}
	got, header, err := do[struct {
		Token   string    `json:"token"`
		Expires time.Time `json:"expires_at"`
	}](ctx, l, request{
		call: "mint_token", method: http.MethodPost, url: fmt.Sprintf("%s/app/installations/%d/access_tokens", l.client.base, installation.ID),
		secret: jwt, body: payload, status: http.StatusCreated, limit: maxObjectBytes,
	})
	if err != nil {
		return Token{}, notGranted(err, fmt.Sprintf("the app may not %s the issues of %s", access, repository))
	}
	secret, err := credential.NewSecret(got.Token)
	if err != nil {
		return Token{}, malformed()
	}
	return Token{Secret: secret, Life: got.Expires.Sub(clockOf(header, time.Now()))}, nil
}

// notGranted rewords the 404 and 422 of the app's own routes, which are about no issue.
func notGranted(err error, observed string) error {
	refusal, _ := errors.AsType[*Error](err)
	switch reason := fault.ReasonOf(err); {
	case refusal != nil && refusal.wrongVersion:
	case reason == corev1.Reason_REASON_ISSUE_NOT_FOUND, reason == corev1.Reason_REASON_UPSTREAM_ERROR && EffectOf(err) == Refused:
		return Explain(corev1.Reason_REASON_GITHUB_FORBIDDEN, observed)
	}
	return err
}

// BotID returns the ID of the user that an app comments as.
func (l *Line) BotID(ctx context.Context, jwt, token credential.Secret) (int64, error) {
	app, err := l.identify(ctx, "get_app", "/app", jwt)
	if err != nil {
		return 0, notGranted(err, "the app cannot read its own name")
	}
	user, err := l.identify(ctx, "get_user", "/users/"+url.PathEscape(app.Slug+"[bot]"), token)
	return user.ID, notGranted(err, "the app cannot read its own user")
}

// ViewerID returns the ID of the user that a token comments as. Only GraphQL
// tells an installation token that.
func (l *Line) ViewerID(ctx context.Context, token credential.Secret) (int64, error) {
	endpoint := *l.client.base
	endpoint.Path = strings.TrimSuffix(endpoint.Path, "/v3") + "/graphql"
	got, _, err := do[struct {
		Data struct {
			Viewer struct {
				ID int64 `json:"databaseId"`
			} `json:"viewer"`
		} `json:"data"`
	}](ctx, l, request{
		call: "get_viewer", method: http.MethodPost, url: endpoint.String(),
		secret: token, body: []byte(`{"query":"{viewer{login databaseId}}"}`), status: http.StatusOK, limit: maxObjectBytes,
	})
	if err == nil && got.Data.Viewer.ID <= 0 {
		return 0, fault.New(corev1.Reason_REASON_GITHUB_FORBIDDEN, "GitHub did not say whose the token is; give the connector the app's ID and private key instead")
	}
	return got.Data.Viewer.ID, notGranted(err, "the token cannot read its own user")
}
