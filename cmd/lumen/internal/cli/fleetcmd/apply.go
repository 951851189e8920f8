package fleetcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// What became of one workspace's part of a plan.
const (
	applied        = "applied"
	alreadyApplied = "already-applied"
	unchanged      = "unchanged"
	refused        = "refused"
	// unknown means that no answer came. Applying again finds out.
	unknown = "unknown"
)

type result struct {
	Workspace string       `json:"workspace"`
	Outcome   string       `json:"outcome"`
	Error     *app.Failure `json:"error"`
}

func apply(a *app.App) *cobra.Command {
	var planDigest string
	cmd := &cobra.Command{
		Use:   "apply PLAN_FILE",
		Short: "Carry out a saved plan, one transaction for each workspace",
		Long: `Carries out a plan that "lumen plan" saved. Each workspace changes in one transaction
or not at all. One that has changed since the plan was made is refused; the others
go ahead, and the exit code is not 0. Applying the same plan again finishes what is
left and repeats nothing. --workspace applies one workspace's part alone.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flag("plan-digest").Changed && planDigest == "" {
				return app.Usagef("--plan-digest is empty; give the digest that `lumen plan` printed")
			}
			requests, err := readPlan(args[0], planDigest, a.Scope())
			if err != nil {
				return err
			}
			if err := reachable(cmd.Context(), a); err != nil {
				return err
			}
			width := 0
			for _, req := range requests {
				width = max(width, len(req.GetWorkspace()))
			}
			var results []result
			for _, req := range requests {
				if cmd.Context().Err() != nil {
					return errors.New("interrupted; apply the same plan again to finish")
				}
				r := applyOne(cmd.Context(), a, req)
				results = append(results, r)
				if !a.JSON {
					a.Printf("%s  %s\n", fmt.Sprintf("%-*s", width, r.Workspace), r.describe(a))
				}
			}
			return conclude(a, results)
		},
	}
	cmd.Flags().StringVar(&planDigest, "plan-digest", "", "refuse unless the plan file has this `digest`, which lumen plan printed")
	return cmd
}

func readPlan(path, wantDigest, only string) ([]*policyv1.ApplyCommandsRequest, error) {
	text, err := app.ReadFile(path, fleet.MaxPlanBytes)
	if err != nil {
		return nil, app.Usagef("%v", err)
	}
	if got := digest.Bytes(text).String(); wantDigest != "" && !strings.EqualFold(got, wantDigest) {
		return nil, fault.New(corev1.Reason_REASON_DIGEST_MISMATCH, "%s has the digest %s, so it is not the plan that was reviewed; run `lumen plan` again", path, got)
	}
	requests, err := fleet.DecodePlan(text)
	if err != nil {
		return nil, app.Usagef("%s is not a saved plan (%v); apply takes the file that `lumen plan FLEET_FILE` saves", path, err)
	}
	requests = slices.DeleteFunc(requests, func(req *policyv1.ApplyCommandsRequest) bool { return only != "" && req.GetWorkspace() != only })
	if len(requests) == 0 {
		return nil, app.Usagef("%s does not mention workspace %s", path, only)
	}
	return requests, nil
}

func applyOne(ctx context.Context, a *app.App, req *policyv1.ApplyCommandsRequest) result {
	outcome := unchanged
	var err error
	if len(req.GetCommands()) == 0 {
		err = stillUnchanged(ctx, a, req)
	} else {
		var reply *policyv1.ApplyCommandsResponse
		reply, err = a.Policy().ApplyCommands(ctx, req)
		if outcome = applied; reply.GetAlreadyApplied() {
			outcome = alreadyApplied
			// Otherwise an old plan, applied again after a rollback, would pass for a success.
			if reply.GetRevision() != req.GetRevision()+1 {
				err = fault.New(corev1.Reason_REASON_STALE_PLAN, "this plan was applied to workspace %s, which has changed since; run `lumen plan` again", req.GetWorkspace())
			}
		}
	}
	r := result{req.GetWorkspace(), outcome, failure(err)}
	switch {
	case err == nil:
	case r.Error.Code == app.ExitUnavailable || r.Error.Code == app.ExitFailed:
		r.Outcome = unknown
	default:
		r.Outcome = refused
	}
	return r
}

// stillUnchanged keeps a workspace that needed nothing from passing as in line
// with the file after someone has changed it.
func stillUnchanged(ctx context.Context, a *app.App, req *policyv1.ApplyCommandsRequest) error {
	state, err := a.Policy().GetWorkspace(ctx, &policyv1.GetWorkspaceRequest{Workspace: req.GetWorkspace()})
	if err == nil && state.GetRevision() != req.GetRevision() {
		return fault.New(corev1.Reason_REASON_STALE_PLAN, "workspace %s has changed since the plan was made; run `lumen plan` again", req.GetWorkspace())
	}
	return err
}

func (r result) describe(a *app.App) app.Styled {
	if r.Error != nil {
		return a.Paint(app.Bad, r.Outcome+" ["+r.Error.Reason+"] "+r.Error.Message)
	}
	return a.Paint(app.Good, r.Outcome)
}

func conclude(a *app.App, results []result) error {
	counts := map[string]int{}
	var firstRefusal *app.Failure
	for _, r := range results {
		counts[r.Outcome]++
		if r.Outcome == refused {
			firstRefusal = cmp.Or(firstRefusal, r.Error)
		}
	}
	err := a.Print(map[string][]result{"workspaces": results}, func() {
		var totals []string
		for _, outcome := range slices.Sorted(maps.Keys(counts)) {
			totals = append(totals, render.Number(counts[outcome])+" "+outcome)
		}
		a.Printf("\n%s.\n", strings.Join(totals, ", "))
	})
	switch {
	case counts[unknown] > 0:
		return app.Exit(app.ExitUnavailable, fmt.Errorf("no answer came for %s; apply the same plan again to finish", render.Count(counts[unknown], "workspace")))
	case firstRefusal != nil:
		return app.Exit(firstRefusal.Code, fmt.Errorf("%s refused and left unchanged; mend the cause, then run `lumen plan` again", render.Count(counts[refused], "workspace")))
	}
	return err
}
