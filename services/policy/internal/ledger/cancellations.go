package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Cancellations returns the operations of some kinds that were stopped in the
// last minute, or that are still dispatched after they were.
func (l *Ledger) Cancellations(ctx context.Context, kinds []tool.Kind) (map[string]corev1.Reason, error) {
	rows, err := l.db.Pool.Query(ctx, `SELECT id, reason FROM operations WHERE kind = ANY($1)
		AND (cancelled_at > now() - interval '1 minute' OR cancelled_at IS NOT NULL AND state = 'DISPATCHED')`, kinds)
	if err != nil {
		return nil, err
	}
	var id, reason string
	reasons := map[string]corev1.Reason{}
	_, err = pgx.ForEachRow(rows, []any{&id, &reason}, func() error {
		reasons[id] = fault.ReasonNamed(reason)
		return nil
	})
	return reasons, err
}
