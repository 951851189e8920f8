package harness

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/pki"
)

// WebCA returns the CA that egress trusts on its development routes.
func WebCA() *pki.CA { return shared.webCA }

// WebCertificate returns a server certificate that egress accepts for the hosts.
func WebCertificate(hosts ...string) tls.Certificate {
	return must(WebCA().IssueWeb(pki.ValidFor(24*time.Hour), hosts...)).TLS()
}

// Upstream is an HTTPS server on loopback that stands for a public host.
type Upstream struct {
	Host string
	// Address is 127.0.0.1:PORT.
	Address string
	Server  *httptest.Server

	mu       sync.Mutex
	handler  http.Handler
	requests []Request
}

// Request is what an Upstream received, less the body.
type Request struct {
	Method, Host, URI string
	Header            http.Header
}

// NewUpstream serves handler over HTTP/2 and HTTP/1.1 until the test ends. Each
// adjust may change the server before it starts.
func NewUpstream(t testing.TB, host string, handler http.Handler, adjust ...func(*httptest.Server)) *Upstream {
	u := &Upstream{Host: host, handler: handler}
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(u.serve))
	u.Server.TLS = &tls.Config{Certificates: []tls.Certificate{WebCertificate(host, "127.0.0.1")}, NextProtos: []string{"h2", "http/1.1"}}
	u.Server.EnableHTTP2 = true
	u.Server.Config.ErrorLog = log.New(io.Discard, "", 0)
	for _, f := range adjust {
		f(u.Server)
	}
	u.Server.StartTLS()
	u.Address = u.Server.Listener.Addr().String()
	t.Cleanup(func() {
		u.Server.CloseClientConnections()
		u.Server.Close()
	})
	return u
}

// HTTP1 is an adjust for NewUpstream that turns HTTP/2 off.
func HTTP1(server *httptest.Server) {
	server.EnableHTTP2, server.TLS.NextProtos = false, []string{"http/1.1"}
}

func (u *Upstream) serve(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	u.requests = append(u.requests, Request{r.Method, r.Host, r.RequestURI, r.Header.Clone()})
	handler := u.handler
	u.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// Wrap puts middleware around the present handler, or in its place.
func (u *Upstream) Wrap(middleware func(next http.Handler) http.Handler) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.handler = middleware(u.handler)
}

// Requests returns every request so far, in order of arrival.
func (u *Upstream) Requests() []Request {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.requests)
}
