// Command lumen-policy runs the policy service.
package main

import (
	"context"

	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/policy"
)

func main() {
	var config policy.Config
	serve.Main(serve.Program{
		Name:        "lumen-policy",
		Summary:     "Decides what each workspace may call, and records every call.",
		Bind:        config.Bind,
		Run:         func(ctx context.Context) error { return policy.Run(ctx, config) },
		Subcommands: []serve.Subcommand{database.MigrateCommand(policy.Schema())},
	})
}
