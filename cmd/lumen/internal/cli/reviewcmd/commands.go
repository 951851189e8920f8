// Package reviewcmd holds the commands that take a version from the catalog to
// an enabled tool.
package reviewcmd

import (
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	catalog := &cobra.Command{Use: "catalog", Short: "Inspect the versions that operators have imported"}
	catalog.AddCommand(catalogList(a), catalogShow(a), catalogCat(a))
	installation := &cobra.Command{Use: "installation", Short: "See what workspaces have installed, now and before"}
	installation.AddCommand(installationList(a), installationShow(a), installationHistory(a))
	tools := &cobra.Command{Use: "tool", Short: "List, enable and disable the tools of installed extensions"}
	tools.AddCommand(toolList(a), toolShow(a), toolEnable(a), toolDisable(a), toolDrift(a))
	return []*cobra.Command{catalog, preview(a), install(a), uninstall(a), installation, tools}
}
