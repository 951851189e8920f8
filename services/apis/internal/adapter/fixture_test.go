package adapter_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/dev/fakenet"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/apis/internal/adapter"
	"github.com/lumen/lumen/services/apis/internal/connection"
)

// Addresses that only the recording dialer sees. It leads both to the test's own server.
const public, private = "11.0.0.1", "10.20.0.5"

// fixture is the adapter over a fake network, with the test in the dispatcher's place.
type fixture struct {
	t       *testing.T
	folder  string
	net     *fakenet.Network
	set     *connection.Set
	adapter *adapter.Adapter

	mu       sync.Mutex
	requests []*http.Request
	token    http.HandlerFunc // answers /token
}

// start takes the resolver's answers, in turn. Unless trusted, the server's authority is only in ca.pem.
func start(t *testing.T, trusted bool, answers ...[]string) *fixture {
	f := &fixture{t: t, folder: t.TempDir()}
	server := httptest.NewUnstartedServer(http.HandlerFunc(f.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	roots, loopback := x509.NewCertPool(), server.Listener.Addr().String()
	if trusted {
		roots.AddCert(server.Certificate())
	}
	f.net = &fakenet.Network{Answers: answers, Servers: map[string]string{public + ":443": loopback, private + ":443": loopback}}
	g := guard.New(guard.System{Resolver: f.net, Dialer: f.net, Roots: roots}, nil)
	network := upstream.New(g, upstream.DefaultLimits(), func(o guard.Origin) bool { return o.Host() != "denied.example.com" }, "test")
	t.Cleanup(func() { network.Close(); server.Close() })
	f.set = connection.NewSet(filepath.Join(f.folder, "connections.yaml"), g, network, slog.New(slog.DiscardHandler))
	f.adapter = adapter.New(f.set)
	f.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.write("secret", "the-secret")
	return f
}

func (f *fixture) serve(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	f.mu.Lock()
	f.requests = append(f.requests, r)
	issued, token := len(f.requests), f.token
	f.mu.Unlock()
	switch w.Header().Set("Content-Type", "application/json"); {
	case r.URL.Path != "/token":
	case token != nil:
		token(w, r)
	default:
		fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":3600}`, issued)
	}
}

func (f *fixture) issueBy(handler http.HandlerFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.token = handler
}

func (f *fixture) received(path string) []*http.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.requests), func(r *http.Request) bool { return r.URL.Path != path })
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.check(os.WriteFile(filepath.Join(f.folder, name), []byte(content), 0o600))
}

func (f *fixture) refresh() {
	f.t.Helper()
	_, err := f.set.Refresh()
	f.check(err)
}

// connect writes the file, with a connection c0, c1… for each entry's further keys.
func (f *fixture) connect(entries ...string) {
	f.t.Helper()
	text := "connections:\n"
	for i, rest := range entries {
		text += fmt.Sprintf("- {name: c%d, url: 'https://api.example.com/v2', workspaces: [alpha], %s}\n", i, rest)
	}
	f.write("connections.yaml", text)
	f.refresh()
}

func callOf(connection string) *dispatch.Call {
	return &dispatch.Call{Workspace: "alpha", ToolID: "api/openapi:op", Connection: connection, Arguments: "{}", Definition: &tool.Definition{
		Kind: tool.OpenAPI, Endpoint: "https://api.example.com/v2", Binding: []byte(`{"method":"GET","path":"/items"}`),
	}}
}

// send takes a call through the dispatcher's steps. The error is from before Begin.
func (f *fixture) send(call *dispatch.Call) error {
	request, err := f.adapter.Prepare(call)
	if err != nil {
		return err
	}
	defer request.Close()
	if !request.Warm() {
		if err := request.Connect(f.t.Context()); err != nil {
			return err
		}
	}
	if record := request.Send(f.t.Context(), dispatch.Grant{}).Record(); record.GetResult() == nil {
		f.t.Errorf("got %v", record)
	}
	return nil
}

func (f *fixture) want(connection, reason string) {
	f.t.Helper()
	if err := f.send(callOf(connection)); fault.Name(fault.ReasonOf(err)) != reason {
		f.t.Fatalf("got %s (%v), want %q", fault.Name(fault.ReasonOf(err)), err, reason)
	}
}

// last returns the API's last request.
func (f *fixture) last() *http.Request {
	requests := f.received("/v2/items")
	return requests[len(requests)-1]
}

const (
	bearer = "auth: {bearer: {token_file: secret}}"
	oauth  = "auth: {client_credentials: {token_url: 'https://login.example.com/token', client_id: id, client_secret_file: secret, scopes: [a, b]}}"
)
