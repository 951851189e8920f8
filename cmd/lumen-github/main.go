// Command lumen-github runs the GitHub connector.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/github"
)

func main() {
	var config github.Config
	serve.Main(serve.Program{
		Name:    "lumen-github",
		Summary: "Reads GitHub issues and posts approved comments. It alone holds the GitHub credential.",
		Bind:    config.Bind,
		Run:     func(ctx context.Context) error { return github.Run(ctx, config) },
	})
}
