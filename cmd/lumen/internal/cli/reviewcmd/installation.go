package reviewcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func getInstallation(ctx context.Context, a *app.App, workspace, extension string) (*policyv1.Installation, error) {
	reply, err := a.Policy().GetInstallation(ctx, &policyv1.GetInstallationRequest{Workspace: workspace, Extension: extension})
	return reply.GetInstallation(), err
}

// ListInstallations returns the installations in the command's scope, with their
// enabled tools, by workspace. An empty extension or version selects all.
func ListInstallations(ctx context.Context, a *app.App, extension, version string) ([]*policyv1.Installation, error) {
	all, _, err := app.Collect(0, func(token string) (*policyv1.ListInstallationsResponse, error) {
		return a.Policy().ListInstallations(ctx, &policyv1.ListInstallationsRequest{
			Workspace: a.Scope(), Extension: extension, VersionDigest: version, PageSize: app.PageSize, PageToken: token,
		})
	}, (*policyv1.ListInstallationsResponse).GetInstallations)
	return all, err
}

func installationList(a *app.App) *cobra.Command {
	var extension, version string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List who has which extension, at which version",
		Example: "  lumen installation list --extension docs",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if version != "" {
				if version, err = FindVersion(cmd.Context(), a, a.Scope(), version); err != nil {
					return err
				}
			}
			all, err := ListInstallations(cmd.Context(), a, extension, version)
			if err != nil {
				return err
			}
			return app.Listing[*policyv1.Installation]{
				Key: "installations", Items: all, None: "No installations.",
				Headers: []string{"WORKSPACE", "EXTENSION", "VERSION", "REVISION", "ENABLED TOOLS", "INSTALLED"},
				Row: func(in *policyv1.Installation) []string {
					version := render.Short(in.GetVersionDigest())
					if in.GetRevoked() {
						version += " (revoked)"
					}
					return []string{in.GetWorkspace(), in.GetExtension(), version, in.GetSourceRevision(), render.Number(len(in.GetTools())), render.Time(in.GetInstallTime())}
				},
			}.Print(a)
		},
	}
	cmd.Flags().StringVar(&extension, "extension", "", "only this extension")
	cmd.Flags().StringVar(&version, "version-digest", "", "only the version with this `digest`, or this start of one")
	return cmd
}

func installationShow(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show EXTENSION",
		Short: "Show an installation's digests and tools",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			workspace, err := a.Workspace()
			if err != nil {
				return err
			}
			in, err := getInstallation(cmd.Context(), a, workspace, args[0])
			if err != nil {
				return err
			}
			return a.Print(&policyv1.GetInstallationResponse{Installation: in}, func() {
				a.Printf("%s\n", a.Paint(app.Strong, "Extension "+in.GetExtension()+" in workspace "+workspace))
				printInstallationFields(a, in)
				printTools(a, in)
				nextEnable(cmd.Context(), a, in)
			})
		},
	}
}

func printInstallationFields(a *app.App, in *policyv1.Installation) {
	var revoked string
	if in.GetRevoked() {
		revoked = "for good, by an operator; install another version"
	}
	a.Fields(
		"Revoked", revoked,
		"Source revision", in.GetSourceRevision(),
		"Version digest", in.GetVersionDigest(),
		"Diff digest", in.GetDiffDigest(),
		"Installation version", render.Number(in.GetInstallationVersion()),
		"Installed", render.By(in.GetInstalledBy(), in.GetInstallTime()),
	)
}

func printTools(a *app.App, in *policyv1.Installation) {
	if len(in.GetTools()) == 0 {
		a.Printf("\nIt has no tools. New attempts get its skills.\n")
		return
	}
	var rows [][]string
	for _, t := range in.GetTools() {
		rows = append(rows, []string{t.GetTool().GetId(), t.GetTool().GetHost(), toolState(in, t), approval(t),
			tool.TermsOf(t).Words()})
	}
	a.Printf("\n")
	a.Table([]string{"TOOL", "HOST", "STATE", "APPROVAL", "TERMS"}, rows)
}

func installationHistory(a *app.App) *cobra.Command {
	var depth render.Depth
	var limit int
	cmd := &cobra.Command{
		Use:   "history EXTENSION",
		Short: "Show the diffs that a workspace accepted, newest first",
		Long: `Shows each install and upgrade of an extension as its reviewer saw it, also after
the extension was uninstalled or its version revoked.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			workspace, err := a.Workspace()
			if err != nil {
				return err
			}
			records, more, err := app.Collect(limit, func(token string) (*policyv1.ListInstallRecordsResponse, error) {
				return a.Policy().ListInstallRecords(cmd.Context(), &policyv1.ListInstallRecordsRequest{Workspace: workspace, Extension: args[0], PageSize: 10, PageToken: token})
			}, (*policyv1.ListInstallRecordsResponse).GetRecords)
			if err != nil {
				return err
			}
			if a.JSON || len(records) == 0 {
				none := "Workspace " + workspace + " has never installed " + args[0] + "."
				return app.Listing[*policyv1.InstallRecord]{Key: "records", Items: records, Truncated: more, None: none}.Print(a)
			}
			for i, record := range records {
				diff := record.GetDiff()
				if i > 0 {
					a.Printf("\n")
				}
				a.Printf("%s %s\n", a.Paint(app.Strong, verb(diff)+" of "+diff.GetExtension()), render.By(record.GetInstalledBy(), record.GetInstallTime()))
				a.Fields("From", diff.GetFromVersionDigest(), "To", diff.GetToVersionDigest(), "Diff digest", diff.GetDigest(),
					"Imported", render.By(record.GetImportedBy(), record.GetImportTime()))
				if err := render.Diff(cmd.Context(), a, diff, depth); err != nil {
					return err
				}
			}
			if more {
				a.Warnf("There are older installs; pass --limit 0 for all.")
			}
			return nil
		},
	}
	depth.Bind(cmd)
	app.LimitFlag(cmd, &limit, 10)
	return cmd
}
