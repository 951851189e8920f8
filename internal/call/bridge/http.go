package bridge

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Path is where the bridge answers over HTTP.
const Path = "/mcp"

const (
	// Few clients close their sessions, so the oldest make way.
	maxSessions = 1024
	// From this revision on, MCP has no sessions.
	sessionlessSince = "2026-07-28"
	connectionKey    = "connection"
)

// Access says who may use the bridge over HTTP.
type Access struct {
	// Token must be each request's bearer token.
	Token string
	// Origins are those that a request may name. One that names none, as
	// programs other than browsers do, needs only the token.
	Origins []string
}

// Serve serves Streamable HTTP on listener until the bridge's context ends.
func (b *Bridge) Serve(listener net.Listener, access Access) error {
	server := &http.Server{Handler: b.handler(access), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	defer context.AfterFunc(b.serving, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (b *Bridge) handler(access Access) http.Handler {
	server := func(*http.Request) *mcp.Server { return b.server }
	sessions := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxMessageBytes})
	sessionless := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxMessageBytes, Stateless: true, PropagateRequestCancellation: true})
	mux := http.NewServeMux()
	mux.HandleFunc(Path, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= sessionlessSince {
			sessionless.ServeHTTP(w, r)
			return
		}
		if r.Header.Get("Mcp-Session-Id") == "" {
			b.evictSessions()
		}
		sessions.ServeHTTP(w, r)
	})
	return access.guard(mux)
}

func (b *Bridge) evictSessions() {
	open := slices.DeleteFunc(slices.Collect(b.server.Sessions()), func(s *mcp.ServerSession) bool { return s.ID() == "" })
	for _, session := range open[:max(0, len(open)-maxSessions+1)] {
		// Close waits for the session's calls.
		go session.Close()
	}
}

func (a Access) guard(next http.Handler) http.Handler {
	verify := func(_ context.Context, token string, r *http.Request) (*auth.TokenInfo, error) {
		if subtle.ConstantTimeCompare([]byte(token), []byte(a.Token)) != 1 {
			return nil, fmt.Errorf("%w: each run of lumen mcp prints a new one", auth.ErrInvalidToken)
		}
		// The SDK demands an expiry, and passes nothing else of a request to a handler.
		return &auth.TokenInfo{Expiration: time.Now().Add(time.Hour), Extra: map[string]any{connectionKey: r.Context()}}, nil
	}
	authorized := auth.RequireBearerToken(verify, nil)(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, origin := range r.Header.Values("Origin") {
			if !slices.Contains(a.Origins, origin) {
				http.Error(w, "this Origin is not allowed; see lumen mcp --allow-origin", http.StatusForbidden)
				return
			}
		}
		authorized.ServeHTTP(w, r)
	})
}

// connectionOf returns a context that ends when the request's answer can no
// longer be delivered. A client that times out may only hang up, which before
// 2026 cancels nothing.
func connectionOf(ctx context.Context, request *mcp.CallToolRequest) context.Context {
	if request.Extra != nil && request.Extra.TokenInfo != nil {
		if connection, ok := request.Extra.TokenInfo.Extra[connectionKey].(context.Context); ok {
			return connection
		}
	}
	return ctx
}
