// Package packagecmd holds the commands that check, discover and import agent plugins.
package packagecmd

import (
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{checkCommand(a), newCommand(a), discoverCommand(a), reviewCommand(a), importCommand(a)}
}
