package reviewcmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/findingview"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/advice"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// inspection is a version, and how it stands with one workspace.
type inspection struct {
	Version   *catalogv1.Version `json:"version"`
	Workspace string             `json:"workspace"`
	// Preview is set if the workspace can install the version, Installation if
	// it has, and Refusal if neither.
	Preview      *policyv1.PreviewInstallResponse `json:"preview"`
	Installation *policyv1.Installation           `json:"installation"`
	Refusal      *app.Failure                     `json:"refusal"`
}

func catalogShow(a *app.App) *cobra.Command {
	var allFindings bool
	cmd := &cobra.Command{
		Use:   "show VERSION",
		Short: "Show what a version is, what it reaches and its digests",
		Long: `Shows what a version is, what it reaches, what was dropped from it and its digests,
with the capability diff for your workspace. Names and descriptions are the
package's own words, and are untrusted.

` + versionHelp,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen, err := a.Context()
			if err != nil {
				return err
			}
			in := inspection{Workspace: cmp.Or(a.Scope(), chosen.Workspace)}
			if in.Version, err = getVersion(cmd.Context(), a, args[0]); err != nil {
				return err
			}
			if !a.JSON {
				printVersion(a, in.Version)
				findingview.Print(a, in.Version.GetFindings(), allFindings)
			}
			if in.Workspace != "" {
				if err := in.ask(cmd.Context(), a); err != nil {
					return err
				}
			}
			return a.Print(in, func() { in.printStanding(a) })
		},
	}
	cmd.Flags().BoolVar(&allFindings, "all-findings", false, "list every path of every finding")
	return cmd
}

func (in *inspection) ask(ctx context.Context, a *app.App) error {
	summary := in.Version.GetSummary()
	current, err := getInstallation(ctx, a, in.Workspace, summary.GetExtension())
	if err != nil && fault.ReasonOf(err) != corev1.Reason_REASON_NOT_FOUND {
		return err
	}
	if current.GetVersionDigest() == summary.GetVersionDigest() {
		in.Installation = current
		return nil
	}
	in.Preview, err = a.Preview(ctx, in.Workspace, summary.GetVersionDigest())
	if err != nil {
		if f := app.Describe(err); f.Code == app.ExitRefused || f.Code == app.ExitNotFound {
			in.Refusal = &f
			return nil
		}
	}
	return err
}

func (in *inspection) printStanding(a *app.App) {
	summary := in.Version.GetSummary()
	switch {
	case in.Workspace == "":
		a.Next("see what it would change in a workspace", "preview", summary.GetVersionDigest(), "-w", "WORKSPACE")
	case in.Refusal != nil:
		a.Heading("Workspace " + in.Workspace + " cannot install it")
		a.Printf("  [%s] %s\n", in.Refusal.Reason, in.Refusal.Message)
	case in.Installation != nil:
		a.Heading("Workspace " + in.Workspace + " has it installed")
		printInstallationFields(a, in.Installation)
		a.Next("read the diff that was accepted", "installation", "history", summary.GetExtension(), "-w", in.Workspace)
	default:
		diff := in.Preview.GetDiff()
		a.Heading("Capability diff for workspace " + in.Workspace)
		a.Fields("Replaces", diff.GetFromVersionDigest(), "Diff digest", diff.GetDigest())
		render.Changes(a, diff)
		toolinfo.PrintUnchanged(a, diff)
		printDisabled(a, in.Preview)
		a.Next("read the instructions, descriptions and schemas", "preview", summary.GetVersionDigest(), "-w", in.Workspace, "--full")
		nextInstall(a, in.Preview)
	}
}

func printVersion(a *app.App, v *catalogv1.Version) {
	summary, claims := v.GetSummary(), v.GetMetadata()
	a.Printf("%s %s\n", a.Paint(app.Strong, "Extension "+summary.GetExtension()), render.Enum(summary.GetStatus()))
	a.Fields(
		"Source revision", cmp.Or(summary.GetSourceRevision(), "not stated"),
		"Licence", cmp.Or(claims.GetLicense(), "not stated"),
		"Calls itself", strings.TrimSpace(claims.GetName()+" "+claims.GetVersion()),
		"Layout", summary.GetLayout(),
		"Imported", render.By(summary.GetImportedBy(), summary.GetImportTime()),
		"Hosts", cmp.Or(strings.Join(summary.GetHosts(), ", "), "none"),
		"Version digest", summary.GetVersionDigest(),
		"Archive digest", v.GetArchiveDigest(),
		"Report digest", v.GetDiscoveryDigest(),
	)
	a.Quoted(claims.GetDescription())
	if len(v.GetServers()) > 0 {
		a.Heading("Servers")
		for _, server := range v.GetServers() {
			a.Printf("  %s  %s\n", server.GetName(), server.GetUrl())
			a.Printf("    %s\n", a.Paint(app.Faint, advice.NoCredentialDeclared))
		}
	}
	if len(v.GetTools()) > 0 {
		a.Heading("Tools")
		for _, t := range v.GetTools() {
			var note string
			if t.GetNeedsCredential() {
				note = " (needs a credential, so it is enabled with a connection)"
			}
			a.Printf("  %s  %s at %s%s\n", a.Paint(app.Faint, t.GetDefinitionDigest()), t.GetId(), t.GetHost(), note)
		}
	}
	for _, skill := range v.GetSkills() {
		a.Heading("Skill " + skill.GetName())
		a.Quoted(skill.GetDescription())
		for _, file := range skill.GetFiles() {
			a.Printf("  %s  %s/%s (%s)\n", a.Paint(app.Faint, file.GetDigest()), skill.GetName(), file.GetPath(), render.Count(file.GetSize(), "byte"))
		}
	}
}
