package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const (
	sweepPatience   = 100 * time.Millisecond
	maxLapsedAtOnce = 1000
	operationDue    = "state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED') AND expires_at <= now()"
)

// Sweep records what time has brought about: expired waits and approvals,
// lapsed leases, and the end of a twin's wait. No refusal depends on it having
// run, and any number of replicas may run it at once.
func (l *Ledger) Sweep(ctx context.Context) error {
	return errors.Join(l.sweepLapsed(ctx), l.SweepSwitches(ctx), l.forgetAdapters(ctx), l.forgetClosedSessions(ctx), l.sweepTwins(ctx))
}

// changeIfFree is Change, but leaves a contended workspace for the next sweep, so that it holds up no other.
func (l *Ledger) changeIfFree(ctx context.Context, actor, workspace string, decide func(*Tx) error) error {
	return l.run(ctx, l.db.Pool, actor, pg.TryLock(sweepPatience, workspace), func(t *Tx) error {
		if !t.Holds(workspace) {
			return nil
		}
		return decide(t)
	})
}

func (l *Ledger) sweepLapsed(ctx context.Context) error {
	due, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], "SELECT DISTINCT workspace FROM operations WHERE "+operationDue)
	for _, workspace := range due {
		err = errors.Join(err, l.changeIfFree(ctx, audit.TheClock, workspace, func(t *Tx) error { return t.lapseDue(ctx, workspace) }))
	}
	return err
}

func (t *Tx) lapseDue(ctx context.Context, workspace string) error {
	const due = "id IN (SELECT id FROM operations WHERE workspace = ? AND " + operationDue + " LIMIT ?)"
	ops, err := t.operationsWhere(ctx, new(pg.Filter).And(due, workspace, maxLapsedAtOnce))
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
