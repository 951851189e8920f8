// Package connectioncmd holds the commands that show connections.
package connectioncmd

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	group := &cobra.Command{Use: "connection", Short: "See the API credentials that a tool can be bound to"}
	group.AddCommand(listCommand(a))
	return []*cobra.Command{group}
}

func listCommand(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the connections of your workspaces",
		Long: `List the connections of your workspaces. A connection is a credential that the
apis service holds, and the URL under which it is sent. No secret is shown.
Bind one to an OpenAPI tool with lumen tool enable --connection NAME.`,
		Example: `  lumen connection list -w payments`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request := &apisv1.ListConnectionsRequest{Workspace: a.Scope()}
			response, err := apisv1.NewAPIServiceClient(a.Conn(app.APIs)).ListConnections(cmd.Context(), request)
			if err != nil {
				return err
			}
			err = app.Listing[*apisv1.Connection]{
				Key: "connections", Items: response.GetConnections(),
				None:    "There are no connections. An operator adds them to the apis service's --connections-file.",
				Headers: []string{"NAME", "URL", "KIND", "WORKSPACES", "STATE"}, Row: row,
			}.Print(a)
			for _, c := range response.GetConnections() {
				if c.GetProblem() != "" && !a.JSON {
					a.Warnf("Connection %s is broken: %s.", c.GetName(), c.GetProblem())
				}
			}
			return err
		},
	}
}

func row(c *apisv1.Connection) []string {
	state := "ok"
	if c.GetProblem() != "" {
		state = "broken"
	}
	return []string{c.GetName(), cmp.Or(c.GetUrl(), "-"), cmp.Or(c.GetKind(), "-"), strings.Join(c.GetWorkspaces(), ","), state}
}
