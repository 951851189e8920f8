package stackcmd

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
)

func devCommand(a *app.App) *cobra.Command {
	var settings devSettings
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run all of Lumen on this machine, until Ctrl-C",
		Long: `Runs the seven services and a PostgreSQL on loopback, with a CA of their own, and
adds the contexts dev-operator, dev-reviewer, dev-worker and dev-auditor. It
prints the URLs of the console and the gateway, which are plain HTTP on loopback.

The data stays in --dir for the next start. With LUMEN_DATABASE_URL set to a
superuser's URL, the database is kept on that server.`,
		Example: `  lumen dev
  lumen dev --workspaces support,billing --allow-host api.example.com
  lumen dev --connections-file connections.yaml --webhooks-file webhooks.yaml
  lumen dev --dev-route mcp.example.com=127.0.0.1:8443 --dev-route-ca ca.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A closed terminal stops the stack in order, as Ctrl-C does.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			return runDev(ctx, a, settings)
		},
	}
	settings.bind(cmd.Flags())
	return cmd
}

func runDev(ctx context.Context, a *app.App, settings devSettings) (err error) {
	if err := settings.complete(a.Scope()); err != nil {
		return err
	}
	config, err := settings.stackConfig()
	if err != nil {
		return err
	}
	lock, err := lockState(settings.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := settings.createWebhooksFile(); err != nil {
		return err
	}

	a.Warnf("Starting Lumen in %s", settings.dir)
	config.Postgres, err = postgres.Start(ctx, postgres.Config{
		URL: os.Getenv(postgres.URLVariable), Dir: filepath.Join(settings.dir, "postgres"), Bin: settings.postgresBin,
		Download: postgres.Download{Mirror: settings.postgresMirror, Announce: func() { a.Warnf("PostgreSQL is not installed; downloading it, once") }},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.Postgres.Stop()) }()
	stack, err := localstack.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Stop()) }()

	summary, err := describe(stack, config.Postgres, settings)
	if err != nil {
		return err
	}
	if err := summary.print(a); err != nil {
		return err
	}
	if err := firstExit(ctx, stack, config.Postgres); err != nil {
		return err
	}
	a.Warnf("Stopping. The data stays in %s", settings.dir)
	return nil
}

// firstExit waits for a process to end unasked, or returns nil once ctx is done.
func firstExit(ctx context.Context, stack *localstack.Stack, server *postgres.Server) error {
	exits := make(chan error, len(stack.Replicas())+1)
	for _, replica := range stack.Replicas() {
		go func() { exits <- replica.Exit() }()
	}
	if server.Local() {
		go func() {
			<-server.Process().Done()
			exits <- errors.New("PostgreSQL stopped; " + server.LogFile() + " ends:\n" + child.Tail(server.LogFile()))
		}()
	}
	select {
	case err := <-exits:
		return err
	case <-ctx.Done():
		return nil
	}
}
