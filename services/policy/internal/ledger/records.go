package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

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

// RecordOfAttempt returns an operation with its result, to the attempt that made it.
func (l *Ledger) RecordOfAttempt(ctx context.Context, attemptID, id string) (*Record, error) {
	return l.record(ctx, withResult, new(pg.Filter).And("o.attempt_id = ?", attemptID), id)
}

// RecordToDecide returns an operation with its arguments.
func (l *Ledger) RecordToDecide(ctx context.Context, id string) (*Record, error) {
	return l.record(ctx, withArguments, new(pg.Filter), id)
}
