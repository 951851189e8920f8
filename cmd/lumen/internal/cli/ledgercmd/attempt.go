// Package ledgercmd holds the commands that read what happened, settle what is
// ambiguous, and prove and erase the record: attempts, operations and the audit log.
package ledgercmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	attempt := &cobra.Command{Use: "attempt", Short: "List and cancel the runs of agents; as a worker, start and end one"}
	attempt.AddCommand(attemptList(a), attemptShow(a), attemptCancel(a))
	operation := &cobra.Command{Use: "operation", Short: "Find and explain calls, and settle those whose outcome is unknown"}
	operation.AddCommand(operationList(a), operationShow(a), explain(a), resolve(a), reconcile(a))
	return []*cobra.Command{attempt, operation, audit(a), erase(a)}
}

func completeWith(cmd *cobra.Command, flag string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func attemptList(a *app.App) *cobra.Command {
	var state, onBehalfOf string
	var limit int
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List attempts, newest first",
		Example: "  lumen attempt list --state running",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			req := &policyv1.ListAttemptsRequest{Workspace: a.Scope(), OnBehalfOf: onBehalfOf, PageSize: app.PageSize}
			if state != "" {
				if req.State, err = render.ParseEnum[policyv1.AttemptState](state); err != nil {
					return fmt.Errorf("--state: %w", err)
				}
			}
			attempts, more, err := app.Collect(limit, func(token string) (*policyv1.ListAttemptsResponse, error) {
				req.PageToken = token
				return a.Policy().ListAttempts(cmd.Context(), req)
			}, (*policyv1.ListAttemptsResponse).GetAttempts)
			if err := cmp.Or(err, checkEndUser(onBehalfOf, attempts)); err != nil {
				return err
			}
			return app.Listing[*policyv1.Attempt]{
				Key: "attempts", Items: attempts, Truncated: more, None: "No attempts.",
				Headers: []string{"ATTEMPT", "WORKSPACE", "STATE", "CALLS", "COMPOSED", "ON BEHALF OF", "TASK"},
				Row: func(t *policyv1.Attempt) []string {
					return []string{t.GetId(), t.GetWorkspace(), render.Enum(t.GetState()), render.Number(t.GetCallsUsed()) + " of " + render.Number(t.GetBudget()),
						render.Time(t.GetCreateTime()), t.GetOnBehalfOf(), t.GetTask()}
				},
			}.Print(a)
		},
	}
	states := render.EnumNames[policyv1.AttemptState]()
	cmd.Flags().StringVar(&state, "state", "", "only this state: "+strings.Join(states, ", "))
	completeWith(cmd, "state", states)
	cmd.Flags().StringVar(&onBehalfOf, "on-behalf-of", "", "only attempts that serve this end `user`")
	app.LimitFlag(cmd, &limit, 100)
	return cmd
}

func attemptShow(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show ATTEMPT",
		Short: "Show an attempt: whom it serves, its budget and its deadline",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			reply, err := a.Policy().GetAttempt(cmd.Context(), &policyv1.GetAttemptRequest{Workspace: a.Scope(), AttemptId: args[0]})
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				render.Attempt(a, reply.GetAttempt())
				a.Next("list its calls", "operation", "list", "--attempt", reply.GetAttempt().GetId())
			})
		},
	}
}

func attemptCancel(a *app.App) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "cancel ATTEMPT",
		Short: "Stop an attempt, its unsent calls and its calls in flight",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			found, err := a.Policy().GetAttempt(cmd.Context(), &policyv1.GetAttemptRequest{Workspace: a.Scope(), AttemptId: args[0]})
			if err != nil {
				return err
			}
			reply, err := a.Policy().CancelAttempt(cmd.Context(), &policyv1.CancelAttemptRequest{Workspace: found.GetAttempt().GetWorkspace(), AttemptId: args[0], Note: reason})
			if err != nil {
				return err
			}
			return a.Print(reply, func() { a.Printf("Attempt %s is %s.\n", args[0], render.Enum(reply.GetAttempt().GetState())) })
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the audit log")
	return cmd
}
