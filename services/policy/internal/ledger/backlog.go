package ledger

import (
	"context"
	"time"
)

// Backlog is what waits for people, over all workspaces.
type Backlog struct {
	Unresolved, Pending, Drifted int64
	OldestUnresolved             time.Duration
	OldestPending                time.Duration
}

// Backlog counts what waits for people.
func (l *Ledger) Backlog(ctx context.Context) (b Backlog, err error) {
	const waiting = "(SELECT count(*) n, coalesce(now() - min(updated_at), '0') age FROM operations WHERE state = "
	err = l.db.Pool.QueryRow(ctx, `SELECT u.n, u.age, p.n, p.age, (SELECT count(*) FROM tools WHERE drift_kind <> '')
		FROM `+waiting+"'AMBIGUOUS') u, "+waiting+"'AWAITING_APPROVAL') p").
		Scan(&b.Unresolved, &b.OldestUnresolved, &b.Pending, &b.OldestPending, &b.Drifted)
	return b, err
}
