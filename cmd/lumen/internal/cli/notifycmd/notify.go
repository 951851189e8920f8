// Package notifycmd is the commands for the console's webhooks.
package notifycmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	consolev1 "github.com/lumen/lumen/pkg/gen/lumen/console/v1"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	notify := &cobra.Command{Use: "notify", Short: "Try the webhooks that tell people what waits for them"}
	notify.AddCommand(&cobra.Command{
		Use:     "test [WEBHOOK]",
		Short:   "Have the console send a test message to one webhook, or to all",
		Example: "  lumen notify test payments-chat",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client := consolev1.NewWebhookServiceClient(a.Conn(app.Console))
			reply, err := client.TestWebhooks(cmd.Context(), &consolev1.TestWebhooksRequest{Name: strings.Join(args, "")})
			if err != nil {
				return err
			}
			var rows [][]string
			failed := 0
			for _, result := range reply.GetResults() {
				rows = append(rows, []string{result.GetName(), cmp.Or(result.GetFailure(), "delivered")})
				if !result.GetDelivered() {
					failed++
				}
			}
			if err := a.Print(reply, func() { a.Table([]string{"WEBHOOK", "RESULT"}, rows) }); err != nil || failed == 0 {
				return err
			}
			return app.Exit(app.ExitFailed, fmt.Errorf("%d of %d webhooks did not take the message; check their entries and receivers", failed, len(rows)))
		},
	})
	return []*cobra.Command{notify}
}
