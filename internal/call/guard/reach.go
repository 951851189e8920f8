package guard

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/netip"

	"github.com/lumen/lumen/internal/call/address"
)

// Reach is an operator's word on where the host of one connection is. The zero
// Reach is the public internet, under the system's authorities.
type Reach struct {
	// Networks, if there are any, are the only ranges that the host may resolve to.
	Networks address.Networks
	// CA, if set, is the PEM of the only authorities to trust.
	CA []byte
	// AlsoPublic adds both to the public internet and the system's authorities, in place of replacing them.
	AlsoPublic bool
}

// With returns a Guard over the same network and routes, with another reach.
func (g *Guard) With(reach Reach) (*Guard, error) {
	with := &Guard{system: g.system, routes: g.routes, reach: reach, tickets: tls.NewLRUClientSessionCache(1)}
	if reach.CA == nil {
		return with, nil
	}
	roots := x509.NewCertPool()
	if reach.AlsoPublic && g.system.Roots != nil {
		roots = g.system.Roots.Clone()
	} else if reach.AlsoPublic {
		var err error
		if roots, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
	}
	if !roots.AppendCertsFromPEM(reach.CA) {
		return nil, errors.New("it holds no PEM certificate")
	}
	with.system.Roots = roots
	return with, nil
}

func (r Reach) checkAddr(addr netip.Addr) error {
	switch {
	case len(r.Networks) == 0:
		return address.CheckAddr(addr)
	case r.AlsoPublic && address.CheckAddr(addr) == nil:
		return address.CheckPrivateHost(addr.String()) // one metadata service has a public address
	}
	return r.Networks.CheckAddr(addr)
}

// String completes "an address must be".
func (r Reach) String() string {
	switch {
	case len(r.Networks) == 0:
		return "public"
	case r.AlsoPublic:
		return "public, or in the connection's networks"
	}
	return "in the connection's networks"
}
