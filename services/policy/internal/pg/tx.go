package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Tx is one transaction. The packages that take part in it keep their changes
// in memory, and write them in the same round trip as the commit.
type Tx struct {
	Querier
	// Now is the database's time once the locks were held.
	Now time.Time

	pool      *pgxpool.Pool
	locks     Locks
	topics    []string
	writers   []func(*pgx.Batch)
	committed []func()
}

// NewTx returns a transaction that begins when it is run.
func NewTx(pool *pgxpool.Pool, locks Locks) *Tx { return &Tx{pool: pool, locks: locks} }

// BeforeCommit has write queue statements that go with the commit.
func (t *Tx) BeforeCommit(write func(*pgx.Batch)) { t.writers = append(t.writers, write) }

// AfterCommit has f called once the transaction is durable.
func (t *Tx) AfterCommit(f func()) { t.committed = append(t.committed, f) }

// Announce wakes the subscribers of topics, in every replica, at the commit.
func (t *Tx) Announce(topics ...string) { t.topics = append(t.topics, topics...) }

// Run takes the locks, runs the reads that load queues in the same round trip,
// and commits if decide succeeds. load may be nil.
func (t *Tx) Run(ctx context.Context, load func(*pgx.Batch), decide func() error) error {
	conn, err := t.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// The pool closes a connection that is released inside a transaction.
	defer conn.Release()
	t.Querier = conn

	reads := &pgx.Batch{}
	reads.Queue("BEGIN")
	reads.Queue("SELECT lock_workspaces($1)", t.locks.keys).QueryRow(func(row pgx.Row) error { return row.Scan(&t.Now) })
	if load != nil {
		load(reads)
	}
	if err := conn.SendBatch(ctx, reads).Close(); err != nil {
		return err
	}
	if err := decide(); err != nil {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if it fails, Release closes the connection
		return err
	}

	writes := &pgx.Batch{}
	for _, write := range t.writers {
		write(writes)
	}
	if len(t.topics) > 0 {
		writes.Queue("SELECT pg_notify($1, topic) FROM unnest($2::text[]) topic", channel, t.topics)
	}
	writes.Queue("COMMIT")
	if err := conn.SendBatch(ctx, writes).Close(); err != nil {
		return err
	}
	for _, f := range t.committed {
		f()
	}
	return nil
}
