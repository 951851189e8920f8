// Package store is policy's state in PostgreSQL. Each change is one
// transaction that locks its workspaces, loads what a rule needs, and commits
// the rule's decision together with its audit rows.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/call/schema"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

// Periods are how long things last.
type Periods struct {
	// Capability is a capability's life without a renewal.
	Capability time.Duration
	// Pending is how long a call waits for a decision.
	Pending time.Duration
	// Approval is how long a decision can be acted on.
	Approval time.Duration
	// CommentSettle is how long after its lease a comment may still appear.
	CommentSettle time.Duration
	// Retention is how long a settled call keeps its arguments and result.
	Retention time.Duration
}

// Store is the policy schema.
type Store struct {
	periods Periods
	pool    *pgxpool.Pool
	// dispatch serves Check, Begin and Finish alone, so no listing can delay them.
	dispatch *pgxpool.Pool
	// committed is told of each audit event once it is durable, or counted.
	committed func(action, reason string)

	versions *lru.Cache[string, *catalogv1.Version]
	schemas  *lru.Cache[string, *schema.Schema]
	hub      hub
	refusals refusals
}

// Open returns a Store on pools of its own, made from base.
func Open(ctx context.Context, base *pgxpool.Config, lanes int, periods Periods, committed func(action, reason string)) (*Store, error) {
	// A replica that stalls must not keep a workspace locked.
	base.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "5s"
	base.ConnConfig.RuntimeParams["jit"] = "off"
	base.ConnConfig.RuntimeParams["default_transaction_isolation"] = "read committed"

	// The dispatch statements are planned once, perhaps while the tables are
	// empty, so every plan but a look-up by index is ruled out.
	hot := base.Copy()
	hot.MaxConns, hot.MinConns = int32(lanes), 0
	hot.ConnConfig.RuntimeParams["plan_cache_mode"] = "force_generic_plan"
	for _, setting := range []string{"enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin", "enable_memoize"} {
		hot.ConnConfig.RuntimeParams[setting] = "off"
	}
	// A listing's best plan depends on its filters' values.
	base.ConnConfig.RuntimeParams["plan_cache_mode"] = "force_custom_plan"

	s := &Store{periods: periods, committed: committed}
	var errs [4]error
	s.versions, errs[0] = lru.New[string, *catalogv1.Version](256)
	s.schemas, errs[1] = lru.New[string, *schema.Schema](1024)
	s.pool, errs[2] = pgxpool.NewWithConfig(ctx, base)
	s.dispatch, errs[3] = pgxpool.NewWithConfig(ctx, hot)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("open the policy store: %w", err)
	}
	return s, nil
}

// Close releases the connections.
func (s *Store) Close() {
	s.pool.Close()
	s.dispatch.Close()
}

// querier is a pool, or the connection of a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// all runs a query and scans every row.
func all[T any](ctx context.Context, q querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// first returns a query's first row, or nil.
func first[T any](ctx context.Context, q querier, scan pgx.RowToFunc[*T], sql string, args ...any) (*T, error) {
	rows, err := all(ctx, q, scan, sql, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// column picks one value from each row, to be passed to unnest.
func column[R, V any](rows []R, value func(R) V) []V {
	values := make([]V, len(rows))
	for i, r := range rows {
		values[i] = value(r)
	}
	return values
}
