// Package consolecmd holds the command that lets a certificate's holder into the console.
package consolecmd

import (
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	consolev1 "github.com/lumen/lumen/pkg/gen/lumen/console/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	console := &cobra.Command{Use: "console", Short: "Review calls and extensions in a browser"}
	console.AddCommand(open(a))
	return []*cobra.Command{console}
}

func open(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "open [PATH]",
		Short: "Print a link that signs a browser in as this context's identity",
		Long: `Prints a link to the console that works once, within a minute. Whoever opens it acts
as this context's identity for an hour, so do not share it.`,
		Example: "  lumen console open\n  lumen console open '/calls?state=ambiguous'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && !strings.HasPrefix(args[0], "/") {
				return app.Usagef("%q is not a path of the console; begin it with /, as in /calls", args[0])
			}
			console, err := consolev1.NewConsoleServiceClient(a.Conn(app.Console)).GetConsole(cmd.Context(), &consolev1.GetConsoleRequest{})
			if err != nil {
				return err
			}
			link, err := policyv1.NewSignInServiceClient(a.Conn(app.Policy)).IssueSignInLink(cmd.Context(), &policyv1.IssueSignInLinkRequest{})
			if err != nil {
				return err
			}
			address := console.GetLinkUrl() + "?" + url.Values{"token": {link.GetToken()}, "next": args}.Encode()
			return a.Print(map[string]string{"url": address, "expire_time": review.Time(link.GetExpireTime())}, func() {
				a.Printf("Open this link within a minute. It works once.\n\n  %s\n", address)
			})
		},
	}
}
