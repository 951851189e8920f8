// Package approvalcmd holds the commands with which a reviewer decides on calls,
// one at a time or in advance.
package approvalcmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/review"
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

func show(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show OPERATION",
		Short: "Show who asks, the host, the tool's description and the exact arguments of a call",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			op, err := getOperation(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			description := describe(cmd.Context(), a, op)
			return a.Print(struct {
				Operation   *corev1.Operation `json:"operation"`
				Description string            `json:"tool_description"`
			}{op, description}, func() {
				render.DescribedCall(a, op, description)
				render.NextForOperation(a, op)
			})
		},
	}
}

// describeTimeout keeps a catalog that is away from holding up a decision.
const describeTimeout = 3 * time.Second

// describe returns the reviewed description of a call's tool. Deciding needs only
// policy, so a failure to read it is a warning.
func describe(ctx context.Context, a *app.App, op *corev1.Operation) string {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	definition, err := review.CalledTool(ctx, a.Catalog(), op)
	if err != nil {
		a.Warnf("The tool's description could not be read: %s", app.Describe(err).Message)
	}
	return definition.GetDescription()
}
