package audit

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const auditWriters = `SELECT virtualtransaction FROM pg_locks WHERE locktype = 'relation' AND mode = 'RowExclusiveLock'
	AND relation = 'audit'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

// Horizon returns an ID up to which the log will never change again.
//
// IDs are drawn before their transactions commit, so a lower one can appear
// after a higher. But a transaction locks the table before it draws an ID, so
// it is enough to wait for those that hold that lock now. No writer waits for this.
func (l *Log) Horizon(ctx context.Context) (int64, error) {
	var horizon int64
	if err := l.db.Pool.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM audit").Scan(&horizon); err != nil {
		return 0, err
	}
	writers, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], auditWriters)
	for pause := (backoff.Backoff{First: time.Millisecond, Max: 200 * time.Millisecond}); err == nil && len(writers) > 0; {
		if !pause.Wait(ctx) {
			return 0, ctx.Err()
		}
		writers, err = pg.All(ctx, l.db.Pool, pgx.RowTo[string], auditWriters+" AND virtualtransaction = ANY($1)", writers)
	}
	return horizon, err
}
