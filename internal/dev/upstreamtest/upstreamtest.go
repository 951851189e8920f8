// Package upstreamtest gives a test a Network that reaches one loopback server.
package upstreamtest

import (
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/upstream"
)

// Host is the name that is routed to the server.
const Host = "mcp.example.com"

// Serve starts handler, and returns a Network with the default limits and the server's URL.
func Serve(t testing.TB, handler http.Handler) (*upstream.Network, *url.URL) {
	return ServeWithin(t, upstream.DefaultLimits(), handler)
}

// ServeWithin is Serve with other limits.
func ServeWithin(t testing.TB, limits upstream.Limits, handler http.Handler) (*upstream.Network, *url.URL) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	routes := guard.Routes{Host: netip.MustParseAddrPort(server.Listener.Addr().String())}
	network := upstream.New(guard.New(guard.System{Roots: roots}, routes), limits, func(guard.Origin) bool { return true }, "lumen-test")
	t.Cleanup(func() {
		network.Close()
		server.CloseClientConnections()
		server.Close()
	})
	return network, &url.URL{Scheme: "https", Host: Host}
}
