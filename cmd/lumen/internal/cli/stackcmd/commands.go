// Package stackcmd holds the commands that run a local stack and issue certificates.
package stackcmd

import (
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command { return []*cobra.Command{devCommand(a), pkiCommand(a)} }
