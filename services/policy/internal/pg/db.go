// Package pg is policy's use of PostgreSQL: pools, transactions under a
// workspace's lock, announcements between replicas, and reading rows.
package pg

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/platform/budget"
)

// urgentConnections lets one suspension pass another that waits for its workspace.
const urgentConnections = 2

// DB is the policy schema.
type DB struct {
	// Pool serves everything but the steps of calls. One workspace or person gets half of it.
	Pool *pgxpool.Pool
	// Steps serves Check, Begin and Finish alone, so no listing can delay them.
	Steps *pgxpool.Pool
	// Urgent serves suspensions alone, so that none waits for a connection.
	Urgent *pgxpool.Pool

	hub     hub
	turns   budget.Turns
	waiters budget.Seats
}

// LargeCommits is how many commits of large steps run at once, beside the lanes.
const LargeCommits = 2

// Open returns a DB on pools of its own, made from base. Steps has a connection
// for each lane, as many for contended workspaces, and those of LargeCommits.
func Open(ctx context.Context, base *pgxpool.Config, lanes int) (*DB, error) {
	// A replica that stalls must not keep a workspace locked.
	base.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "5s"
	base.ConnConfig.RuntimeParams["jit"] = "off"
	base.ConnConfig.RuntimeParams["default_transaction_isolation"] = "read committed"

	// The dispatch statements are planned once, perhaps while the tables are
	// empty, so every plan but a look-up by index is ruled out.
	hot := base.Copy()
	hot.MaxConns, hot.MinConns = int32(2*lanes+LargeCommits), 0
	hot.ConnConfig.RuntimeParams["plan_cache_mode"] = "force_generic_plan"
	for _, setting := range []string{"enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin", "enable_memoize"} {
		hot.ConnConfig.RuntimeParams[setting] = "off"
	}
	// A listing's best plan depends on its filters' values.
	base.ConnConfig.RuntimeParams["plan_cache_mode"] = "force_custom_plan"

	urgent := base.Copy()
	urgent.MaxConns, urgent.MinConns = urgentConnections, 0

	base.ConnConfig.Tracer = &shares{owners: budget.Turns{Each: int(base.MaxConns / 2)}}

	db := &DB{waiters: make(budget.Seats, max(1, base.MaxConns/4))}
	var errs [3]error
	db.Pool, errs[0] = pgxpool.NewWithConfig(ctx, base)
	db.Steps, errs[1] = pgxpool.NewWithConfig(ctx, hot)
	db.Urgent, errs[2] = pgxpool.NewWithConfig(ctx, urgent)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("open the policy database: %w", err)
	}
	return db, nil
}

// Close releases the connections.
func (db *DB) Close() {
	db.Pool.Close()
	db.Steps.Close()
	db.Urgent.Close()
}

// Snapshot runs reads that must agree with each other.
func (db *DB) Snapshot(ctx context.Context, read func(Querier) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, db.Pool, options, func(t pgx.Tx) error { return read(t) })
}
