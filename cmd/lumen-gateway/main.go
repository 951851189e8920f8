// Command lumen-gateway serves every sandbox's tools and skills at one MCP endpoint.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/gateway"
)

func main() {
	var config gateway.Config
	serve.Main(serve.Program{
		Name:    "lumen-gateway",
		Summary: "Serve every sandbox's tools and skills at one MCP endpoint",
		Bind:    config.Bind,
		Run:     func(ctx context.Context) error { return gateway.Run(ctx, config) },
	})
}
