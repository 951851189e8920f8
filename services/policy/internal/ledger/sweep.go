package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const sweepPatience = 100 * time.Millisecond

const operationDue = "o.state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED') AND o.expires_at <= now()"

// Sweep records what time has brought about: expired waits and approvals,
// lapsed leases, and the end of a twin's wait. No refusal depends on it having
// run, and any number of replicas may run it at once.
func (l *Ledger) Sweep(ctx context.Context) error {
	due, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], "SELECT DISTINCT o.workspace FROM operations o WHERE "+operationDue)
	for _, workspace := range due {
		// A contended workspace is left for the next sweep, so that it holds up no other.
		locks := pg.TryLock(sweepPatience, workspace)
		err = errors.Join(err, l.run(ctx, l.db.Pool, audit.TheClock, locks, func(t *Tx) error { return t.sweep(ctx, workspace) }))
	}
	return errors.Join(err, l.sweepTwins(ctx), l.forgetAdapters(ctx), l.forgetClosedSessions(ctx))
}

func (t *Tx) sweep(ctx context.Context, workspace string) error {
	if !t.Holds(workspace) {
		return nil
	}
	ops, err := t.operationsWhere(ctx, new(pg.Filter).And("o.workspace = ? AND "+operationDue, workspace))
	if err != nil {
		return err
	}
	for _, o := range ops {
		if err := t.lapse(o); err != nil {
			return err
		}
	}
	return nil
}
