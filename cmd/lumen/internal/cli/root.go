// Package cli assembles the lumen command from the packages under it.
package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/approvalcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/connectioncmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/consolecmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/contextcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/doctorcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleetcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/ledgercmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/notifycmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/openapicmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/packagecmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/reviewcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/skillscmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/stackcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/switchcmd"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/workercmd"
	"github.com/lumen/lumen/internal/platform/buildinfo"
)

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	a := app.New(in, out, errOut)
	defer a.Close()
	root := newRoot(a)
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)

	// Whatever fails before a command's own code runs is a usage error.
	started := false
	walk(root, func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	})
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = a.Lost()
	}
	if err == nil {
		return int(app.ExitOK)
	}
	if !started {
		err = app.Usagef("%s\nusage: %s\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.UseLine(), cmd.CommandPath())
	}
	failure := app.Describe(err)
	if ctx.Err() != nil {
		failure.Code = app.ExitInterrupted
	}
	a.Report(failure)
	return int(failure.Code)
}

func newRoot(a *app.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "lumen",
		Short: "Govern the skills and tools that hosted agents use",
		Long: `Lumen governs the skills, remote MCP tools, HTTP APIs and GitHub calls of hosted agents.

An operator imports a reviewed package. A reviewer installs it in a workspace,
enables one tool and approves its calls. Each step prints the next command.

To try it on this machine, run "lumen dev".`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.Bind(root.PersistentFlags())
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", contextcmd.Complete))
	section(root, "Set up", stackcmd.Commands(a), contextcmd.Commands(a), doctorcmd.Commands(a), notifycmd.Commands(a))
	section(root, "Import (operator)", packagecmd.Commands(a), openapicmd.Commands(a))
	section(root, "Review, install and enable (reviewer)", reviewcmd.Commands(a), fleetcmd.Commands(a), connectioncmd.Commands(a))
	section(root, "Approve calls (reviewer)", approvalcmd.Commands(a), consolecmd.Commands(a))
	section(root, "See what happened", ledgercmd.Commands(a))
	section(root, "Stop things (operator)", switchcmd.Commands(a))
	section(root, "Run an agent (worker)", workercmd.Commands(a), skillscmd.Commands(a))
	walk(root, func(cmd *cobra.Command) {
		if cmd != root && !cmd.Runnable() {
			cmd.Args = knownSubcommand
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	})
	return root
}

// section adds commands under a title of the help. A command whose name is
// taken gives its subcommands to the first of that name.
func section(root *cobra.Command, title string, commands ...[]*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range slices.Concat(commands...) {
		i := slices.IndexFunc(root.Commands(), func(other *cobra.Command) bool { return other.Name() == cmd.Name() })
		if i >= 0 {
			root.Commands()[i].AddCommand(cmd.Commands()...)
			continue
		}
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// knownSubcommand keeps a mistyped subcommand from printing help and succeeding.
func knownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("%q has no command %q; it has: %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walk(sub, visit)
	}
}
