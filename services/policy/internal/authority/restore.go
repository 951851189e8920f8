package authority

import (
	"context"
	"strconv"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Reset counts what the reset after a restore ended.
type Reset struct{ Attempts, CancelledCalls, AmbiguousCalls, StandingApprovals, Tools int64 }

// Reset ends all authority that may have been spent after a restored backup was taken.
func (s *Store) Reset(ctx context.Context, actor, note string, disableTools bool) (*Reset, error) {
	const cause = "restore"
	out := &Reset{}
	return out, s.changeAll(ctx, actor, func(t *tx) (err error) {
		if err := t.SkipLostIDs(ctx); err != nil {
			return err
		}
		t.Audit(audit.Event{Action: audit.DatabaseRestored, Detail: map[string]string{
			"note": note, "disable_tools": strconv.FormatBool(disableTools),
		}})
		why := fault.New(corev1.Reason_REASON_ATTEMPT_CANCELLED, "the database was restored from a backup, which does not know "+
			"whether this call was sent later; check at the upstream before repeating it")
		if out.CancelledCalls, _, err = t.Stop(ctx, new(pg.Filter), ledger.Stopping{Unsent: rule.Move{To: rule.Cancelled, Why: why}}); err != nil {
			return err
		}
		if out.AmbiguousCalls, err = t.LoseCallsInFlight(); err != nil {
			return err
		}

		open, err := ledger.AttemptsWhere(ctx, t, " WHERE a.state IN ('COMPOSED', 'RUNNING')")
		if err != nil {
			return err
		}
		out.Attempts = int64(len(open))
		for _, a := range open {
			if err := t.closeAttempt(ctx, a, rule.AttemptCancelled, note); err != nil {
				return err
			}
		}
		if out.StandingApprovals, err = t.revokeStanding(ctx, new(pg.Filter), cause, note); err != nil {
			return err
		}
		if disableTools {
			if out.Tools, err = t.disableEverywhere(ctx, new(pg.Filter), cause, note); err != nil {
				return err
			}
		}
		_, err = t.Exec(ctx, "UPDATE workspaces SET revision = revision + 1")
		return err
	})
}
