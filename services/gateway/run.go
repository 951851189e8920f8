// Package gateway serves every sandbox's tools and skills at one MCP endpoint. It holds nothing durable: policy knows
// each token, and the ledger each call, so any replica takes any request.
package gateway

import (
	"context"
	"fmt"
	"net/http"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/gateway/internal/session"
)

// Run serves until ctx ends. It then answers waiting calls as pending, and lets sends finish.
func Run(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	srv, err := serve.Open(ctx, "gateway", config.Serve)
	if err != nil {
		return err
	}
	defer srv.Close()
	conns := map[string]*grpc.ClientConn{}
	for service, peer := range config.peers {
		if peer.Address == "" {
			continue
		}
		if conns[service], err = srv.Dial(service, *peer); err != nil {
			return err
		}
		defer conns[service].Close()
	}
	srv.Ready("policy", serve.Healthy(conns["policy"]))

	sessions := session.NewRegistry(srv, caller.Connect(conns), config.defaults)
	defer sessions.Close()
	server := mcpserver.New(ctx, mcpserver.Config{Drain: config.Serve.DrainTimeout})
	defer server.Close()
	mux := http.NewServeMux()
	mux.Handle(mcpserver.Path, server.Handler(mcpserver.Access{Authenticate: sessions.Authenticate, Origins: config.origins}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	address, err := srv.ListenWeb(config.web, mux)
	if err != nil {
		return err
	}
	srv.Log.Info("mcp listening", "address", address.String(), "tls", config.web.Cert != "")
	return srv.Serve(ctx)
}
