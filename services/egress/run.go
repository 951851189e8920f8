// Package egress is the only service that opens sockets to MCP servers and HTTP
// APIs. It holds nothing durable and no provider's credential.
package egress

import (
	"context"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/httpapi"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/pkg/gen/lumen/egress/v1/egressv1connect"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/egress/internal/discovery"
	"github.com/lumen/lumen/services/egress/internal/drift"
	"github.com/lumen/lumen/services/egress/internal/mcp"
	"github.com/lumen/lumen/services/egress/internal/mcptool"
)

// Run serves until ctx ends, then lets calls finish and ends its sessions.
func Run(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	hosts, err := config.hosts()
	if err != nil {
		return err
	}
	srv, err := serve.Open(ctx, "egress", config.Serve)
	if err != nil {
		return err
	}
	defer srv.Close()
	guard, err := config.development.Guard(config.System, srv.Identity.ID(), srv.Addr())
	if err != nil {
		return err
	}
	if len(config.development.Routes) > 0 {
		srv.Log.Warn("development routes are set, and no other host is reached", "routes", config.development.Routes)
	}
	policy, err := srv.Dial("policy", config.Policy)
	if err != nil {
		return err
	}
	defer policy.Close()
	ledger := policyv1.NewDispatchServiceClient(policy)

	network := upstream.New(guard, config.network, hosts.allow, "lumen/"+buildinfo.Version())
	defer network.Close()
	client := mcp.NewClient(config.protocol, buildinfo.Version())
	defer client.Wait()
	mcpTools := mcptool.New(config.sessions, network, client, drift.NewReporter(ledger))
	defer mcpTools.Close()
	byKind := adapters{tool.MCP: mcpTools, tool.OpenAPI: httpapi.New(network, hosts.openAPI)}
	dispatcher := dispatch.New(srv, policy, byKind, config.callTimeout)
	defer dispatcher.Close()

	registerMetrics(srv.Metrics, network, mcpTools)
	srv.Ready("policy", serve.Healthy(policy))
	srv.Handle(egressv1connect.NewEgressServiceHandler(&handler{
		dispatcher: dispatcher,
		discovery:  &discovery.Service{Network: network, Client: client, Policy: ledger, Log: srv.Log, Timeout: config.sessions.Handshake},
	}, srv.Options()...))
	return srv.Serve(ctx)
}
