package reviewcmd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const enablesOffered = 3

func enableArgs(in *policyv1.Installation, t *policyv1.InstalledTool) []string {
	return []string{
		"tool", "enable", t.GetTool().GetId(), "-w", in.GetWorkspace(), "--installation-version", render.Number(in.GetInstallationVersion()),
		"--version-digest", in.GetVersionDigest(), "--diff-digest", in.GetDiffDigest(), "--host", t.GetTool().GetHost(), "--approve-external-side-effects",
	}
}

// nextEnable offers the first few disabled tools. Any one enable makes the
// other lines stale, as it raises the installation version.
func nextEnable(ctx context.Context, a *app.App, in *policyv1.Installation) {
	var disabled, keyed []*policyv1.InstalledTool
	for _, t := range in.GetTools() {
		switch toolState(in, t) {
		case "disabled":
			disabled = append(disabled, t)
		case "needs-credential":
			keyed = append(keyed, t)
		}
	}
	offered := disabled[:min(len(disabled), enablesOffered)]
	var summaries []*corev1.ToolSummary
	for _, t := range offered {
		summaries = append(summaries, t.GetTool())
	}
	if err := printWarnings(ctx, a, sourceOf(a, in), summaries); err != nil {
		a.Warnf("warning: the tools' definitions could not be looked at: %s", app.Describe(err).Message)
	}
	why := "enable the tool"
	if len(disabled) > 1 {
		why = "enable one of these; that prints fresh commands for the others"
	}
	for _, t := range offered {
		a.Next(why, enableArgs(in, t)...)
		why = ""
	}
	if others := slices.Concat(disabled[len(offered):], keyed); len(others) > 0 {
		a.Next("for any other tool, this prints its command, with the connections that fit",
			"tool", "show", others[0].GetTool().GetId(), "-w", in.GetWorkspace())
	}
}

func toolEnable(a *app.App) *cobra.Command {
	req := &policyv1.EnableToolRequest{}
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "enable TOOL",
		Short: "Let new attempts in a workspace use one tool",
		Long: `Enables one tool in one workspace. Each of its calls still needs an approval.
"lumen tool show TOOL" shows what the tool is and prints this command with every
flag filled in; it is refused if anything has changed since.

--read-only is your word that a call changes nothing. A call whose answer is lost
then fails, and the same call can be made again without a person looking into it.
--timeout gives a slow tool longer. --connection has the apis service call an OpenAPI
tool with a credential that only it holds; "lumen connection list" shows the names.

To change a tool's terms, enable it again. That is a disable and an enable in one
step: its unsent calls are refused and its standing approvals revoked.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.ToolId, req.Timeout = args[0], tool.Terms{Timeout: timeout}.TimeoutProto()
			hint := "`" + app.Command(a.InScope("tool", "show", args[0])...) + "` shows the tool and prints the whole command"
			if err := app.Require(cmd, hint, "installation-version", "version-digest", "diff-digest", "host"); err != nil {
				return err
			}
			if req.Workspace, err = a.Workspace(); err != nil {
				return err
			}
			reply, err := a.Policy().EnableTool(cmd.Context(), req)
			if err != nil {
				return err
			}
			enabled := toolOf(reply.GetInstallation(), req.GetToolId())
			if tool.TermsOf(enabled) != tool.TermsOf(req) {
				return fmt.Errorf("an older release of policy enabled %s without its terms (%s); "+
					"upgrade every replica, then enable it again", req.GetToolId(), tool.TermsOf(req).Words())
			}
			if req.GetConnection() != "" {
				warnOfConnection(cmd.Context(), a, reply.GetInstallation(), enabled)
			}
			return a.Print(reply, func() {
				a.Printf("Enabled %s in workspace %s. Attempts that start from now on can call it at %s.\n",
					req.GetToolId(), req.GetWorkspace(), req.GetHost())
				a.Fields("Terms", tool.TermsOf(enabled).Words())
				// The tool is enabled whether or not the others can be offered.
				in, err := getInstallation(cmd.Context(), a, req.GetWorkspace(), tool.Extension(req.GetToolId()))
				if err == nil && in.GetDiffDigest() == req.GetDiffDigest() {
					nextEnable(cmd.Context(), a, in)
				}
				if enabled.GetApprovalRequired() {
					a.Next("decide on the calls of "+req.GetToolId()+" as they come", "approvals", "watch")
				}
			})
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&req.InstallationVersion, "installation-version", 0, "the current installation version")
	flags.StringVar(&req.VersionDigest, "version-digest", "", "the `digest` of the installed version")
	flags.StringVar(&req.DiffDigest, "diff-digest", "", "the `digest` of the diff that was accepted")
	flags.StringVar(&req.Host, "host", "", "the host that the tool reaches")
	flags.BoolVar(&req.ApproveExternalSideEffects, "approve-external-side-effects", false, "accept that its calls may change things outside Lumen")
	flags.BoolVar(&req.ReadOnly, "read-only", false, "your word that its calls change nothing")
	flags.DurationVar(&timeout, "timeout", 0, "how long one of its calls may take (default: its adapter's limit)")
	flags.StringVar(&req.Connection, "connection", "", "for an OpenAPI tool, the `name` of the connection that holds its credential")
	return cmd
}

func toolDisable(a *app.App) *cobra.Command {
	req := &policyv1.DisableToolRequest{}
	cmd := &cobra.Command{
		Use:   "disable TOOL",
		Short: "Take a tool from a workspace and its running attempts",
		Long: `Disables one tool in one workspace, refuses its unsent calls and revokes its standing
approvals. Enabling it again revives none of them. To stop a tool in every
workspace at once, an operator runs "lumen suspend tool".`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.ToolId = args[0]
			if req.Workspace, err = a.Workspace(); err != nil {
				return err
			}
			if !cmd.Flag("installation-version").Changed {
				in, err := getInstallation(cmd.Context(), a, req.GetWorkspace(), tool.Extension(req.GetToolId()))
				if err != nil {
					return err
				}
				req.InstallationVersion = in.GetInstallationVersion()
			}
			reply, err := a.Policy().DisableTool(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				a.Printf("Disabled %s in workspace %s. Its unsent calls are refused and its standing approvals revoked.\n", req.GetToolId(), req.GetWorkspace())
			})
		},
	}
	cmd.Flags().Int64Var(&req.InstallationVersion, "installation-version", 0, "refuse unless the installation is at this version (default: the current one)")
	cmd.Flags().StringVar(&req.Note, "reason", "", "why, for the audit log")
	return cmd
}
