// Package approvalcmd holds the commands with which a reviewer decides on calls,
// one at a time or in advance.
package approvalcmd

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const awaiting = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	approvals := &cobra.Command{Use: "approvals", Short: "Approve or deny the calls that wait for a person"}
	approvals.AddCommand(list(a), show(a), approve(a), deny(a), watch(a))
	standing := &cobra.Command{Use: "standing", Short: "Approve calls of one tool in advance"}
	standing.AddCommand(standingGrant(a), standingList(a), standingRevoke(a))
	return []*cobra.Command{approvals, standing}
}

func getOperation(ctx context.Context, a *app.App, id string) (*corev1.Operation, error) {
	reply, err := a.Policy().GetOperation(ctx, &policyv1.GetOperationRequest{Workspace: a.Scope(), OperationId: id})
	return reply.GetOperation(), err
}

func list(a *app.App) *cobra.Command {
	var until app.Moment
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the calls that wait for a decision, oldest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			waiting, _, err := app.Collect(0, func(token string) (*policyv1.ListOperationsResponse, error) {
				return a.Policy().ListOperations(cmd.Context(), &policyv1.ListOperationsRequest{
					Workspace: a.Scope(), States: []corev1.OperationState{awaiting}, Until: until.At, PageSize: app.PageSize, PageToken: token,
				})
			}, (*policyv1.ListOperationsResponse).GetOperations)
			if err != nil {
				return err
			}
			slices.Reverse(waiting)
			err = app.Listing[*corev1.Operation]{
				Key: "operations", Items: waiting, None: "No call waits for a decision.",
				Headers: []string{"OPERATION", "WAITING", "WORKSPACE", "TOOL", "HOST", "ON BEHALF OF"},
				Row: func(op *corev1.Operation) []string {
					return []string{op.GetId(), render.Duration(time.Since(op.GetCreateTime().AsTime())), op.GetWorkspace(), op.GetToolId(), op.GetHost(), op.GetOnBehalfOf()}
				},
			}.Print(a)
			if len(waiting) > 0 {
				a.Next("read the oldest, with its arguments", "approvals", "show", waiting[0].GetId())
			}
			return err
		},
	}
	cmd.Flags().Var(&until, "until", "only calls made before this time, or this long ago")
	return cmd
}

func show(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show OPERATION",
		Short: "Show who asks, the host, the tool and the exact arguments of a call",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			op, err := getOperation(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			return a.Print(&policyv1.GetOperationResponse{Operation: op}, func() {
				render.Call(a, op)
				render.NextForOperation(a, op)
			})
		},
	}
}

func approve(a *app.App) *cobra.Command {
	req := &policyv1.ApproveOperationRequest{}
	cmd := &cobra.Command{
		Use:   "approve OPERATION --arguments-digest DIGEST",
		Short: "Approve one call, with exactly the arguments that you read",
		Long: `Approves one call. The approval is spent once, and expires if the worker does not use
it. "lumen approvals show" prints this command with its digest filled in.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hint := "`" + app.Command("approvals", "show", args[0]) + "` shows the arguments and prints the whole command"
			if err := app.Require(cmd, hint, "arguments-digest"); err != nil {
				return err
			}
			op, err := getOperation(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			req.Workspace, req.OperationId = op.GetWorkspace(), op.GetId()
			reply, err := a.Policy().ApproveOperation(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				a.Printf("Approved %s: one call of %s at %s, until %s.\n", op.GetId(), op.GetToolId(), op.GetHost(), render.Time(reply.GetOperation().GetExpireTime()))
				a.Next("see how it ends", "operation", "show", op.GetId())
			})
		},
	}
	cmd.Flags().StringVar(&req.ArgumentsDigest, "arguments-digest", "", "the `digest` of the arguments that you read")
	cmd.Flags().StringVar(&req.TwinOperationId, "twin", "", "the `ID` of the ambiguous twin that you were shown, if the call has one")
	cmd.Flags().StringVar(&req.Note, "reason", "", "why, for the audit log")
	return cmd
}

func deny(a *app.App) *cobra.Command {
	req := &policyv1.DenyOperationRequest{}
	cmd := &cobra.Command{
		Use:   "deny OPERATION --reason WHY",
		Short: "Deny a call that has not been sent",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := app.Require(cmd, "the worker is told why", "reason"); err != nil {
				return err
			}
			op, err := getOperation(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			req.Workspace, req.OperationId = op.GetWorkspace(), op.GetId()
			reply, err := a.Policy().DenyOperation(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() { a.Printf("Denied %s. Nothing was sent to %s.\n", op.GetId(), op.GetHost()) })
		},
	}
	cmd.Flags().StringVar(&req.Note, "reason", "", "why, for the worker and the audit log (required)")
	return cmd
}
