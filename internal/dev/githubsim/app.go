package githubsim

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
)

// The one app that the stand-in knows. As on GitHub, its user's ID is not the app's.
const (
	AppID    = 424242
	BotID    = 90001
	BotLogin = appSlug + "[bot]"
	appSlug  = "lumen-demo"
)

// A token with no repositories, owner or expiry is good for all, for ever.
type token struct {
	owner          string
	repositories   []string
	write          bool
	known, expires time.Time
}

func (t token) covers(r *repository) bool {
	return (t.owner == "" || t.owner == r.owner) && (t.repositories == nil || slices.Contains(t.repositories, r.name))
}

// RotateKey revokes the app's private key and makes another. Tokens minted with
// the old key stay valid, as they do on GitHub.
func (s *Server) RotateKey() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return fmt.Errorf("make the app's key: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = key
	return nil
}

// AppCredential returns a credential file with the app's ID and current key.
func (s *Server) AppCredential() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(s.key)})
	return fmt.Appendf(nil, "app_id: %d\nprivate_key: |\n  %s\n", AppID, strings.ReplaceAll(strings.TrimSpace(string(key)), "\n", "\n  "))
}

// TokenCredential makes value an installation token for every repository, and
// returns a credential file that holds it.
func (s *Server) TokenCredential(value string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens[value] = token{write: true}
	return []byte("token: " + value + "\n")
}

// RevokeTokens ends every token issued so far.
func (s *Server) RevokeTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tokens)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (s *Server) asApp(handle handler) handler {
	return func(r *http.Request) reply {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(bearer(r), &claims, func(*jwt.Token) (any, error) { return &s.key.PublicKey, nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithIssuer(strconv.Itoa(AppID)))
		switch {
		case err != nil || claims.IssuedAt == nil:
			return problem(http.StatusUnauthorized, "A JSON web token could not be decoded")
		case time.Until(claims.ExpiresAt.Time) > 10*time.Minute:
			return problem(http.StatusUnauthorized, "The JSON web token expires too far in the future")
		}
		return handle(r)
	}
}

func (s *Server) asInstallation(handle func(*http.Request, token) reply) handler {
	return func(r *http.Request) reply {
		t, ok := s.tokens[bearer(r)]
		lagging := time.Now().Before(t.known)
		if lagging && s.options.TokenLagStatus == http.StatusForbidden {
			return problem(http.StatusForbidden, "Resource not accessible by integration")
		}
		if !ok || lagging || !t.expires.IsZero() && time.Now().After(t.expires) {
			return problem(http.StatusUnauthorized, "Bad credentials")
		}
		return s.limits.spend(func() reply { return handle(r, t) })
	}
}

func (s *Server) getApp(*http.Request) reply {
	return answer(http.StatusOK, struct {
		ID   int64  `json:"id"`
		Slug string `json:"slug"`
	}{AppID, appSlug})
}

func (s *Server) getInstallation(r *http.Request) reply {
	repo := s.repositoryAt(r)
	switch {
	case repo == nil:
		return notFound(r)
	case repo.renamed:
		return s.redirect(r, fmt.Sprintf("/repositories/%d/installation", repo.id))
	}
	return answer(http.StatusOK, struct {
		ID   int64  `json:"id"`
		Slug string `json:"app_slug"`
	}{repo.installation, appSlug})
}

func (s *Server) mint(r *http.Request) reply {
	var ask struct {
		Repositories []string          `json:"repositories"`
		Permissions  map[string]string `json:"permissions"`
	}
	if json.UnmarshalRead(r.Body, &ask) != nil {
		return problem(http.StatusBadRequest, "Problems parsing JSON")
	}
	t := token{write: ask.Permissions == nil || ask.Permissions["issues"] == "write", expires: time.Now().Add(s.options.TokenLife)}
	t.known = time.Now().Add(s.options.TokenLag)
	for _, repo := range s.repositories {
		if strconv.FormatInt(repo.installation, 10) == r.PathValue("id") {
			t.owner = repo.owner
		}
	}
	if t.owner == "" {
		return notFound(r)
	}
	for _, name := range ask.Repositories {
		if s.repositories[t.owner+"/"+strings.ToLower(name)] == nil {
			return problem(http.StatusUnprocessableEntity, "A repository does not exist or is not accessible to the installation")
		}
		t.repositories = append(t.repositories, strings.ToLower(name))
	}
	value := fmt.Sprintf("ghs_%d_%s.%s.%s", AppID, s.options.TokenStem, rand.Text(), rand.Text())
	s.tokens[value] = t
	return answer(http.StatusCreated, struct {
		Token   string    `json:"token"`
		Expires time.Time `json:"expires_at"`
	}{value, t.expires.UTC().Truncate(time.Second)})
}

func getUser(r *http.Request, _ token) reply {
	if r.PathValue("login") != BotLogin {
		return notFound(r)
	}
	return answer(http.StatusOK, Bot())
}

func getViewer(*http.Request, token) reply {
	body := fmt.Appendf(nil, `{"data":{"viewer":{"login":%q,"databaseId":%d}}}`, BotLogin, BotID)
	return reply{status: http.StatusOK, header: http.Header{}, body: body}
}
