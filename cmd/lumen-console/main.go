// Command lumen-console runs the review console.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/console"
)

func main() {
	var config console.Config
	serve.Main(serve.Program{
		Name:    "lumen-console",
		Summary: "Lets people review calls and extensions in a browser, and tells webhooks what waits for them.",
		Bind:    config.Bind,
		Run:     func(ctx context.Context) error { return console.Run(ctx, config) },
	})
}
