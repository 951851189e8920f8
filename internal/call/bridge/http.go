package bridge

import (
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/lumen/lumen/internal/call/mcpserver"
)

// Access says who may use the bridge over HTTP.
type Access struct {
	// Token must be each request's bearer token.
	Token string
	// Origins are those that a request may name.
	Origins []string
}

// Serve serves Streamable HTTP on listener until the bridge's context ends.
func (b *Bridge) Serve(listener net.Listener, access Access) error {
	authenticate := func(_ context.Context, token string) (mcpserver.Session, error) {
		if subtle.ConstantTimeCompare([]byte(token), []byte(access.Token)) != 1 {
			return nil, mcpserver.ErrUnauthorized
		}
		return session{b}, nil
	}
	mux := http.NewServeMux()
	mux.Handle(mcpserver.Path, ownHostOnly(b.server.Handler(mcpserver.Access{Authenticate: authenticate, Origins: access.Origins})))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-b.serving.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.serving), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

// ownHostOnly refuses a request that came over loopback under another host's name, as a web page's does after it has
// pointed its own name there.
func ownHostOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		host := (&url.URL{Host: r.Host}).Hostname()
		named, _ := netip.ParseAddr(host)
		if local != nil && local.IP.IsLoopback() && host != "localhost" && !named.IsLoopback() {
			http.Error(w, "on loopback, the Host must be localhost or a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
