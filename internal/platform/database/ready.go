package database

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/platform/fault"
)

// writeCheckLife is how long a passed check of writes stands, since any caller can ask whether a replica is ready.
const writeCheckLife = time.Second

// A service has no table to spare, so its writes are tried without one.
const (
	// spill makes a temporary file of about 70 kB on the disk that holds the tables.
	spill = `SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 5000)`
	// commit adds a record to the write-ahead log, so it waits for what any commit waits for.
	commit = `SELECT pg_logical_emit_message(true, 'lumen', 'ready'::text)`
)

// Ready returns a check that the database answers, has a schema that will do, and commits writes.
func Ready(pool *pgxpool.Pool, schema Schema) func(context.Context) error {
	needed, err := schema.latest()
	var written atomic.Pointer[time.Time]
	return func(ctx context.Context) error {
		if err != nil {
			return err
		}
		return unready(pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			if err := ping(conn.Conn().PgConn()); err != nil {
				return err
			}
			if err := schema.require(ctx, conn, needed); err != nil {
				return err
			}
			if last := written.Load(); last != nil && time.Since(*last) < writeCheckLife {
				return nil
			}
			err := tryWrites(ctx, conn)
			if err == nil {
				written.Store(new(time.Now()))
			}
			return err
		}))
	}
}

func tryWrites(ctx context.Context, conn *pgxpool.Conn) error {
	var readOnly bool
	if err := conn.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::bool`).Scan(&readOnly); err != nil {
		return err
	}
	if readOnly {
		sessionOf(conn.Conn().PgConn()).watch.closeQuietFor(0)
		return pgconn.ErrReadOnlyConnection
	}
	// temp_file_limit can forbid the file, and an administrator the function. Neither is a fault.
	if _, err := conn.Exec(ctx, spill); err != nil && sqlState(err) != pgerrcode.ConfigurationLimitExceeded {
		return err
	}
	_, err := conn.Exec(ctx, commit)
	switch {
	case sqlState(err) == pgerrcode.InsufficientPrivilege:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return unavailable("PostgreSQL answers but does not commit; " +
			"check that its synchronous standby is connected, and its disk").Because(err)
	}
	return err
}

// unready words a failure for the operator, where Fault words it for a caller.
func unready(err error) error {
	var message string
	switch code := sqlState(err); {
	case err == nil || fault.Is(err) || loginRefused(err, code):
		return Fault(err)
	case errors.Is(err, pgconn.ErrReadOnlyConnection):
		message = "PostgreSQL takes no writes: each host of --database-url that answers is a standby or read-only; " +
			"promote one, or add the primary to the URL"
	case code == pgerrcode.DiskFull:
		message = "PostgreSQL's disk is full; give it room"
	case lost(err, code) || errors.Is(err, context.DeadlineExceeded):
		message = "PostgreSQL does not answer this service; start it, or check --database-url and the network between"
	default:
		return Fault(err)
	}
	return unavailable(message).Because(err)
}
