package fleetcmd

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/reviewcmd"
	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// exported is the JSON of fleet export.
type exported struct {
	// File is empty without --out.
	File       string   `json:"fleet_file"`
	Workspaces []string `json:"workspaces"`
	Text       string   `json:"text"`
}

func export(a *app.App) *cobra.Command {
	var out string
	var force bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write a fleet file from what is installed",
		Long: `Writes a fleet file that says what your workspaces have now: each version, each
enabled tool with its terms, and each active standing approval. Workspaces that have
an extension alike share an entry. A plan of that file changes nothing.`,
		Example: "  lumen fleet export -o fleet.yaml\n  lumen fleet export -w payments",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := os.Lstat(out); err == nil && !force {
				return app.Usagef("%s already exists; choose another --out, or pass --force to replace it", out)
			}
			file, err := installed(cmd.Context(), a)
			if err != nil {
				return err
			}
			text, err := fleet.Format(file)
			if err != nil {
				return app.Usagef("these workspaces do not go into one fleet file (%v); export each with -w", err)
			}
			if out != "" {
				if err := app.WriteFile(out, text, 0o644); err != nil {
					return err
				}
			}
			return a.Print(exported{out, file.Workspaces(), string(text)}, func() {
				if out == "" {
					_, _ = a.Out.Write(text) // the App reports lost output
					return
				}
				a.Printf("Wrote %s, for %s.\n", out, render.Count(len(file), "workspace"))
				a.Next("after editing it, see what would change", "plan", out)
			})
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `file` to write (default: standard output)")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

// installed returns what the caller's workspaces have, each as of one moment.
func installed(ctx context.Context, a *app.App) (fleet.File, error) {
	installations, err := reviewcmd.ListInstallations(ctx, a, "", "")
	if err != nil {
		return nil, err
	}
	var workspaces []string
	for _, in := range installations {
		if workspaces = append(workspaces, in.GetWorkspace()); in.GetRevoked() {
			a.Warnf("warning: %s has a revoked version of %s; put another in the file before you plan",
				in.GetWorkspace(), in.GetExtension())
		}
	}
	workspaces = slices.Compact(workspaces)
	installs := make([][]fleet.Install, len(workspaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWorkspaces)
	for i, workspace := range workspaces {
		group.Go(func() error {
			state, err := a.Policy().GetWorkspace(ctx, &policyv1.GetWorkspaceRequest{Workspace: workspace})
			installs[i] = fleet.InstallsOf(state)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(workspaces) == 0 {
		return nil, fault.NotFound("nothing is installed, so there is nothing to export; `lumen fleet add` starts a fleet file")
	}
	file := fleet.File{}
	for i, workspace := range workspaces {
		file[workspace] = installs[i]
	}
	return file, nil
}
