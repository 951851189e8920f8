package ledgercmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const ambiguous = corev1.OperationState_OPERATION_STATE_AMBIGUOUS

type resolution struct {
	filter
	outcome, reason string
	count           int
}

func resolve(a *app.App) *cobra.Command {
	var r resolution
	cmd := &cobra.Command{
		Use:   "resolve [OPERATION...] --as succeeded|failed --reason HOW_YOU_KNOW",
		Short: "Record what became of ambiguous calls, by ID or by filter",
		Long: `An ambiguous call may have left, and no answer came. Lumen never sends it again. Find
out at the upstream what happened, then record it here; that cannot be undone.

With filters in place of IDs, it lists the ambiguous calls that they select and changes
nothing until you repeat it with --count.`,
		Example: `  lumen operation resolve --host docs.example.com --since 2h --as failed --reason "the vendor saw none"`,
		RunE:    func(cmd *cobra.Command, ids []string) error { return r.run(cmd, a, ids) },
	}
	r.bind(cmd)
	cmd.Flags().StringVar(&r.outcome, "as", "", "the `outcome`: succeeded or failed (required)")
	cmd.Flags().StringVar(&r.reason, "reason", "", "how you know, for the audit log (required)")
	cmd.Flags().IntVar(&r.count, "count", 0, "with filters: go ahead if they select exactly this many")
	completeWith(cmd, "as", []string{"succeeded", "failed"})
	return cmd
}

func (r *resolution) run(cmd *cobra.Command, a *app.App, ids []string) error {
	if err := app.Require(cmd, "the audit log records the outcome and how you know it", "as", "reason"); err != nil {
		return err
	}
	state, _ := render.ParseEnum[corev1.OperationState](r.outcome)
	if state != corev1.OperationState_OPERATION_STATE_SUCCEEDED && state != corev1.OperationState_OPERATION_STATE_FAILED {
		return app.Usagef("--as is %q; use succeeded or failed", r.outcome)
	}
	operations, err := r.choose(cmd, a, ids)
	if err != nil {
		return err
	}
	var resolved []*corev1.Operation
	var failed error
	for _, op := range operations {
		reply, err := a.Policy().ResolveOperation(cmd.Context(), &policyv1.ResolveOperationRequest{Workspace: op.GetWorkspace(), OperationId: op.GetId(), State: state, Note: r.reason})
		if err == nil {
			resolved = append(resolved, reply.GetOperation())
			continue
		}
		// One that a late answer has settled does not hold up the others.
		if failed = err; fault.ReasonOf(err) != corev1.Reason_REASON_WRONG_STATE {
			break
		}
		if len(operations) > 1 {
			a.Warnf("%s was left as it is: it is not ambiguous.", op.GetId())
		}
	}
	if failed != nil && len(resolved) == 0 {
		return failed
	}
	return cmp.Or(operationListing(resolved, false, "No ambiguous call matches.").Print(a), failed)
}

func (r *resolution) choose(cmd *cobra.Command, a *app.App, ids []string) ([]*corev1.Operation, error) {
	if len(ids) == 0 {
		return r.confirmed(cmd, a)
	}
	if slices.ContainsFunc(append(filterFlags(), "count"), cmd.Flags().Changed) {
		return nil, app.Usagef("give either operation IDs or filters, not both")
	}
	operations := make([]*corev1.Operation, len(ids))
	for i, id := range ids {
		var err error
		if operations[i], err = getOperation(cmd.Context(), a, id); err != nil {
			return nil, err
		}
	}
	return operations, nil
}

// confirmed returns what the filter selects, once the reviewer has counted it.
func (r *resolution) confirmed(cmd *cobra.Command, a *app.App) ([]*corev1.Operation, error) {
	operations, _, err := r.list(cmd.Context(), a, []corev1.OperationState{ambiguous}, 0)
	if err != nil || len(operations) == r.count {
		return operations, err
	}
	if err := operationListing(operations, false, "No ambiguous call matches.").Print(a); err != nil {
		return nil, err
	}
	if len(operations) > 0 {
		again := a.InScope("operation", "resolve")
		for _, name := range filterFlags() {
			if flag := cmd.Flag(name); flag.Changed {
				again = append(again, "--"+name, flag.Value.String())
			}
		}
		a.Next("resolve these", append(again, "--as", r.outcome, "--reason", r.reason, "--count", render.Number(len(operations)))...)
	}
	selected := render.Count(len(operations), "ambiguous call")
	if cmd.Flag("count").Changed {
		return nil, app.Exit(app.ExitRefused, fmt.Errorf("nothing was resolved: the filter selects %s, not %d", selected, r.count))
	}
	return nil, app.Exit(app.ExitPending, fmt.Errorf("nothing was resolved yet: the filter selects %s; confirm with --count %d", selected, len(operations)))
}

func reconcile(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "reconcile OPERATION",
		Short: "Look on GitHub for an ambiguous comment, by its marker",
		Long: `Asks the GitHub connector to look for a comment's marker and record what it finds.
It never posts. The exit code is 7 if the comment's fate is still unknown.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			op, err := getOperation(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			if op.GetKind() != corev1.ToolKind_TOOL_KIND_GITHUB {
				return app.Usagef("%s is a call of %s, and only a GitHub comment carries a marker; settle it with `lumen operation resolve`", op.GetId(), op.GetToolId())
			}
			reply, err := a.GitHub().Reconcile(cmd.Context(), &githubv1.ReconcileRequest{Workspace: op.GetWorkspace(), OperationId: op.GetId()})
			if err != nil {
				return err
			}
			op = reply.GetOperation()
			err = a.Print(reply, func() {
				a.Printf("%s %s\n", a.Paint(app.Strong, "Operation "+op.GetId()), render.State(a, op))
				a.Fields("Found", reply.GetMessage())
			})
			if err == nil && (op.GetState() == ambiguous || op.GetState() == corev1.OperationState_OPERATION_STATE_DISPATCHED) {
				return app.Exit(app.ExitPending, errors.New("the comment's fate is still unknown"))
			}
			return err
		},
	}
}
