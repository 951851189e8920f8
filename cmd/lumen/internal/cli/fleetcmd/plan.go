// Package fleetcmd holds plan and apply, which change many workspaces from one
// file, and the commands that write that file.
package fleetcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const parallelWorkspaces = 8

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	file := &cobra.Command{Use: "fleet", Short: "Write the file from which plan and apply change many workspaces"}
	file.AddCommand(add(a), export(a))
	return []*cobra.Command{file, plan(a), apply(a)}
}

// planned is one workspace's part of a plan, or why it has none.
type planned struct {
	Workspace   string                     `json:"workspace"`
	Steps       []string                   `json:"steps"`
	Diffs       []*policyv1.CapabilityDiff `json:"diffs"`
	Unmentioned []string                   `json:"unmentioned_extensions"`
	// Listing is the workspace's once the plan is applied.
	Listing  toolinfo.Listing   `json:"listing"`
	Warnings []toolinfo.Warning `json:"warnings"`
	Error    *app.Failure       `json:"error"`
	request  *policyv1.ApplyCommandsRequest
}

type report struct {
	// File and Digest are empty if no workspace could be planned.
	File       string    `json:"plan_file"`
	Digest     string    `json:"plan_digest"`
	Changed    int       `json:"workspaces_to_change"`
	Workspaces []planned `json:"workspaces"`
}

func plan(a *app.App) *cobra.Command {
	var out string
	var depth render.Depth
	cmd := &cobra.Command{
		Use:   "plan FLEET_FILE",
		Short: "Show and save what it takes to bring workspaces in line with a file",
		Long: `Reads a YAML file that says which workspaces get which exact version, which tools are
enabled and which standing approvals exist. It shows the changes, and saves them with
every digest for "lumen apply". It changes nothing itself.

A workspace or an extension that the file does not mention is left alone. For an
extension that it mentions, the file is complete: a tool that it does not list is
disabled, and a standing approval that it does not list is revoked.`,
		Example: `  cat > fleet.yaml <<EOF
  schema_version: 1
  installs:
    - extension: docs
      version: sha256:...
      workspaces: [payments, support]
      tools:
        - id: docs/main/search
          host: docs.example.com
          approve_external_side_effects: true
          standing_approvals:
            - {max_calls: 1000, ttl: 30d}
    - {extension: old-docs, workspaces: [payments], absent: true}
  EOF
  lumen plan fleet.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readFleet(args[0], a.Scope())
			if err != nil {
				return err
			}
			out = cmp.Or(out, strings.TrimSuffix(args[0], filepath.Ext(args[0]))+".plan.json")
			if sameFile(args[0], out) {
				return app.Usagef("--out is the fleet file itself; name another file")
			}
			var r report
			if r.Workspaces, err = planAll(cmd.Context(), a, file); err != nil {
				return err
			}
			if !a.JSON {
				if err := printPlan(cmd.Context(), a, r.Workspaces, depth); err != nil {
					return err
				}
			}
			return r.finish(a, out)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `file` to save the plan in (default: the fleet file's name, ending in .plan.json)")
	depth.Bind(cmd)
	return cmd
}

func sameFile(x, y string) bool {
	first, _ := os.Stat(x)
	second, _ := os.Stat(y)
	return os.SameFile(first, second)
}

func readFleet(path, only string) (fleet.File, error) {
	text, err := app.ReadFile(path, fleet.MaxFileBytes)
	if err != nil {
		return nil, app.Usagef("%v", err)
	}
	file, err := fleet.Parse(text)
	switch {
	case err != nil:
		return nil, app.Usagef("%s: %v", path, err)
	case only == "":
		return file, nil
	case file[only] == nil:
		return nil, app.Usagef("%s does not mention workspace %s", path, only)
	}
	return fleet.File{only: file[only]}, nil
}

// reachable reports once what would otherwise fail for every workspace.
func reachable(ctx context.Context, a *app.App) error {
	_, err := corev1.NewIdentityServiceClient(a.Conn(app.Policy)).WhoAmI(ctx, &corev1.WhoAmIRequest{})
	return err
}

func planAll(ctx context.Context, a *app.App, file fleet.File) ([]planned, error) {
	if err := reachable(ctx, a); err != nil {
		return nil, err
	}
	all := make([]planned, len(file))
	var definitions toolinfo.Reader
	var group errgroup.Group
	group.SetLimit(parallelWorkspaces)
	for i, workspace := range file.Workspaces() {
		group.Go(func() error {
			p, err := planOne(ctx, a, &definitions, workspace, file[workspace])
			if all[i] = p; err != nil {
				all[i] = planned{Workspace: workspace, Error: failure(err)}
			}
			return ctx.Err()
		})
	}
	return all, group.Wait()
}

func failure(err error) *app.Failure {
	if err == nil {
		return nil
	}
	return new(app.Describe(err))
}

// finish saves the plan of the workspaces that have one, and fails if any has none.
func (r *report) finish(a *app.App, out string) error {
	var requests []*policyv1.ApplyCommandsRequest
	var failed []*app.Failure
	for _, p := range r.Workspaces {
		if p.Error != nil {
			failed = append(failed, p.Error)
			continue
		}
		requests = append(requests, p.request)
		if len(p.Steps) > 0 {
			r.Changed++
		}
	}
	if len(requests) > 0 {
		text, err := fleet.EncodePlan(requests)
		if err != nil {
			return err
		}
		if err := app.WriteFile(out, text, 0o644); err != nil {
			return err
		}
		r.File, r.Digest = out, digest.Bytes(text).String()
	}
	err := a.Print(r, func() {
		if r.File == "" {
			return
		}
		a.Printf("\nSaved %s: %s to change, %d unchanged.\n", r.File, render.Count(r.Changed, "workspace"), len(requests)-r.Changed)
		if r.Changed > 0 {
			a.Next("accept these changes", "apply", r.File, "--plan-digest", r.Digest)
		}
	})
	switch {
	case err != nil || len(failed) == 0:
		return err
	case r.File == "":
		return app.Exit(failed[0].Code, errors.New("no workspace could be planned, so no plan was saved"))
	}
	return app.Exit(failed[0].Code, fmt.Errorf("the plan leaves out %s that could not be planned", render.Count(len(failed), "workspace")))
}
