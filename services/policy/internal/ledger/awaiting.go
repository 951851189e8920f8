package ledger

import (
	"context"
	"strconv"
	"time"

	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Glimpses returns some operations, newest first, with at most the first
// characters of their arguments.
func Glimpses(ctx context.Context, q pg.Querier, ids []string, characters int) ([]*Record, error) {
	start := payload("NULL::text, substr(o.arguments, 1, " + strconv.Itoa(characters) + ")")
	return records(ctx, q, start, "SELECT * FROM operations WHERE id = ANY($1)", []any{ids})
}

// FirstOperationID returns the lowest ID of an operation that was recorded at a time.
func FirstOperationID(at time.Time) string { return pg.FirstID(operationPrefix, at) }
