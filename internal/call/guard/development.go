package guard

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/pflag"
	"github.com/spiffe/go-spiffe/v2/spiffeid"

	"github.com/lumen/lumen/internal/platform/identity"
)

// Development is the flags that route hosts to loopback.
type Development struct {
	Routes []string
	CAFile string
}

// Bind defines the flags.
func (d *Development) Bind(fs *pflag.FlagSet) {
	fs.StringSliceVar(&d.Routes, "dev-route", nil,
		"for development, send a host to loopback and reach no other: `HOST=127.0.0.1:PORT` (repeatable)")
	fs.StringVar(&d.CAFile, "dev-route-ca", "", "PEM `file` with the authority of the routed servers")
}

// Guard builds the guard of a service with this identity and address. Routes
// lead past the address rules, so only a development stack may have them.
func (d *Development) Guard(system System, self spiffeid.ID, listening net.Addr) (*Guard, error) {
	routes, err := ParseRoutes(d.Routes)
	if err != nil {
		return nil, fmt.Errorf("--dev-route: %w", err)
	}
	if len(routes) == 0 {
		if d.CAFile != "" {
			return nil, errors.New("--dev-route-ca is trusted only for routed hosts; add a --dev-route, or leave it out")
		}
		return New(system, nil), nil
	}
	if domain := self.TrustDomain().Name(); domain != identity.DevTrustDomain {
		return nil, fmt.Errorf("--dev-route needs a certificate in the development trust domain %s, and this one is in %s; "+
			"remove the route", identity.DevTrustDomain, domain)
	}
	if tcp, ok := listening.(*net.TCPAddr); !ok || !tcp.IP.IsLoopback() {
		return nil, fmt.Errorf("--dev-route needs --listen on a loopback address, not %s; use 127.0.0.1, or remove the route", listening)
	}
	if d.CAFile != "" {
		pem, err := os.ReadFile(d.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--dev-route-ca: %w", err)
		}
		if system.Roots = x509.NewCertPool(); !system.Roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--dev-route-ca: %s holds no PEM certificate", d.CAFile)
		}
	}
	return New(system, routes), nil
}
