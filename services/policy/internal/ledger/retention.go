package ledger

import (
	"context"
)

// Purge removes the arguments and results of calls that were settled longer
// ago than the retention period, and a failure's message, in which an upstream
// may have quoted either. Digests, unresolved calls and audit rows stay.
func (l *Ledger) Purge(ctx context.Context) error {
	const atOnce = 2000
	for l.periods.Retention > 0 {
		purged, err := l.db.Pool.Exec(ctx, `UPDATE operations SET arguments = NULL, result = NULL,
			message = CASE WHEN state = 'FAILED' THEN 'the call failed, and retention has since removed the details' ELSE message END
			WHERE id IN (SELECT id FROM operations
			WHERE arguments IS NOT NULL AND state NOT IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS') AND updated_at < now() - $1::interval
			ORDER BY updated_at LIMIT $2 FOR UPDATE SKIP LOCKED)`, l.periods.Retention, atOnce)
		if err != nil || purged.RowsAffected() < atOnce {
			return err
		}
	}
	return nil
}
