package store

import (
	"context"
	"strconv"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// ResetAfterRestore ends all authority that may have been spent after the
// backup was taken.
func (s *Store) ResetAfterRestore(ctx context.Context, actor string, req *policyv1.ResetAfterRestoreRequest) (*policyv1.ResetAfterRestoreResponse, error) {
	const cause = "restore"
	out := &policyv1.ResetAfterRestoreResponse{}
	return out, s.transact(ctx, s.pool, actor, everywhere, nil, func(t *tx) (err error) {
		t.audit(Event{Action: "database.restored", Detail: map[string]string{"note": req.GetNote(), "disable_tools": strconv.FormatBool(req.GetDisableTools())}})
		why := fault.New(corev1.Reason_REASON_ATTEMPT_CANCELLED, "the database was restored from a backup, which does not know whether this call was sent later; check at the upstream before repeating it")
		if out.CancelledCalls, _, err = t.stop(ctx, new(filter), stopping{unsent: rule.Move{To: rule.Cancelled, Why: why}}); err != nil {
			return err
		}
		for _, o := range t.operations {
			if o.State == rule.Dispatched {
				out.AmbiguousCalls++
				lost := fault.New(corev1.Reason_REASON_RESPONSE_LOST, "the database was restored from a backup that was taken while this call was in flight")
				if err := t.move(o, rule.Unanswered(o, lost), actor, nil); err != nil {
					return err
				}
			}
		}

		open, err := attemptsWhere(ctx, t, " WHERE a.state IN ('COMPOSED', 'RUNNING')")
		if err != nil {
			return err
		}
		out.Attempts = int64(len(open))
		for _, a := range open {
			if err := t.closeAttempt(ctx, a, rule.AttemptCancelled, req.GetNote()); err != nil {
				return err
			}
		}
		if out.StandingApprovals, err = t.revokeStanding(ctx, new(filter), cause, req.GetNote()); err != nil {
			return err
		}
		if req.GetDisableTools() {
			if out.Tools, err = t.disableEverywhere(ctx, new(filter), cause, req.GetNote()); err != nil {
				return err
			}
		}
		_, err = t.Exec(ctx, "UPDATE workspaces SET revision = revision + 1")
		return err
	})
}
