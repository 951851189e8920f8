package ledgercmd

import (
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// erasure is the sum of an erasure's answers.
type erasure struct {
	// Erased is false for a preview.
	Erased     bool                      `json:"erased"`
	Attempts   int64                     `json:"attempts,string"`
	Operations int64                     `json:"operations,string"`
	Events     int64                     `json:"events,string"`
	Standing   int64                     `json:"standing_approvals,string"`
	Left       []*policyv1.EraseResponse `json:"left"`
}

func (e *erasure) add(part *policyv1.EraseResponse) error {
	e.Operations, e.Events = e.Operations+part.GetOperations(), e.Events+part.GetEvents()
	switch {
	case part.GetAttemptOpen() || part.GetStandingApprovalActive() || len(part.GetLeftOperationIds()) > 0:
		e.Left = append(e.Left, part)
	case part.GetAttemptErased():
		e.Attempts++
	case part.GetStandingApprovalId() != "":
		e.Standing++
	}
	return nil
}

func erase(a *app.App) *cobra.Command {
	req := &policyv1.EraseRequest{}
	cmd := &cobra.Command{
		Use:   "erase (--on-behalf-of USER | --operation OPERATION) --reason WHY",
		Short: "Forget what was done for one end user, or in one call",
		Long: `Shows what it would remove and, with --yes, removes it for good: arguments, results,
messages, notes, the task, the end user's name, and the digests, salts and keys from
which they could be guessed; and what standing approvals pinned of those arguments. The
audit log records the erasure, without the name, and still verifies. Unsettled calls, open
attempts and active standing approvals are named and left: end them, and erase again.
With --operation, the call's attempt keeps its end user and task.`,
		Example: "  lumen erase --on-behalf-of ada@example.org --reason 'request 4711'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.Require(cmd, "it stays on record, so leave the end user's name out", "reason"); err != nil {
				return err
			}
			req.Workspace = a.Scope()
			stream, err := sealService(a).Erase(cmd.Context(), req)
			if err != nil {
				return err
			}
			sum := &erasure{Erased: req.GetConfirm()}
			if err := app.Drain(stream, sum.add); err != nil {
				if req.GetConfirm() && sum.Events > 0 && !a.JSON {
					a.Warnf("The erasure was cut short; run the same command again to finish it.")
				}
				return err
			}
			return a.Print(sum, func() { printErasure(a, req, sum) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.OnBehalfOf, "on-behalf-of", "", "the end `user`, exactly as attempts name them")
	flags.StringVar(&req.OperationId, "operation", "", "the call's `ID`")
	flags.StringVar(&req.Note, "reason", "", "why, for the audit log")
	flags.BoolVar(&req.Confirm, "yes", false, "erase; without it nothing changes")
	cmd.MarkFlagsOneRequired("on-behalf-of", "operation")
	cmd.MarkFlagsMutuallyExclusive("on-behalf-of", "operation")
	return cmd
}

func printErasure(a *app.App, req *policyv1.EraseRequest, sum *erasure) {
	found := sum.Attempts+sum.Operations+sum.Events+sum.Standing > 0
	switch {
	case !found && len(sum.Left) == 0:
		a.Printf("Nothing is on record to erase. A name must match exactly, in its case too.\n")
	case !found:
		a.Printf("Nothing can be erased yet.\n")
	default:
		a.Printf("%s\n", map[bool]string{true: "Erased:", false: "This would erase, for good:"}[sum.Erased])
		a.Fields(
			review.Count(sum.Operations, "call"), "arguments, result, message, digest and key",
			review.Count(sum.Attempts, "attempt"), "end user and task",
			review.Count(sum.Standing, "standing approval"), "pinned arguments and note",
			review.Count(sum.Events, "audit event"), "end user, task, notes, digests and salt",
		)
	}
	if len(sum.Left) > 0 {
		a.Heading("Left")
	}
	for _, part := range sum.Left {
		if part.GetStandingApprovalActive() {
			a.Printf("  Standing approval %s in %s pins arguments, and is active; revoke it, and erase again.\n",
				part.GetStandingApprovalId(), part.GetWorkspace())
			continue
		}
		why := "has unsettled calls; resolve them or let them end"
		if part.GetAttemptOpen() {
			why = "is open; end or cancel it"
		}
		a.Printf("  Attempt %s in %s %s, and erase again.\n", part.GetAttemptId(), part.GetWorkspace(), why)
		for _, id := range part.GetLeftOperationIds() {
			a.Printf("    %s\n", id)
		}
	}
	if found && !sum.Erased {
		target := []string{"--on-behalf-of", req.GetOnBehalfOf()}
		if req.GetOperationId() != "" {
			target = []string{"--operation", req.GetOperationId()}
		}
		a.Next("erase it", a.InScope("erase", target[0], target[1], "--reason", req.GetNote(), "--yes")...)
	}
}
