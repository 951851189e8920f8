package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Record is an operation as it stood at one moment, with whom it was for.
type Record struct {
	rule.Operation
	Worker, OnBehalfOf, Task string
}

// recordOf copies an operation, without its arguments.
func recordOf(o *rule.Operation, a *rule.Attempt) *Record {
	r := &Record{Operation: *o, Worker: a.Worker, OnBehalfOf: a.OnBehalfOf, Task: a.Task}
	r.Arguments = ""
	return r
}

// records reads the operations that a query selects, newest first. One that
// waits shows the twin that it has now.
func records(ctx context.Context, q pg.Querier, p payload, selection string, args []any) ([]*Record, error) {
	return pg.All(ctx, q, func(row pgx.CollectableRow) (*Record, error) {
		var r Record
		var twin string
		o, err := scanOperation(row, &r.Worker, &r.OnBehalfOf, &r.Task, &twin)
		r.Operation = *o
		r.TwinID = twin
		return &r, err
	}, "SELECT "+operationColumns+string(p)+`, a.worker, a.on_behalf_of, a.task,
			CASE WHEN o.state = 'AWAITING_APPROVAL' AND NOT o.read_only
				THEN `+twinOf("o.workspace", "o.arguments_digest")+` ELSE o.twin_id END
		FROM (`+selection+`) o JOIN attempts a ON a.id = o.attempt_id ORDER BY o.id DESC`, args...)
}

// record reads the operation with an ID, if it passes a filter.
func (l *Ledger) record(ctx context.Context, p payload, f *pg.Filter, id string) (*Record, error) {
	f.And("o.id = ?", id)
	found, err := records(ctx, l.db.Pool, p, "SELECT * FROM operations o"+f.Where(), f.Args)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, noOperation(id)
	}
	return found[0], nil
}

// RecordOfAttempt returns an operation to the attempt that made it, with its result if that is small.
func (l *Ledger) RecordOfAttempt(ctx context.Context, attemptID, id string) (*Record, error) {
	return l.record(ctx, withSmallResult, new(pg.Filter).And("o.attempt_id = ?", attemptID), id)
}

// recordOfKey is RecordOfAttempt by key. It returns nil for a key that has no operation.
func (l *Ledger) recordOfKey(ctx context.Context, attemptID, key string) (*Record, error) {
	const selection = "SELECT * FROM operations WHERE attempt_id = $1 AND idempotency_key = $2"
	found, err := records(ctx, l.db.Pool, withSmallResult, selection, []any{attemptID, key})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// FindCall is recordOfKey for the attempt's own worker, whatever has become of the attempt.
func (l *Ledger) FindCall(ctx context.Context, worker, workspace, attemptID, key string) (*Record, error) {
	own := new(pg.Filter).And("a.workspace = ? AND a.worker = ?", workspace, worker)
	if _, err := AttemptByID(ctx, l.db.Pool, own, attemptID); err != nil {
		return nil, err
	}
	return l.recordOfKey(ctx, attemptID, key)
}

// LacksResult reports whether a record was read without the result that it has. It is false for nil.
func (r *Record) LacksResult() bool { return r != nil && r.ResultBytes > 0 && r.Result == "" }

// LoadResult reads the result that a record lacks, if ctx's account has room for it.
func (l *Ledger) LoadResult(ctx context.Context, r *Record) error {
	if !r.LacksResult() {
		return nil
	}
	if err := budget.Of(ctx).Charge(size.Copies * r.ResultBytes); err != nil {
		return err
	}
	return l.db.Pool.QueryRow(ctx, "SELECT coalesce(result, ''), arguments IS NULL FROM operations WHERE id = $1", r.ID).
		Scan(&r.Result, &r.Purged)
}

// RecordToDecide returns an operation with its arguments.
func (l *Ledger) RecordToDecide(ctx context.Context, id string) (*Record, error) {
	return l.record(ctx, withArguments, new(pg.Filter), id)
}
