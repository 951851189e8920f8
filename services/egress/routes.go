package egress

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spiffe/go-spiffe/v2/spiffeid"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/identity"
)

// guard builds the guard of an egress with this identity and address. Routes
// lead past the address rules, so only a development stack may have them.
func (c *Config) guard(self spiffeid.ID, listening net.Addr) (*guard.Guard, error) {
	routes, err := guard.ParseRoutes(c.routes)
	if err != nil {
		return nil, fmt.Errorf("--dev-route: %w", err)
	}
	if len(routes) == 0 {
		if c.routeCA != "" {
			return nil, errors.New("--dev-route-ca is trusted only for routed hosts; add a --dev-route, or leave it out")
		}
		return guard.New(c.System, nil), nil
	}
	if domain := self.TrustDomain().Name(); domain != identity.DevTrustDomain {
		return nil, fmt.Errorf("--dev-route needs a certificate in the development trust domain %s, and this one is in %s; remove the route", identity.DevTrustDomain, domain)
	}
	if tcp, ok := listening.(*net.TCPAddr); !ok || !tcp.IP.IsLoopback() {
		return nil, fmt.Errorf("--dev-route needs --listen on a loopback address, not %s; use 127.0.0.1, or remove the route", listening)
	}
	system := c.System
	if c.routeCA != "" {
		pem, err := os.ReadFile(c.routeCA)
		if err != nil {
			return nil, fmt.Errorf("--dev-route-ca: %w", err)
		}
		if system.Roots = x509.NewCertPool(); !system.Roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--dev-route-ca: %s holds no PEM certificate", c.routeCA)
		}
	}
	return guard.New(system, routes), nil
}
