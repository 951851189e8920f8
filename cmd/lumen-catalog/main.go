// Command lumen-catalog runs the catalog service.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/catalog"
)

func main() {
	var config catalog.Config
	serve.Main(serve.Program{
		Name:        "lumen-catalog",
		Summary:     "Imports packages and API descriptions, and serves their immutable versions.",
		Bind:        config.Bind,
		Run:         func(ctx context.Context) error { return catalog.Run(ctx, config) },
		Subcommands: []serve.Subcommand{database.MigrateCommand(catalog.Schema())},
	})
}
