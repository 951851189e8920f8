// Package doctorcmd holds the commands that diagnose a deployment.
package doctorcmd

import (
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/internal/cli/app"
)

// Commands returns the package's top-level commands.
func Commands(*app.App) []*cobra.Command { return nil }
