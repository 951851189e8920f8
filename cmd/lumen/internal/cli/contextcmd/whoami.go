package contextcmd

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func whoami(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "whoami",
		Short: "Show your identity, role and workspaces, as policy sees them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, err := a.Context()
			if err != nil {
				return err
			}
			me, err := corev1.NewIdentityServiceClient(a.Conn(app.Policy)).WhoAmI(cmd.Context(), &corev1.WhoAmIRequest{})
			if err != nil {
				return err
			}
			return a.Print(me, func() {
				a.Printf("%s\n", a.Paint(app.Strong, me.GetIdentity()))
				a.Fields(
					"Role", me.GetRole(),
					"Workspaces", strings.Join(me.GetWorkspaces(), ", "),
					"Default workspace", chosen.Workspace,
					"Context", chosen.Name,
					"Policy", chosen.Policy.Address+", version "+me.GetServiceVersion(),
					"Problems", strings.Join(me.GetProblems(), "; "),
				)
			})
		},
	}
}
