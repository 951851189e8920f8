package workercmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/bridge"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/pkg/worker"
)

type mcpFlags struct {
	attemptFlags
	serving           servingFlags
	stdio, rollover   bool
	listen, tokenFile string
	origins           []string
}

func mcpCommand(a *app.App) *cobra.Command {
	var flags mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Start an attempt and serve its tools to an MCP client",
		Long: `Start an attempt and serve its tools to an MCP client.

By default the bridge serves Streamable HTTP on loopback, behind a token made for
this run. Give a sandboxed agent the URL and the token, and keep the bridge
outside the sandbox.

With --stdio, the MCP client starts the bridge itself. That is for a laptop: an
agent with a shell as the same user can read the same keys, and is not contained.

The attempt stays open when the bridge stops, so that --resume can continue it.
With --stdio, one that made no call is ended.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(flags.check(cmd.Flags()), flags.serving.check()); err != nil {
				return err
			}
			return asWorker(a, 0, func(client *worker.Client) error { return serveMCP(cmd.Context(), a, client, flags) })
		},
	}
	fs := cmd.Flags()
	flags.bind(fs)
	flags.serving.bind(fs, mcpserver.Options{})
	fs.BoolVar(&flags.rollover, "rollover", false, "move to a new attempt when the deadline nears or the enabled tools change")
	fs.BoolVar(&flags.stdio, "stdio", false, "serve one client on standard input and output")
	fs.StringVar(&flags.listen, "listen", "127.0.0.1:7410", "the `address` to serve HTTP on; port 0 picks a free one")
	fs.StringVar(&flags.tokenFile, "token-file", "", "write this run's token to a `file` of mode 0600, and do not print it")
	fs.StringArrayVar(&flags.origins, "allow-origin", nil, "accept requests with this `Origin` header (repeatable)")
	for _, name := range []string{"listen", "token-file", "allow-origin"} {
		cmd.MarkFlagsMutuallyExclusive("stdio", name)
	}
	return cmd
}

func serveMCP(ctx context.Context, a *app.App, client *worker.Client, flags mcpFlags) error {
	state, err := stateFile("attempts")
	if err != nil {
		return err
	}
	// Listening comes first: a second bridge must not take an attempt over and
	// then find its port in use.
	var listener net.Listener
	access := bridge.Access{Token: rand.Text(), Origins: flags.origins}
	if !flags.stdio {
		if listener, err = net.Listen("tcp", flags.listen); err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		defer listener.Close()
	}
	if flags.tokenFile != "" {
		if err := app.WriteFile(flags.tokenFile, []byte(access.Token+"\n"), 0o600); err != nil {
			return err
		}
	}
	b, err := bridge.Start(ctx, bridge.Config{
		Client: client, Options: flags.options, Resume: flags.resume, Rollover: flags.rollover,
		Serving: flags.serving.Options, Materialize: flags.materialize, EndUnused: flags.stdio,
		StateDir: state, Log: slog.New(slog.NewTextHandler(a.Err, nil)),
	})
	if err != nil {
		return err
	}
	defer func() {
		if b.Close() {
			a.Warnf("The bridge has stopped. To continue its attempt, add --resume %s", b.AttemptID())
		}
	}()
	if flags.stdio {
		return b.ServeStdio(a.In, a.Out)
	}
	served := endpoint{URL: "http://" + listener.Addr().String() + mcpserver.Path, AttemptID: b.AttemptID()}
	if flags.tokenFile == "" {
		served.Token = access.Token
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		a.Warnf("warning: %s is not loopback, and the bridge speaks plain HTTP; use it only on a network private to the sandbox", address)
	}
	if err := showEndpoint(a, served, flags.tokenFile); err != nil {
		return err
	}
	return b.Serve(listener, access)
}

type endpoint struct {
	URL       string `json:"url"`
	Token     string `json:"token,omitzero"`
	AttemptID string `json:"attempt_id"`
}

func showEndpoint(a *app.App, e endpoint, tokenFile string) error {
	if a.JSON {
		return a.PrintJSONLine(e)
	}
	a.Printf("Serving attempt %s. Ctrl-C stops the bridge.\n", a.Paint(app.Strong, e.AttemptID))
	a.Fields("URL", e.URL, "Token", e.Token, "Token file", tokenFile)
	showClientConfiguration(a, e)
	return nil
}

func showClientConfiguration(a *app.App, e endpoint) {
	a.Heading("Client configuration")
	a.Printf(`  {"mcpServers": {"lumen": {"type": "http", "url": %q,`+"\n"+`    "headers": {"Authorization": %q}}}}`+"\n",
		e.URL, "Bearer "+cmp.Or(e.Token, "TOKEN"))
	a.NextForOthers("a reviewer decides on calls as they arrive", "approvals", "watch")
}
