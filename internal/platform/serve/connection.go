package serve

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/spiffe/go-spiffe/v2/bundle/x509bundle"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// connectionAge is about how long a connection takes new calls. A client that
// connects again looks up new replicas and shows its newest certificate.
const connectionAge = 5 * time.Minute

// connection remembers the check of a peer's certificate, which stands
// until the certificate expires or the bundle changes.
type connection struct {
	tls     *tls.Conn
	opened  time.Time
	maxAge  time.Duration
	checked atomic.Pointer[certificateCheck]
}

type certificateCheck struct {
	bundle *x509bundle.Bundle
	id     string
	until  time.Time
	err    error
}

type connectionKey struct{}

func withConnection(ctx context.Context, c net.Conn) context.Context {
	// The jitter keeps a client's connections to all replicas from turning over at once.
	maxAge := connectionAge - rand.N(connectionAge/5)
	return context.WithValue(ctx, connectionKey{}, &connection{tls: c.(*tls.Conn), opened: time.Now(), maxAge: maxAge})
}

func connectionOf(r *http.Request) *connection {
	return r.Context().Value(connectionKey{}).(*connection)
}

// answered slows a connection after BUSY, unless it is a service's, which carries the requests of many.
func (c *connection) answered(caller access.Caller, outcome string) {
	if outcome == fault.Name(corev1.Reason_REASON_BUSY) && !caller.Role.IsService() && caller.Via == "" {
		c.tls.NetConn().(*pacedConn).refused()
	}
}

// peer returns the SPIFFE ID at the other end.
func (c *connection) peer(bundle *x509bundle.Bundle, now time.Time) (string, error) {
	v := c.checked.Load()
	if v == nil || v.bundle != bundle || (v.err == nil && now.After(v.until)) {
		id, until, err := identity.Verify(c.tls.ConnectionState().PeerCertificates, bundle)
		v = &certificateCheck{bundle: bundle, id: id.String(), until: until, err: err}
		c.checked.Store(v)
	}
	return v.id, v.err
}

// dueForRenewal reports whether the peer should move to a new connection: this one is
// old, or has used up nine tenths of what its certificate had left.
func (c *connection) dueForRenewal(now time.Time) bool {
	v := c.checked.Load()
	return v.err != nil || now.Sub(c.opened) > min(c.maxAge, v.until.Sub(c.opened)/10*9)
}
