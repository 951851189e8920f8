package approvalcmd

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const glimpseWidth = 80

func list(a *app.App) *cobra.Command {
	filter := &policyv1.WaitingFilter{}
	var span app.Span
	var limit int
	var arguments bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the calls that wait for a decision, oldest first",
		Long: `Lists waiting calls, each with a glimpse of its arguments. With --arguments it shows
them whole, and prints the commands that decide exactly those calls.`,
		Example: "  lumen approvals list --tool desk/main/close_ticket --on-behalf-of kim@example.com --arguments --limit 20",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter.Since, filter.Until = span.Since.At, span.Until.At
			inbox := policyv1.NewInboxServiceClient(a.Conn(app.Policy))
			calls, more, err := app.Collect(limit, func(token string) (*policyv1.ListWaitingResponse, error) {
				return inbox.ListWaiting(cmd.Context(), &policyv1.ListWaitingRequest{
					Workspace: a.Scope(), Filter: filter, PageSize: app.PageSize, PageToken: token,
				})
			}, (*policyv1.ListWaitingResponse).GetCalls)
			if err != nil {
				return err
			}
			return printWaiting(cmd.Context(), a, calls, more, arguments)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.ToolId, "tool", "", "only calls of this tool")
	flags.StringVar(&filter.OnBehalfOf, "on-behalf-of", "", "only calls for this end user")
	span.Bind(cmd)
	flags.BoolVar(&arguments, "arguments", false, "show each call's whole arguments")
	app.LimitFlag(cmd, &limit, 0)
	return cmd
}

func printWaiting(ctx context.Context, a *app.App, calls []*policyv1.WaitingCall, more, whole bool) (err error) {
	operations, glimpses := make([]*corev1.Operation, len(calls)), map[string]string{}
	for i, call := range calls {
		operations[i], glimpses[call.GetOperation().GetId()] = call.GetOperation(), glimpse(call)
		if whole {
			if operations[i], err = review.WithArguments(ctx, a.Policy(), call); err != nil {
				return err
			}
		}
	}
	if whole && !a.JSON && len(operations) > 0 {
		printWhole(a, operations, more)
		return nil
	}
	err = app.Listing[*corev1.Operation]{
		Key: "operations", Items: operations, Truncated: more, None: "No call waits for a decision.",
		Headers: []string{"OPERATION", "WAITING", "WORKSPACE", "TOOL", "HOST", "ON BEHALF OF", "ARGUMENTS"},
		Row: func(op *corev1.Operation) []string {
			waited := review.Duration(time.Since(op.GetCreateTime().AsTime()))
			return []string{op.GetId(), waited, op.GetWorkspace(), op.GetToolId(), op.GetHost(), op.GetOnBehalfOf(), glimpses[op.GetId()]}
		},
	}.Print(a)
	if len(operations) > 0 {
		a.Next("read the oldest, with its arguments", "approvals", "show", operations[0].GetId())
	}
	return err
}

func glimpse(call *policyv1.WaitingCall) string {
	values, whole := review.Glimpse(call)
	var words []string
	for _, v := range values {
		words = append(words, strings.TrimPrefix(v.Label+"="+v.Value, "="))
	}
	if !whole {
		words = append(words, "…")
	}
	return review.Cut(strings.Join(words, " "), glimpseWidth)
}

// printWhole leaves calls with a twin out of the approval that it offers: each needs looking into.
func printWhole(a *app.App, operations []*corev1.Operation, more bool) {
	approve, deny := []string{"approvals", "approve"}, []string{"approvals", "deny"}
	var digests []string
	for _, op := range operations {
		render.Call(a, op)
		a.Printf("\n")
		if deny = append(deny, op.GetId()); op.GetTwinOperationId() == "" {
			approve, digests = append(approve, op.GetId()), append(digests, "--arguments-digest", op.GetArgumentsDigest())
		}
	}
	if more {
		a.Warnf("More calls wait than these %d.", len(operations))
	}
	if len(digests) > 0 {
		a.Next("approve exactly these calls, but for any with a twin", append(approve, digests...)...)
	}
	a.Next("deny them all", append(deny, "--reason", "WHY")...)
}
