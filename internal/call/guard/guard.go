// Package guard opens connections to public addresses only, or to the ranges
// that an operator gave one connection. A host is resolved once, every answer is
// judged, and the dialer is handed a judged address and never a name.
package guard

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Resolver looks up a name's addresses, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer opens a connection, as *net.Dialer does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// System is the network beneath the guard. Its zero value is the machine's.
type System struct {
	Resolver Resolver
	Dialer   Dialer
	Roots    *x509.CertPool
}

// Guard is safe for concurrent use.
type Guard struct {
	system System
	routes Routes
	reach  Reach
	// tickets lets a new connection resume an earlier TLS session with its host.
	tickets tls.ClientSessionCache
}

// New returns a Guard. While it has routes, it reaches those hosts and no other.
func New(system System, routes Routes) *Guard {
	if system.Resolver == nil {
		// The C library's lookup cannot be cancelled, and a partial answer could
		// hide the private address in a mixed one.
		system.Resolver = &net.Resolver{PreferGo: true, StrictErrors: true}
	}
	if system.Dialer == nil {
		system.Dialer = &net.Dialer{}
	}
	return &Guard{system: system, routes: routes, tickets: tls.NewLRUClientSessionCache(256)}
}

// Origin is a host that passed the address rules, and its port.
type Origin struct {
	host string
	port uint16
}

// Parse applies the rules that need no lookup to a public endpoint.
func Parse(endpoint string) (*url.URL, Origin, error) { return originOf(address.CheckURL(endpoint)) }

// Parse is the function Parse, within g's reach.
func (g *Guard) Parse(endpoint string) (*url.URL, Origin, error) {
	if len(g.reach.Networks) == 0 {
		return Parse(endpoint)
	}
	return originOf(address.CheckPrivateURL(endpoint))
}

func originOf(u *url.URL, err error) (*url.URL, Origin, error) {
	if err != nil {
		return nil, Origin{}, fault.New(corev1.Reason_REASON_ADDRESS_REFUSED, "%v; Lumen calls public https endpoints only", err)
	}
	origin := Origin{host: u.Hostname(), port: 443}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		origin.port = uint16(port)
	}
	return u, origin, nil
}

// Host returns the host, in lower case.
func (o Origin) Host() string { return o.host }

// Port returns the port.
func (o Origin) Port() uint16 { return o.port }

func (o Origin) String() string { return net.JoinHostPort(o.host, strconv.Itoa(int(o.port))) }

// Pin resolves an origin, and refuses it unless every answer is within reach.
func (g *Guard) Pin(ctx context.Context, origin Origin) (*Pin, error) {
	pin := &Pin{guard: g, host: origin.host}
	if len(g.routes) > 0 {
		to, ok := g.routes[origin.host]
		if !ok {
			return nil, fault.New(corev1.Reason_REASON_ADDRESS_REFUSED,
				"host %q is refused: this service has development routes and reaches no other host; add a route for it, or start without routes", origin.host)
		}
		pin.addrs = []netip.AddrPort{to}
		return pin, nil
	}
	answers, err := g.resolve(ctx, origin.host)
	if err != nil {
		return nil, err
	}
	for _, addr := range answers {
		if refusal, ok := errors.AsType[*address.Refusal](g.reach.checkAddr(addr)); ok {
			// The address stays out of the message: an agent could map a private network with it.
			return nil, fault.New(corev1.Reason_REASON_ADDRESS_REFUSED,
				"host %q resolves to an address that is refused: %s; every address of a host must be %s",
				origin.host, refusal.Rule, g.reach).Because(refusal)
		}
		pin.addrs = append(pin.addrs, netip.AddrPortFrom(addr.Unmap(), origin.port))
	}
	return pin, nil
}

func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	// The final dot keeps the resolver from trying search domains.
	answers, err := g.system.Resolver.LookupNetIP(ctx, "ip", host+".")
	switch {
	case ctx.Err() != nil:
		return nil, Interrupted(ctx, "looking up "+host)
	case err != nil || len(answers) == 0:
		return nil, fault.New(corev1.Reason_REASON_UPSTREAM_UNREACHABLE, "no address was found for host %q; check its name, or try again later", host).Because(err)
	}
	return answers, nil
}

// Interrupted explains why ctx ended during an activity, such as "looking up x".
func Interrupted(ctx context.Context, activity string) *fault.Error {
	cause := context.Cause(ctx)
	if why, ok := errors.AsType[*fault.Error](cause); ok {
		return why
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		return fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT, "time ran out while %s", activity).Because(cause)
	}
	return fault.New(corev1.Reason_REASON_CANCELLED, "the call was cancelled while %s", activity).Because(cause)
}
