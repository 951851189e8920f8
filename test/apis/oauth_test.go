package apis_test

import (
	"crypto/rand"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/lumen/lumen/test/harness"
)

// The one client with this grant that the provider's example storage has.
const clientID, clientSecret = "sid1", "verysecret"

func TestClientCredentialsWorkAgainstZitadelsProvider(t *testing.T) {
	t.Parallel()
	const issuer = "https://login.example.com"
	config := &op.Config{CryptoKey: [32]byte{1}}
	provider := must(op.NewProvider(config, storage.NewStorage(storage.NewUserStore(issuer)), op.StaticIssuer(issuer),
		op.WithLogger(slog.New(slog.DiscardHandler))))
	login := harness.NewUpstream(t, "login.example.com", provider)
	var revoked sync.Map
	api := harness.NewUpstream(t, "api.example.com", guardedBy(func(r *http.Request) bool {
		// The provider's opaque token is its ID and subject, under its key.
		opened, err := provider.Crypto().Decrypt(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		_, gone := revoked.Load(r.Header.Get("Authorization"))
		return err == nil && strings.HasSuffix(opened, ":"+clientID) && !gone
	}))
	s := start(t, map[string]string{"client.secret": clientSecret + "\n", "connections.yaml": `connections:
  - name: billing
    url: https://api.example.com
    workspaces: [alpha]
    auth:
      client_credentials:
        token_url: https://login.example.com/oauth/token
        client_id: sid1
        client_secret_file: client.secret
        scopes: [openid]
`}, harness.Options{Upstreams: []*harness.Upstream{api, login}})
	get := s.provide(t, "alpha", "https://api.example.com", "billing")
	s.GrantStanding(t, "alpha", get, 10_000)
	attempt := s.StartAttempt(t, "alpha")
	wantRequests := func(tokens, calls int) {
		t.Helper()
		if len(login.Requests()) != tokens || len(api.Requests()) != calls {
			t.Fatalf("%d token requests and %d calls, want %d and %d", len(login.Requests()), len(api.Requests()), tokens, calls)
		}
	}

	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			if op, err := attempt.TryCall(t.Context(), get, item(rand.Text()), rand.Text()); op.GetState() != succeeded {
				t.Errorf("got %v, %v", op, err)
			}
		})
	}
	callers.Wait()
	wantRequests(1, 16)

	revoked.Store(api.Requests()[0].Header.Get("Authorization"), true)
	harness.WantState(t, attempt.Call(t, get, item("7"), "revoked"), failed, credentialRejected)
	wantRequests(1, 17)
	harness.WantState(t, attempt.Call(t, get, item("7"), "fresh"), succeeded)
	wantRequests(2, 18)

	// The token in hand is still good, so only the rotation can make a call fail.
	s.write(t, "client.secret", "not-the-secret")
	var key string
	harness.Eventually(t, "the old secret's token to be dropped", func() bool {
		key = rand.Text()
		_, err := attempt.TryCall(t.Context(), get, item("8"), key)
		return err != nil && strings.Contains(err.Error(), "invalid_client")
	})
	s.write(t, "client.secret", clientSecret)
	sent := len(api.Requests())
	harness.Eventually(t, "the same call to be sent, on the approval that it kept", func() bool {
		op, _ := attempt.TryCall(t.Context(), get, item("8"), key)
		return op.GetState() == succeeded
	})
	if len(api.Requests()) != sent+1 {
		t.Errorf("it was sent %d times", len(api.Requests())-sent)
	}
}
