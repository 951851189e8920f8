package ledger

import (
	"context"
	"time"
)

// SeeAdapter records that a replica of an adapter counts as alive for a while
// more, because it holds a stream open. A replica's dispatch IDs start with its
// ID and a dot. Once it has gone, its calls in flight are twins.
func (l *Ledger) SeeAdapter(ctx context.Context, replicaID, streamID string, period time.Duration) error {
	_, err := l.db.Pool.Exec(ctx, `INSERT INTO adapter_replicas VALUES ($1, $2, now() + $3)
		ON CONFLICT (id) DO UPDATE SET stream_id = excluded.stream_id, seen_until = excluded.seen_until`, replicaID, streamID, period)
	return err
}

// LoseAdapter records that a replica's stream broke, unless it has opened another.
func (l *Ledger) LoseAdapter(ctx context.Context, replicaID, streamID string) error {
	_, err := l.db.Pool.Exec(ctx, "UPDATE adapter_replicas SET seen_until = now() WHERE id = $1 AND stream_id = $2", replicaID, streamID)
	return err
}

// forgetAdapters deletes the replicas and abandoned dispatches that have outlived any lease.
func (l *Ledger) forgetAdapters(ctx context.Context) error {
	_, err := l.db.Pool.Exec(ctx, `WITH replicas AS (DELETE FROM adapter_replicas WHERE seen_until < now() - $1::interval)
		DELETE FROM abandoned_dispatches WHERE at < now() - $1::interval`, MaxLease)
	return err
}
