package ledger

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Tx is a transaction that may change operations and their counters.
type Tx struct {
	*audit.Tx
	ledger *Ledger

	operations map[string]*rule.Operation
	changed    map[string]*rule.Operation
	attempts   map[string]*rule.Attempt
	standing   map[string]*rule.Standing
	// abandoned holds dispatch IDs.
	abandoned []string
	// uncollected holds the new operations of sessions, and handed those whose answers are handed over.
	uncollected, handed []*rule.Operation
}

func (l *Ledger) newTx(pool *pgxpool.Pool, actor string, locks pg.Locks) *Tx {
	t := &Tx{
		Tx: l.log.In(pg.NewTx(pool, locks), actor), ledger: l,
		operations: map[string]*rule.Operation{}, changed: map[string]*rule.Operation{},
		attempts: map[string]*rule.Attempt{}, standing: map[string]*rule.Standing{},
	}
	t.BeforeCommit(t.write)
	return t
}

func (l *Ledger) run(ctx context.Context, pool *pgxpool.Pool, actor string, locks pg.Locks, decide func(*Tx) error) error {
	t := l.newTx(pool, actor, locks)
	return t.Run(ctx, nil, func() error { return decide(t) })
}

// Change runs decide in a transaction that has one workspace to itself. A
// suspension waits for it, so do anything slow beforehand.
func (l *Ledger) Change(ctx context.Context, actor, workspace string, decide func(*Tx) error) error {
	return l.run(ctx, l.db.Pool, actor, l.db.LockInTurn(workspace), decide)
}

// ChangeFirst is Change for a suspension: it passes those that queue for the workspace or for a connection.
func (l *Ledger) ChangeFirst(ctx context.Context, actor, workspace string, decide func(*Tx) error) error {
	return l.run(ctx, l.db.Urgent, actor, pg.Lock(workspace), decide)
}

// ChangeAll is ChangeFirst for every workspace at once.
func (l *Ledger) ChangeAll(ctx context.Context, actor string, decide func(*Tx) error) error {
	return l.run(ctx, l.db.Urgent, actor, pg.LockAll(), decide)
}

func (t *Tx) write(b *pgx.Batch) {
	if len(t.changed) > 0 {
		b.Queue(saveOperations, operationValues(slices.Collect(maps.Values(t.changed)))...)
	}
	if attempts := slices.Collect(maps.Values(t.attempts)); len(attempts) > 0 {
		b.Queue(`UPDATE attempts a SET calls_used = n.calls_used, operations = n.operations
			FROM unnest($1::text[], $2::bigint[], $3::bigint[]) n(id, calls_used, operations) WHERE a.id = n.id`,
			pg.Column(attempts, func(a *rule.Attempt) string { return a.ID }),
			pg.Column(attempts, func(a *rule.Attempt) int64 { return a.CallsUsed }),
			pg.Column(attempts, func(a *rule.Attempt) int64 { return a.Operations }))
	}
	for _, s := range t.standing {
		b.Queue("UPDATE standing_approvals SET used_calls = $2 WHERE id = $1", s.ID, s.UsedCalls)
	}
	if len(t.abandoned) > 0 {
		b.Queue("INSERT INTO abandoned_dispatches SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING", t.abandoned, t.Now)
	}
	t.writeUncollected(b)
}
