package audit

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
)

const (
	// pruneAtOnce is how many events, attempts or calls one transaction looks at.
	pruneAtOnce = 2000
	// pruneRest leaves the database to others between two of them.
	pruneRest = 20 * time.Millisecond
)

// PruneEvents returns a chore that deletes the sealed events older than keep that nothing needs.
func (l *Log) PruneEvents(keep time.Duration) func(context.Context) error {
	return pruner[int64](l, "SELECT prune_audit($1, $2, $3)", keep, pruneAtOnce)
}

// FoldTree returns a chore that replaces the hashes of deleted events by those of their subtrees.
func (l *Log) FoldTree() func(context.Context) error {
	return pruner[int64](l, "SELECT fold_tree($1, $2)", pruneAtOnce)
}

// PruneLedger returns a chore that deletes the closed attempts and settled calls whose events are sealed and older than keep.
func (l *Log) PruneLedger(keep time.Duration) func(context.Context) error {
	return pruner[string](l, "SELECT prune_ledger($1, $2, $3)", keep, pruneAtOnce)
}

// pruner goes through a table from its start, over as many runs as that takes, and then begins again:
// what had to be kept in one pass may be free in the next.
func pruner[ID int64 | string](l *Log, step string, args ...any) func(context.Context) error {
	var start, after ID
	return func(ctx context.Context) error {
		for end := time.Now().Add(choreTime); time.Now().Before(end) && backoff.Sleep(ctx, pruneRest); {
			var last *ID
			if err := l.db.Pool.QueryRow(ctx, step, append([]any{after}, args...)...).Scan(&last); err != nil {
				return err
			}
			if last == nil {
				after = start
				return nil
			}
			after = *last
			// Until its event is sealed, a gap looks like tampering.
			if err := l.Seal(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}
