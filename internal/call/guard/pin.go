package guard

import (
	"context"
	"crypto/tls"
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/call/fence"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// patience is how long one address may stay silent while another is untried.
const patience = 3 * time.Second

// Pin is a host and the addresses that were judged for it.
type Pin struct {
	guard *Guard
	host  string
	addrs []netip.AddrPort
	// first indexes the address to start with: the one after the last that failed.
	first atomic.Int32
}

// Conn is a TLS connection, and the fence beneath it.
type Conn struct {
	*tls.Conn
	Fence *fence.Conn
}

// Dial connects to one of the pinned addresses, and verifies that the server
// holds a certificate for the host's name.
func (p *Pin) Dial(ctx context.Context) (*Conn, error) {
	socket, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(socket, &tls.Config{
		ServerName: p.host, RootCAs: p.guard.system.Roots, MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"}, ClientSessionCache: p.guard.tickets,
	})
	if err = conn.HandshakeContext(ctx); err == nil {
		return &Conn{conn, socket}, nil
	}
	_ = socket.Close()
	if ctx.Err() != nil {
		return nil, Interrupted(ctx, "shaking hands with "+p.host)
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fault.New(corev1.Reason_REASON_UPSTREAM_TLS, "the certificate of %s is not accepted: %.300q; its owner must mend it", p.host, invalid.Err.Error()).Because(err)
	}
	return nil, fault.New(corev1.Reason_REASON_UPSTREAM_UNREACHABLE, "the TLS handshake with %s failed; check that it serves HTTP/1.1 over TLS 1.2 or later, or try again", p.host).Because(err)
}

func (p *Pin) connect(ctx context.Context) (*fence.Conn, error) {
	var failures error
	first := int(p.first.Load())
	for tried := range p.addrs {
		i := (first + tried) % len(p.addrs)
		conn, err := p.try(ctx, p.addrs[i], tried == len(p.addrs)-1)
		if err == nil {
			return conn, nil
		}
		if ctx.Err() != nil {
			return nil, Interrupted(ctx, "connecting to "+p.host)
		}
		p.first.Store(int32(i + 1))
		failures = errors.Join(failures, err)
	}
	return nil, fault.New(corev1.Reason_REASON_UPSTREAM_UNREACHABLE, "no address of %s accepts a connection; it may be down, so try again later", p.host).Because(failures)
}

func (p *Pin) try(ctx context.Context, addr netip.AddrPort, last bool) (*fence.Conn, error) {
	if !last {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	socket, err := p.guard.system.Dialer.DialContext(ctx, "tcp", addr.String())
	if err != nil {
		return nil, err
	}
	return fence.New(socket)
}
