package pg

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Querier is a pool, or the connection of a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// All runs a query and scans every row.
func All[T any](ctx context.Context, q Querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// First returns a query's first row, or nil.
func First[T any](ctx context.Context, q Querier, scan pgx.RowToFunc[*T], sql string, args ...any) (*T, error) {
	rows, err := All(ctx, q, scan, sql, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// Column picks one value from each row, to be passed to unnest.
func Column[R, V any](rows []R, value func(R) V) []V {
	values := make([]V, len(rows))
	for i, r := range rows {
		values[i] = value(r)
	}
	return values
}

// Each queues a query whose rows are handled one by one.
func Each(reads *pgx.Batch, handle func(pgx.CollectableRow) error, sql string, args ...any) {
	reads.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := handle(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}
