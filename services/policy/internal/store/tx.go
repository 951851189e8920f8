package store

import (
	"context"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// tx is one transaction. What it does to operations, counters and the audit log
// is kept in memory, and written in the same round trip as the commit.
type tx struct {
	querier
	store *Store
	// now is the database's time once the locks were held.
	now   time.Time
	actor string

	operations map[string]*rule.Operation
	changed    map[string]*rule.Operation
	attempts   map[string]*rule.Attempt
	standing   map[string]*rule.Standing
	events     []Event
	topics     []string
}

// everywhere stands for all workspaces, present and future.
var everywhere []string

// LockKey returns the key of a workspace's lock. Two workspaces that share one
// only wait for each other.
func LockKey(workspace string) int32 {
	h := fnv.New32a()
	h.Write([]byte(workspace))
	return int32(h.Sum32() >> 1)
}

// change runs decide in a transaction that has one workspace to itself.
func (s *Store) change(ctx context.Context, actor, workspace string, decide func(*tx) error) error {
	return s.transact(ctx, s.pool, actor, []string{workspace}, nil, decide)
}

// transact locks workspaces, runs the reads that load queues in the same round
// trip, and commits if decide succeeds.
func (s *Store) transact(ctx context.Context, pool *pgxpool.Pool, actor string, workspaces []string, load func(*tx, *pgx.Batch), decide func(*tx) error) error {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// The pool closes a connection that is released inside a transaction.
	defer conn.Release()
	t := &tx{
		querier: conn, store: s, actor: actor,
		operations: map[string]*rule.Operation{}, changed: map[string]*rule.Operation{},
		attempts: map[string]*rule.Attempt{}, standing: map[string]*rule.Standing{},
	}

	var keys []int32
	if workspaces != nil {
		keys = column(workspaces, LockKey)
		slices.Sort(keys) // one order, so no deadlock
		keys = slices.Compact(keys)
	}
	reads := &pgx.Batch{}
	reads.Queue("BEGIN")
	reads.Queue("SELECT lock_workspaces($1)", keys).QueryRow(func(row pgx.Row) error { return row.Scan(&t.now) })
	if load != nil {
		load(t, reads)
	}
	if err := conn.SendBatch(ctx, reads).Close(); err != nil {
		return err
	}
	if err := decide(t); err != nil {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if it fails, Release closes the connection
		return err
	}
	if err := conn.SendBatch(ctx, t.writes()).Close(); err != nil {
		return err
	}
	s.count(t.events)
	return nil
}

func (t *tx) writes() *pgx.Batch {
	b := &pgx.Batch{}
	if len(t.changed) > 0 {
		b.Queue(saveOperations, operationValues(slices.Collect(maps.Values(t.changed)))...)
	}
	if attempts := slices.Collect(maps.Values(t.attempts)); len(attempts) > 0 {
		b.Queue(`UPDATE attempts a SET calls_used = n.calls_used, operations = n.operations
			FROM unnest($1::text[], $2::bigint[], $3::bigint[]) n(id, calls_used, operations) WHERE a.id = n.id`,
			column(attempts, func(a *rule.Attempt) string { return a.ID }),
			column(attempts, func(a *rule.Attempt) int64 { return a.CallsUsed }),
			column(attempts, func(a *rule.Attempt) int64 { return a.Operations }))
	}
	for _, s := range t.standing {
		b.Queue("UPDATE standing_approvals SET used_calls = $2 WHERE id = $1", s.ID, s.UsedCalls)
	}
	if len(t.events) > 0 {
		b.Queue(insertEvents, eventValues(t.now, t.events)...)
	}
	if len(t.topics) > 0 {
		b.Queue("SELECT pg_notify($1, topic) FROM unnest($2::text[]) topic", channel, t.topics)
	}
	b.Queue("COMMIT")
	return b
}

// audit adds a row to this transaction.
func (t *tx) audit(e Event) {
	if e.Actor == "" {
		e.Actor = t.actor
	}
	if !t.store.countInstead(e) {
		t.events = append(t.events, e)
	}
}

// revise records that a workspace's authority changed, which makes plans stale.
func (t *tx) revise(ctx context.Context, workspace string) error {
	_, err := t.Exec(ctx, `INSERT INTO workspaces VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET revision = workspaces.revision + 1`, workspace)
	return err
}

func (s *Store) count(events []Event) {
	for _, e := range events {
		s.committed(e.Action, fault.Name(e.Reason))
	}
}
