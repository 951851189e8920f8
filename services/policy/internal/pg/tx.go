package pg

import (
	"context"
	"errors"
	"slices"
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
	missed    []int32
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

// Holds reports whether the transaction has the lock of a workspace that it named.
func (t *Tx) Holds(workspace string) bool {
	return len(t.missed) == 0 || !slices.Contains(t.missed, LockKey(workspace))
}

var errContended = errors.New("a lock was not free")

// Run takes the locks, runs the reads that load queues in the same round trip,
// and commits if decide succeeds. load may be nil. Unless the locks are
// TryLock's, it is called again for each new wait.
func (t *Tx) Run(ctx context.Context, load func(*pgx.Batch), decide func() error) error {
	if turn := t.locks.turn; turn != nil {
		if err := turn.Take(ctx); err != nil {
			return err
		}
		defer turn.Leave()
	}
	conn, err := t.begin(ctx, t.locks.patience, load)
	for errors.Is(err, errContended) {
		conn, err = t.beginAgain(ctx, load)
	}
	if err != nil {
		return err
	}
	// The pool closes a connection that is released inside a transaction.
	defer conn.Release()
	t.Querier = conn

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

// begin returns a connection whose transaction holds the locks.
func (t *Tx) begin(ctx context.Context, patience time.Duration, load func(*pgx.Batch)) (*pgxpool.Conn, error) {
	conn, err := t.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	reads := &pgx.Batch{}
	reads.Queue("BEGIN")
	reads.Queue("SELECT at, missed FROM lock_within($1, $2)", t.locks.keys, patience.Milliseconds()).
		QueryRow(func(row pgx.Row) error { return row.Scan(&t.Now, &t.missed) })
	if load != nil {
		load(reads)
	}
	if err = conn.SendBatch(ctx, reads).Close(); err == nil && len(t.missed) > 0 && !t.locks.partial {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if it fails, Release closes the connection
		err = errContended
	}
	if err != nil {
		conn.Release()
		return nil, err
	}
	return conn, nil
}

func (t *Tx) beginAgain(ctx context.Context, load func(*pgx.Batch)) (*pgxpool.Conn, error) {
	if t.locks.waiters == nil {
		return t.begin(ctx, t.locks.patience, load)
	}
	if err := t.locks.waiters.Take(ctx); err != nil {
		return nil, err
	}
	defer t.locks.waiters.Leave()
	return t.begin(ctx, shortWait, load)
}
