// Package apis is the connector for HTTP APIs that need a credential. It alone
// holds the operator's connections, and sends each credential only where its
// own file says, whatever a document or policy asks.
package apis

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/pkg/gen/lumen/apis/v1/apisv1connect"
	"github.com/lumen/lumen/services/apis/internal/adapter"
	"github.com/lumen/lumen/services/apis/internal/connection"
)

// Run serves until ctx ends and the calls in flight have finished.
func Run(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	allowed, err := config.allowed()
	if err != nil {
		return err
	}
	srv, err := serve.Open(ctx, "apis", config.Serve)
	if err != nil {
		return err
	}
	defer srv.Close()
	public, err := config.development.Guard(guard.System{}, srv.Identity.ID(), srv.Addr())
	if err != nil {
		return err
	}
	if routes := config.development.Routes; len(routes) > 0 {
		srv.Log.Warn("development routes are set, and no other host is reached", "routes", routes)
	}
	network := upstream.New(public, config.network, allowed, "lumen/"+buildinfo.Version())
	defer network.Close()

	connections := connection.NewSet(config.connectionsFile, public, network, srv.Log)
	if _, err := connections.Refresh(); err != nil {
		return fmt.Errorf("--connections-file: %w", err)
	}
	srv.Watch("connections", connections.Refresh)
	report(srv, connections)

	policy, err := srv.Dial("policy", config.Policy)
	if err != nil {
		return err
	}
	defer policy.Close()
	srv.Ready("policy", serve.Healthy(policy))
	dispatcher := dispatch.New(srv, policy, adapter.New(connections), config.callTimeout)
	defer dispatcher.Close()
	srv.Handle(apisv1connect.NewAPIServiceHandler(&handler{dispatcher, connections}, srv.Options()...))
	return srv.Serve(ctx)
}

// report tells lumen doctor and the metrics of connections that cannot be used.
func report(srv *serve.Server, connections *connection.Set) {
	srv.Problems(func(context.Context) []string { return connections.Problems() })
	srv.Warnings(func(context.Context) []string {
		if len(connections.All()) > 0 {
			return nil
		}
		return []string{"connections: there are none; write the file that --connections-file names"}
	})
	promauto.With(srv.Metrics).NewGaugeFunc(
		prometheus.GaugeOpts{Name: "lumen_apis_broken_connections", Help: "Entries of the connections file that cannot be used."},
		func() float64 { return float64(len(connections.Problems())) })
}
