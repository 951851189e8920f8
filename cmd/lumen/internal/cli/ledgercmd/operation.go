package ledgercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/proof"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// filter selects operations.
type filter struct {
	host, tool, attempt, onBehalfOf string
	span                            app.Span
}

func filterFlags() []string {
	return []string{"host", "tool", "attempt", "on-behalf-of", "since", "until"}
}

func (f *filter) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.host, "host", "", "only calls to this host")
	flags.StringVar(&f.tool, "tool", "", "only calls of this tool")
	flags.StringVar(&f.attempt, "attempt", "", "only calls of this attempt")
	flags.StringVar(&f.onBehalfOf, "on-behalf-of", "", "only calls made for this end `user`")
	f.span.Bind(cmd)
}

func (f *filter) list(ctx context.Context, a *app.App, states []corev1.OperationState, limit int) ([]*corev1.Operation, bool, error) {
	operations, more, err := app.Collect(limit, func(token string) (*policyv1.ListOperationsResponse, error) {
		return a.Policy().ListOperations(ctx, &policyv1.ListOperationsRequest{
			Workspace: a.Scope(), States: states, Host: tool.NormalHost(f.host), ToolId: f.tool, AttemptId: f.attempt,
			OnBehalfOf: f.onBehalfOf, Since: f.span.Since.At, Until: f.span.Until.At, PageSize: app.PageSize, PageToken: token,
		})
	}, (*policyv1.ListOperationsResponse).GetOperations)
	return operations, more, cmp.Or(err, checkEndUser(f.onBehalfOf, operations))
}

// checkEndUser refuses the answer of a policy that does not know the filter, and so has listed everyone's.
func checkEndUser[T interface{ GetOnBehalfOf() string }](wanted string, listed []T) error {
	if wanted != "" && slices.ContainsFunc(listed, func(item T) bool { return item.GetOnBehalfOf() != wanted }) {
		return errors.New("policy is too old for --on-behalf-of; upgrade every replica, and try again")
	}
	return nil
}

func operationListing(operations []*corev1.Operation, more bool, none string) app.Listing[*corev1.Operation] {
	return app.Listing[*corev1.Operation]{
		Key: "operations", Items: operations, Truncated: more, None: none,
		Headers: []string{"OPERATION", "TIME", "WORKSPACE", "TOOL", "HOST", "STATE", "REASON"},
		Row: func(op *corev1.Operation) []string {
			return []string{op.GetId(), render.Time(op.GetCreateTime()), op.GetWorkspace(), op.GetToolId(), op.GetHost(), render.Enum(op.GetState()), fault.Name(op.GetReason())}
		},
	}
}

func getOperation(ctx context.Context, a *app.App, id string) (*corev1.Operation, error) {
	reply, err := a.Policy().GetOperation(ctx, &policyv1.GetOperationRequest{Workspace: a.Scope(), OperationId: id})
	return reply.GetOperation(), err
}

func operationList(a *app.App) *cobra.Command {
	var f filter
	var names []string
	var limit int
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List calls by state, host, tool, end user and time, newest first",
		Example: "  lumen operation list --state ambiguous\n  lumen operation list --host docs.example.com --since 2h",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			states := make([]corev1.OperationState, len(names))
			for i, name := range names {
				if states[i], err = render.ParseEnum[corev1.OperationState](name); err != nil {
					return fmt.Errorf("--state: %w", err)
				}
			}
			operations, more, err := f.list(cmd.Context(), a, states, limit)
			if err != nil {
				return err
			}
			return operationListing(operations, more, "No operations.").Print(a)
		},
	}
	f.bind(cmd)
	states := render.EnumNames[corev1.OperationState]()
	cmd.Flags().StringSliceVar(&names, "state", nil, "only these `states`: "+strings.Join(states, ", "))
	completeWith(cmd, "state", states)
	app.LimitFlag(cmd, &limit, 100)
	return cmd
}

func operationShow(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show OPERATION",
		Short: "Show a call with its arguments and its result",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			op, err := getOperation(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			return a.Print(&policyv1.GetOperationResponse{Operation: op}, func() {
				render.Call(a, op)
				render.Result(a, op)
				render.NextForOperation(a, op)
			})
		},
	}
}

func explain(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "explain OPERATION",
		Short: "Tell one call's whole story, from the import to its end",
		Long: `Tells who imported the package, who installed it and enabled the tool, for whom the
call was made, who approved what, and how it ended. It checks that the call's events
are sealed, under the context's audit key, and exits with 1 if a proof fails.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			story, err := a.Policy().ExplainOperation(cmd.Context(), &policyv1.ExplainOperationRequest{Workspace: a.Scope(), OperationId: args[0]})
			if err != nil {
				return err
			}
			key, err := contextKey(a)
			if err != nil {
				return err
			}
			status := proof.CheckStory(story, key)
			if err := a.Print(story, func() { printStory(a, story, status) }); err != nil || status.Tone != review.Bad {
				return err
			}
			return errors.New(status.Text)
		},
	}
}

var sealTones = map[review.Tone]app.Tone{review.Good: app.Good, review.Notice: app.Notice, review.Bad: app.Bad}

func printStory(a *app.App, story *policyv1.ExplainOperationResponse, sealing proof.Status) {
	op := story.GetOperation()
	render.Call(a, op)
	a.Heading("Authority")
	render.Facts(a, review.AuthorityFacts(story))
	a.Heading("Events")
	for _, event := range story.GetEvents() {
		a.Printf("  %s  %s  %s\n", render.Time(event.GetTime()), a.Paint(app.Strong, event.GetAction()), pairs(append([]string{"by", event.GetActor()}, outcome(event)...)))
	}
	a.Printf("  %s\n", a.Paint(sealTones[sealing.Tone], sealing.Text))
	render.Result(a, op)
	render.NextForOperation(a, op)
}
