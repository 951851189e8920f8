package approvalcmd

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func approve(a *app.App) *cobra.Command {
	var digests, twins []string
	answer := review.Decision{Approve: true}
	cmd := &cobra.Command{
		Use:   "approve OPERATION... --arguments-digest DIGEST...",
		Short: "Approve calls, each with exactly the arguments that you read",
		Long: `Approves one call or several, with one digest for each, in the same order. An approval
is spent once, and expires if the worker does not use it. "lumen approvals show" and
"lumen approvals list --arguments" print this command with its digests filled in.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			hint := "`" + app.Command("approvals", "show", ids[0]) + "` shows the arguments and prints the whole command"
			if err := app.Require(cmd, hint, "arguments-digest"); err != nil {
				return err
			}
			if len(digests) != len(ids) {
				return app.Usagef("there are %s and %s; give one --arguments-digest for each call, in the same order",
					review.Count(len(ids), "call"), review.Count(len(digests), "digest"))
			}
			calls, err := lookUp(cmd.Context(), a, ids)
			if err != nil {
				return err
			}
			for i := range calls {
				if calls[i].ArgumentsDigest = digests[i]; !slices.Contains(twins, calls[i].Twin) {
					calls[i].Twin = ""
				}
			}
			return decide(cmd.Context(), a, answer, calls)
		},
	}
	cmd.Flags().StringSliceVar(&digests, "arguments-digest", nil, "the `digest` of the arguments that you read, once for each call")
	cmd.Flags().StringSliceVar(&twins, "twin", nil, "the `ID` of each ambiguous twin that you were shown")
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "why, for the audit log")
	return cmd
}

func deny(a *app.App) *cobra.Command {
	var answer review.Decision
	cmd := &cobra.Command{
		Use:   "deny OPERATION... --reason WHY",
		Short: "Deny calls that have not been sent",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if err := app.Require(cmd, "the worker is told why", "reason"); err != nil {
				return err
			}
			calls, err := lookUp(cmd.Context(), a, ids)
			if err != nil {
				return err
			}
			return decide(cmd.Context(), a, answer, calls)
		},
	}
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "why, for the worker and the audit log (required)")
	return cmd
}

// lookUp finds every call before any is decided, so a mistyped ID changes nothing.
func lookUp(ctx context.Context, a *app.App, ids []string) ([]review.Shown, error) {
	calls := make([]review.Shown, len(ids))
	for i, id := range ids {
		op, err := getOperation(ctx, a, id)
		if err != nil {
			return nil, err
		}
		calls[i] = review.ShownOf(op)
	}
	return calls, nil
}

// decide goes on past a call that is refused, and then fails for that reason.
func decide(ctx context.Context, a *app.App, answer review.Decision, calls []review.Shown) error {
	if len(calls) == 1 {
		return decideOne(ctx, a, answer, calls[0])
	}
	var decided []*corev1.Operation
	var failed error
	for _, call := range calls {
		op, err := answer.Apply(ctx, a.Policy(), call)
		if err == nil {
			decided = append(decided, op)
			continue
		}
		if failed = err; app.Describe(err).Code != app.ExitRefused {
			a.Warnf("Stopped at %s; the calls after it are as they were.", call.ID)
			break
		}
		a.Warnf("%s was left as it is: %s", call.ID, app.Describe(err).Message)
	}
	if len(decided) == 0 {
		return failed
	}
	return cmp.Or(app.Listing[*corev1.Operation]{
		Key: "operations", Items: decided, Headers: []string{"OPERATION", "TOOL", "HOST", "STATE"},
		Row: func(op *corev1.Operation) []string {
			return []string{op.GetId(), op.GetToolId(), op.GetHost(), review.Enum(op.GetState())}
		},
	}.Print(a), failed)
}

func decideOne(ctx context.Context, a *app.App, answer review.Decision, call review.Shown) error {
	op, err := answer.Apply(ctx, a.Policy(), call)
	if err != nil {
		return err
	}
	return a.Print(&policyv1.GetOperationResponse{Operation: op}, func() {
		if !answer.Approve {
			a.Printf("Denied %s. Nothing was sent to %s.\n", op.GetId(), op.GetHost())
			return
		}
		a.Printf("Approved %s: one call of %s at %s, until %s.\n", op.GetId(), op.GetToolId(), op.GetHost(), review.Time(op.GetExpireTime()))
		a.Next("see how it ends", "operation", "show", op.GetId())
	})
}
