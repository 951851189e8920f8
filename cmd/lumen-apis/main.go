// Command lumen-apis calls HTTP APIs that need a credential, on behalf of workers.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/apis"
)

func main() {
	var config apis.Config
	serve.Main(serve.Program{
		Name:    "lumen-apis",
		Summary: "Call HTTP APIs that need a credential, on behalf of workers",
		Bind:    config.Bind,
		Run:     func(ctx context.Context) error { return apis.Run(ctx, config) },
	})
}
