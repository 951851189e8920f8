package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"github.com/lumen/lumen/test/harness"
)

const (
	clientID, clientSecret = "lumen", "client-secret-of-the-test"
	password               = "password"
)

// directory is the provider's people. Each signs in by the part of their address before the @.
type directory struct{}

func (directory) ExampleClientID() string { return clientID }

func (d directory) GetUserByUsername(name string) *storage.User { return d.GetUserByID(name) }

func (directory) GetUserByID(id string) *storage.User {
	user := &storage.User{ID: id, Username: id, Password: password, Email: id + "@example.org", EmailVerified: true}
	if id == "impostor" {
		user.Email, user.EmailVerified = "kim@example.org", false
	}
	return user
}

// provider is zitadel/oidc's example provider, with a groups claim.
type provider struct {
	*storage.Storage
	url     string
	clients map[string]*storage.Client
	// otherSubject has UserInfo describe someone else.
	otherSubject atomic.Bool
}

func (p *provider) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, tokenID, subject, origin string) error {
	err := p.Storage.SetUserinfoFromToken(ctx, info, tokenID, subject, origin)
	if subject == "sam" {
		// Far more than a cookie holds.
		groups := []string{"on-call"}
		for i := range 500 {
			groups = append(groups, fmt.Sprintf("mailing-list-number-%d", i))
		}
		info.AppendClaims("groups", groups)
	}
	if p.otherSubject.Load() {
		info.Subject = "someone-else"
	}
	return err
}

// newWorldWithProvider returns a world whose people sign in through a provider.
func newWorldWithProvider(t testing.TB, o harness.Options) (*world, *provider) {
	server := httptest.NewUnstartedServer(nil)
	p := &provider{url: "http://" + server.Listener.Addr().String(), clients: map[string]*storage.Client{}}
	p.Storage = storage.NewStorageWithClients(directory{}, p.clients)
	server.Config.Handler = exampleop.SetupServer(p.url, p, slog.New(slog.DiscardHandler), false)

	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte("\ufeff"+clientSecret+"\r\n"), 0o600))
	if o.People = people; o.Flags == nil {
		o.Flags = map[harness.Service][]string{}
	}
	o.Flags[harness.Console] = []string{
		"--oidc-issuer", p.url, "--oidc-client-id", clientID, "--oidc-client-secret-file", secret, "--contact", "#lumen-help",
	}
	w := newWorld(t, o)
	p.clients[clientID] = storage.WebClient(clientID, clientSecret, w.origin+"/signin/callback")
	server.Start()
	t.Cleanup(server.Close)
	return w, p
}

// logIn fills in the provider's form, which must be the page, and follows where it leads.
func (v *visitor) logIn(t testing.TB, page reply, name string) reply {
	t.Helper()
	page.want(t, http.StatusOK, `name="password"`)
	address, _, _ := strings.Cut(page.URL, "?")
	return v.send(t, http.MethodPost, address, values("id", page.field("id"), "username", name, "password", password))
}

// callback returns the address to which the provider would send the browser back.
func (v *visitor) callback(t testing.TB, page reply, name string) string {
	t.Helper()
	next := v.staying().logIn(t, page, name).header.Get("Location")
	for !strings.HasPrefix(next, v.origin) {
		next = v.staying().get(t, next).header.Get("Location")
	}
	return next
}
