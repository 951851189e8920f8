// Command lumen-egress calls MCP servers and HTTP APIs on behalf of workers.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/egress"
)

func main() {
	var config egress.Config
	serve.Main(serve.Program{
		Name:    "lumen-egress",
		Summary: "Call MCP servers and HTTP APIs on behalf of workers",
		Bind:    config.Bind,
		Run:     func(ctx context.Context) error { return egress.Run(ctx, config) },
	})
}
