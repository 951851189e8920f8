package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/rule"
)

const (
	operationDue = "o.state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED') AND o.expires_at <= now()"
	attemptDue   = "a.state IN ('COMPOSED', 'RUNNING') AND a.deadline <= now()"
)

// Sweep records what time has brought about: expired waits, approvals and
// attempts, and lapsed leases. The rules never depend on it having run, and any
// number of replicas may run it at once.
func (s *Store) Sweep(ctx context.Context) error {
	due, err := all(ctx, s.pool, pgx.RowTo[string], "SELECT o.workspace FROM operations o WHERE "+operationDue+" UNION SELECT a.workspace FROM attempts a WHERE "+attemptDue)
	for _, workspace := range due {
		err = errors.Join(err, s.change(ctx, TheClock, workspace, func(t *tx) error { return t.sweep(ctx, workspace) }))
	}
	return err
}

func (t *tx) sweep(ctx context.Context, workspace string) error {
	ops, err := t.operationsWhere(ctx, new(filter).and("o.workspace = ? AND "+operationDue, workspace))
	if err != nil {
		return err
	}
	for _, o := range ops {
		if err := t.lapse(o); err != nil {
			return err
		}
	}
	attempts, err := attemptsWhere(ctx, t, " WHERE a.workspace = $1 AND "+attemptDue+" LIMIT 200", workspace)
	if err != nil {
		return err
	}
	for _, a := range attempts {
		if err := t.closeAttempt(ctx, a, rule.AttemptExpired, ""); err != nil {
			return err
		}
	}
	return nil
}

// Purge removes the arguments and results of calls that were settled longer
// ago than the retention period, and a failure's message, in which an upstream
// may have quoted either. Digests, unresolved calls and audit rows stay.
func (s *Store) Purge(ctx context.Context) error {
	const atOnce = 2000
	for s.periods.Retention > 0 {
		purged, err := s.pool.Exec(ctx, `UPDATE operations SET arguments = NULL, result = NULL,
			message = CASE WHEN state = 'FAILED' THEN 'the call failed, and retention has since removed the details' ELSE message END
			WHERE id IN (SELECT id FROM operations
			WHERE arguments IS NOT NULL AND state NOT IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS') AND updated_at < now() - $1::interval
			ORDER BY updated_at LIMIT $2 FOR UPDATE SKIP LOCKED)`, s.periods.Retention, atOnce)
		if err != nil || purged.RowsAffected() < atOnce {
			return err
		}
	}
	return nil
}

// Backlog is what waits for people, over all workspaces.
type Backlog struct {
	Unresolved, Pending, Drifted int64
	OldestUnresolved             time.Duration
	OldestPending                time.Duration
}

// Backlog counts what waits for people.
func (s *Store) Backlog(ctx context.Context) (b Backlog, err error) {
	const waiting = "(SELECT count(*) n, coalesce(now() - min(updated_at), '0') age FROM operations WHERE state = "
	err = s.pool.QueryRow(ctx, `SELECT u.n, u.age, p.n, p.age, (SELECT count(*) FROM tools WHERE drift_kind <> '')
		FROM `+waiting+"'AMBIGUOUS') u, "+waiting+"'AWAITING_APPROVAL') p").
		Scan(&b.Unresolved, &b.OldestUnresolved, &b.Pending, &b.OldestPending, &b.Drifted)
	return b, err
}
