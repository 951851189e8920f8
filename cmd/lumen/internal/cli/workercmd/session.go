package workercmd

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/pkg/worker"
)

const tokenFileUsage = "write the token to a `file` of mode 0600, and do not print it"

func sessionCommand(a *app.App) *cobra.Command {
	cmd := &cobra.Command{Use: "session", Short: "Hand an attempt to a sandbox, as a URL and a token for the gateway"}
	cmd.AddCommand(openCommand(a), replaceTokenCommand(a))
	return cmd
}

func openCommand(a *app.App) *cobra.Command {
	var (
		options   worker.SessionOptions
		serving   servingFlags
		tokenFile string
	)
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Start an attempt, and print the URL and token that an MCP client needs",
		Long: `Start an attempt, and print the URL and token that an MCP client needs.

The gateway serves the attempt, so nothing keeps running here. The token lasts
until the attempt's deadline, or until "lumen attempt end". Without --wait and
--short-names, the gateway's own settings apply.`,
		Example: `  lumen session open --task "triage ticket 812" --budget 20 --search`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(checkOptions(options.Options), serving.check()); err != nil {
				return err
			}
			options.Search = serving.Search
			if cmd.Flags().Changed("wait") {
				options.Wait = &serving.Wait
			}
			if cmd.Flags().Changed("short-names") {
				options.ShortNames = &serving.ShortNames
			}
			return asWorker(a, terminalRetry, func(client *worker.Client) error {
				return open(cmd.Context(), a, client, options, tokenFile)
			})
		},
	}
	bindOptions(cmd.Flags(), &options.Options)
	serving.bind(cmd.Flags(), mcpserver.Options{ShortNames: true, Wait: 45 * time.Second})
	cmd.Flags().StringVar(&tokenFile, "token-file", "", tokenFileUsage)
	return cmd
}

func open(ctx context.Context, a *app.App, client *worker.Client, options worker.SessionOptions, tokenFile string) error {
	session, err := client.OpenSession(ctx, options)
	if err != nil {
		return err
	}
	if err := handOver(a, session, tokenFile, "Opened a session for attempt %s.\n"); err != nil {
		return errors.Join(err, client.End(ctx, session.AttemptID))
	}
	return nil
}

func replaceTokenCommand(a *app.App) *cobra.Command {
	var tokenFile string
	cmd := &cobra.Command{
		Use:   "replace-token ID",
		Short: "Give a session a new token, and kill the old one",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return asWorker(a, terminalRetry, func(client *worker.Client) error {
				session, err := client.ReplaceSessionToken(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return handOver(a, session, tokenFile, "Attempt %s has a new token. The old one no longer works.\n")
			})
		},
	}
	cmd.Flags().StringVar(&tokenFile, "token-file", "", tokenFileUsage)
	return cmd
}

type openedSession struct {
	endpoint
	Deadline time.Time `json:"deadline"`
}

func handOver(a *app.App, session worker.Session, tokenFile, headline string) error {
	opened := openedSession{endpoint{URL: session.URL, Token: session.Token, AttemptID: session.AttemptID}, session.Deadline}
	if tokenFile != "" {
		if err := app.WriteFile(tokenFile, []byte(session.Token+"\n"), 0o600); err != nil {
			return err
		}
		opened.Token = ""
	}
	return a.Print(opened, func() {
		a.Printf(headline, a.Paint(app.Strong, opened.AttemptID))
		a.Fields("URL", opened.URL, "Token", opened.Token, "Token file", tokenFile, "Deadline", opened.Deadline.Format(time.RFC3339))
		showClientConfiguration(a, opened.endpoint)
		a.Next("when the work is done", a.InScope("attempt", "end", opened.AttemptID)...)
	})
}
