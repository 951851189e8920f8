// Package gatewaytest opens sessions and spreads their requests over a stack's gateways, for tests with any MCP client.
package gatewaytest

import (
	"cmp"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

// Session is what `lumen session open` printed.
type Session struct {
	URL       string `json:"url"`
	Token     string `json:"token"`
	AttemptID string `json:"attempt_id"`
	// Transport carries its requests; by default http.DefaultTransport.
	Transport http.RoundTripper `json:"-"`
}

// Open opens a session as a worker, with the CLI's flags.
func Open(t testing.TB, worker *harness.Client, args ...string) (s Session) {
	t.Helper()
	out := worker.MustCLI(t, append([]string{"session", "open", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(out), &s); err != nil {
		t.Fatalf("%v in %q", err, out)
	}
	return s
}

// At returns the session as it is reached at another URL.
func (s Session) At(url string) Session {
	s.URL = url
	return s
}

// RoundTrip adds the session's token to a request.
func (s Session) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+s.Token)
	return cmp.Or(s.Transport, http.DefaultTransport).RoundTrip(r)
}

// RoundRobin returns a proxy that gives each request to the next running gateway, and never repeats one.
func RoundRobin(s *harness.Stack) http.Handler {
	var turn atomic.Int64
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			running := slices.DeleteFunc(s.Processes(harness.Gateway), func(p *harness.Process) bool { return !p.Running() })
			r.Out.URL, _ = url.Parse(running[turn.Add(1)%int64(len(running))].WebURL) // The stack made it.
		},
		Transport: &http.Transport{DisableKeepAlives: true}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
}

// Serve serves a proxy on loopback until the test ends, and returns its MCP URL.
func Serve(t testing.TB, proxy http.Handler) string {
	server := httptest.NewServer(proxy)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL + "/mcp"
}
