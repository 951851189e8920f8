package reviewcmd

import (
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/review"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func preview(a *app.App) *cobra.Command {
	var depth render.Depth
	cmd := &cobra.Command{
		Use:   "preview VERSION|github",
		Short: "Show what installing a version would change in a workspace",
		Long: `Shows the capability diff of an install, new hosts first, and prints the command
that accepts it. An upgrade also shows line diffs of the instructions, descriptions
and schemas that it adds or changes. "github" is the built-in GitHub connector.

` + versionHelp,
		Example: "  lumen preview docs -w payments --full",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, version := cmd.Context(), args[0]
			workspace, err := a.Workspace()
			if err == nil && version != tool.GitHubExtension {
				version, err = FindVersion(ctx, a, workspace, version)
			}
			if err != nil {
				return err
			}
			p, err := a.Preview(ctx, workspace, version)
			if err != nil {
				return err
			}
			if a.JSON {
				return a.PrintJSON(p)
			}
			diff := p.GetDiff()
			if diff.GetFromVersionDigest() == diff.GetToVersionDigest() {
				a.Printf("Workspace %s already has %s at %s.\n", workspace, diff.GetExtension(), diff.GetToVersionDigest())
				a.Next("see its tools", "installation", "show", diff.GetExtension(), "-w", workspace)
				return nil
			}
			a.Printf("%s\n", a.Paint(app.Strong, verb(diff)+" "+diff.GetExtension()+" in workspace "+workspace))
			a.Fields("From", diff.GetFromVersionDigest(), "To", diff.GetToVersionDigest(), "Diff digest", diff.GetDigest())
			a.Heading("Changes")
			if err := render.Diff(ctx, a, diff, depth); err != nil {
				return err
			}
			toolinfo.PrintUnchanged(a, diff)
			if brief, _ := cmd.Flags().GetBool("brief"); !brief {
				source := review.Source{Catalog: a.Catalog(), Workspace: workspace, Version: diff.GetToVersionDigest()}
				if err := printWarnings(ctx, a, source, p.GetTools()); err != nil {
					return err
				}
			}
			printDisabled(a, p)
			nextInstall(a, p)
			return nil
		},
	}
	depth.Bind(cmd)
	return cmd
}

func verb(diff *policyv1.CapabilityDiff) string {
	if diff.GetFromVersionDigest() == "" {
		return "Install"
	}
	return "Upgrade"
}

func printDisabled(a *app.App, p *policyv1.PreviewInstallResponse) {
	if len(p.GetEnabledToolIds()) == 0 {
		return
	}
	a.Heading("This disables the tools that are enabled now, and ends their approvals")
	for _, id := range p.GetEnabledToolIds() {
		a.Printf("  %s\n", id)
	}
}

func nextInstall(a *app.App, p *policyv1.PreviewInstallResponse) {
	diff := p.GetDiff()
	version := diff.GetToVersionDigest()
	if diff.GetExtension() == tool.GitHubExtension {
		version = tool.GitHubExtension
	}
	a.Next("accept this diff; every tool starts disabled", "install", version, "-w", diff.GetWorkspace(),
		"--diff-digest", diff.GetDigest(), "--installation-version", render.Number(p.GetInstallationVersion()))
}

func install(a *app.App) *cobra.Command {
	req := &policyv1.InstallRequest{}
	cmd := &cobra.Command{
		Use:   "install VERSION_DIGEST|github --diff-digest DIGEST --installation-version N",
		Short: "Install or upgrade to the exact version and diff that you reviewed",
		Long: `Installs a version in a workspace, in place of the one that it has. Every tool is
disabled afterwards, and no approval carries over. "lumen preview" prints this
command with its digests filled in; it is refused if anything has changed since.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.VersionDigest = args[0]
			hint := "`" + app.Command(a.InScope("preview", args[0])...) + "` shows the diff and prints the whole command"
			if err := app.Require(cmd, hint, "diff-digest", "installation-version"); err != nil {
				return err
			}
			if req.Workspace, err = a.Workspace(); err != nil {
				return err
			}
			reply, err := a.Policy().Install(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				in := reply.GetInstallation()
				a.Printf("Installed %s in workspace %s.\n", in.GetExtension(), in.GetWorkspace())
				printInstallationFields(a, in)
				printTools(a, in)
				nextEnable(cmd.Context(), a, in)
			})
		},
	}
	cmd.Flags().StringVar(&req.DiffDigest, "diff-digest", "", "the `digest` of the diff that you reviewed")
	cmd.Flags().Int64Var(&req.InstallationVersion, "installation-version", 0, "the installation version in the preview")
	return cmd
}

func uninstall(a *app.App) *cobra.Command {
	req := &policyv1.UninstallRequest{}
	cmd := &cobra.Command{
		Use:   "uninstall EXTENSION --installation-version N",
		Short: "Remove an extension from a workspace",
		Long: `Removes an extension's skills and tools from a workspace, refuses its unsent calls
and revokes its standing approvals. Its history stays readable.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Extension = args[0]
			hint := "`" + app.Command(a.InScope("installation", "show", args[0])...) + "` shows it"
			if err := app.Require(cmd, hint, "installation-version"); err != nil {
				return err
			}
			if req.Workspace, err = a.Workspace(); err != nil {
				return err
			}
			reply, err := a.Policy().Uninstall(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() { a.Printf("Uninstalled %s from workspace %s.\n", req.GetExtension(), req.GetWorkspace()) })
		},
	}
	cmd.Flags().Int64Var(&req.InstallationVersion, "installation-version", 0, "the current installation version")
	return cmd
}
