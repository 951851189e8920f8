// Package switchcmd holds the commands with which an operator takes authority
// away everywhere at once.
package switchcmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{suspend(a), resume(a), revoke(a), switches(a), afterRestore(a)}
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the audit log (required)")
}

// check refuses --workspace, which would seem to narrow a switch and cannot.
func check(a *app.App, cmd *cobra.Command) error {
	if a.Scope() != "" {
		return app.Usagef("%s acts on every workspace, so it takes no --workspace; for one tool in one workspace, use `lumen tool disable`", cmd.CommandPath())
	}
	return app.Require(cmd, "the audit log records why", "reason")
}

func kinds() []string { return []string{"tool", "host", "workspace", "connection"} }

func parseKind(word string) (policyv1.SwitchKind, error) {
	if !slices.Contains(kinds(), word) {
		return 0, app.Usagef("%q is not one of: %s", word, strings.Join(kinds(), ", "))
	}
	return render.ParseEnum[policyv1.SwitchKind](word)
}

func printEffect(a *app.App, effect *policyv1.SwitchEffect) {
	a.Fields(
		"Enabled tools covered", render.Number(effect.GetTools()),
		"Unsent calls refused", render.Number(effect.GetRefusedCalls()),
		"Calls in flight cancelled", render.Number(effect.GetCancelledCalls()),
	)
	if effect.GetCancelledCalls() > 0 {
		a.Next("a cancelled call may have left; find those that need settling", "operation", "list", "--state", "dispatched,ambiguous")
	}
}

func suspend(a *app.App) *cobra.Command {
	req := &policyv1.SuspendRequest{}
	cmd := &cobra.Command{
		Use:   "suspend tool|host|workspace|connection TARGET --reason WHY",
		Short: "Stop a tool, a host, a connection or a workspace at once",
		Long: `Suspends a tool, a host or a connection in every workspace, or one whole workspace.
Once the command has returned, no call that it covers begins. Unsent calls are
refused, and calls in flight are cancelled.`,
		Example:   `  lumen suspend host docs.example.com --reason "incident 4821"`,
		Args:      cobra.ExactArgs(2),
		ValidArgs: kinds(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Target = args[1]
			if req.Kind, err = parseKind(args[0]); err != nil {
				return err
			}
			if err := check(a, cmd); err != nil {
				return err
			}
			reply, err := a.Policy().Suspend(cmd.Context(), req)
			if err != nil {
				return err
			}
			if reply.GetEffect().GetTools() == 0 {
				a.Warnf("warning: this covers no enabled tool; check the spelling against `lumen tool list --enabled`")
			}
			return a.Print(reply, func() {
				a.Printf("Suspended %s %s.\n", args[0], args[1])
				printEffect(a, reply.GetEffect())
				a.Next("when it is safe again", "resume", args[0], args[1], "--reason", "WHY")
			})
		},
	}
	reasonFlag(cmd, &req.Note)
	return cmd
}

func resume(a *app.App) *cobra.Command {
	req := &policyv1.ResumeRequest{}
	cmd := &cobra.Command{
		Use:       "resume tool|host|workspace|connection TARGET --reason WHY",
		Short:     "Lift a suspension",
		Long:      "Lifts a suspension. The calls that it refused stay refused: workers ask again.",
		Args:      cobra.ExactArgs(2),
		ValidArgs: kinds(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Target = args[1]
			if req.Kind, err = parseKind(args[0]); err != nil {
				return err
			}
			if err := check(a, cmd); err != nil {
				return err
			}
			reply, err := a.Policy().Resume(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() { a.Printf("Resumed %s %s. The calls that were refused stay refused.\n", args[0], args[1]) })
		},
	}
	reasonFlag(cmd, &req.Note)
	return cmd
}

func revoke(a *app.App) *cobra.Command {
	req := &policyv1.RevokeVersionRequest{}
	cmd := &cobra.Command{
		Use:   "revoke VERSION_DIGEST --reason WHY",
		Short: "Withdraw a version from every workspace, for good",
		Long: `Revokes a version: its calls stop, attempts no longer get its tools or skills, and
nobody can install it again. This cannot be undone, so it takes the whole digest.
For a pause, use "lumen suspend".`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.VersionDigest = args[0]
			if _, err := digest.Parse(args[0]); err != nil {
				return app.Usagef("%v; `lumen catalog show %s` prints the whole version digest", err, printable.ShellWord(args[0]))
			}
			if err := check(a, cmd); err != nil {
				return err
			}
			reply, err := a.Policy().RevokeVersion(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				a.Printf("Revoked version %s for good.\n", args[0])
				printEffect(a, reply.GetEffect())
				a.Next("see who needs another version", "installation", "list", "--version-digest", args[0])
			})
		},
	}
	reasonFlag(cmd, &req.Note)
	return cmd
}

func switches(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "switches",
		Short: "List the suspensions and revocations in force",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := a.Switches(cmd.Context())
			if err != nil {
				return err
			}
			return app.Listing[*policyv1.Switch]{
				Key: "switches", Items: all, None: "Nothing is suspended or revoked.",
				Headers: []string{"KIND", "TARGET", "SINCE", "BY", "REASON"},
				Row: func(s *policyv1.Switch) []string {
					return []string{render.Enum(s.GetKind()), s.GetTarget(), render.Time(s.GetSetTime()), s.GetSetBy(), s.GetNote()}
				},
			}.Print(a)
		},
	}
}

func afterRestore(a *app.App) *cobra.Command {
	req := &policyv1.ResetAfterRestoreRequest{}
	cmd := &cobra.Command{
		Use:   "after-restore --reason WHY",
		Short: "End the authority that a restored database may hold twice",
		Long: `A restored database can hold approvals that were spent after the backup was made. This
cancels every attempt and unsent call, makes dispatched calls ambiguous and revokes
every standing approval. Run it before egress, github and apis start again.

Disables, suspensions and revocations made after the backup are lost too. Repeat
them, or pass --disable-tools and have reviewers enable what they need.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := check(a, cmd); err != nil {
				return err
			}
			reply, err := a.Policy().ResetAfterRestore(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				a.Printf("Ended what the backup held.\n")
				a.Fields(
					"Attempts cancelled", render.Number(reply.GetAttempts()),
					"Unsent calls cancelled", render.Number(reply.GetCancelledCalls()),
					"Calls made ambiguous", render.Number(reply.GetAmbiguousCalls()),
					"Standing approvals revoked", render.Number(reply.GetStandingApprovals()),
					"Tools disabled", render.Number(reply.GetTools()),
				)
				a.Next("repeat any switch that was set after the backup", "switches")
			})
		},
	}
	reasonFlag(cmd, &req.Note)
	cmd.Flags().BoolVar(&req.DisableTools, "disable-tools", false, "also disable every tool in every workspace")
	return cmd
}
