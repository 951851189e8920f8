package database

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// startupParameters go with the login. A pooler refuses most others there, so those are set afterwards.
var startupParameters = []string{"application_name", "client_encoding", "options"}

var errSharedSessions = unavailable("--database-url leads to a pooler in transaction or statement mode, and Lumen " +
	"needs a session for each connection; set pool_mode = session for this database, or connect directly")

func unavailable(message string) *fault.Error {
	return fault.New(corev1.Reason_REASON_UNAVAILABLE, "%s", message)
}

// session is what is known of the server's end of one connection.
type session struct {
	// backend is the server's process ID.
	backend uint32
	watch   *watch
}

const sessionKey = "lumen"

func sessionOf(conn *pgconn.PgConn) session {
	s, _ := conn.CustomData()[sessionKey].(session)
	return s
}

// prepare is called with the configuration of each connection that is about to be made.
func (w *watch) prepare(_ context.Context, config *pgx.ConnConfig) error {
	settings := maps.Clone(config.RuntimeParams)
	for name := range settings {
		if slices.Contains(startupParameters, name) {
			delete(settings, name)
		} else {
			delete(config.RuntimeParams, name)
		}
	}
	bare := config.Config.Copy()
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
		defer cancel()
		backend, err := backendOf(ctx, conn)
		if err != nil {
			return err
		}
		// A pooler makes up the process ID that it gives at login.
		if backend != conn.PID() && !w.ownSessions.Load() {
			if err := checkOwnSession(ctx, conn, backend, bare); err != nil {
				return err
			}
			w.ownSessions.Store(true)
		}
		conn.CustomData()[sessionKey] = session{backend, w}
		return apply(ctx, conn, settings)
	}
	return nil
}

func backendOf(ctx context.Context, conn *pgconn.PgConn) (uint32, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return 0, err
	}
	pid, err := strconv.ParseUint(string(results[0].Rows[0][0]), 10, 32)
	return uint32(pid), err
}

// checkOwnSession looks for a pooler that shares the server's sessions: two clients then meet the same server
// process, or one client meets two. Each asks twice in a row, which a pooler that takes its servers in turn shows.
func checkOwnSession(ctx context.Context, first *pgconn.PgConn, backend uint32, config *pgconn.Config) error {
	second, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer second.Close(ctx)
	for _, conn := range slices.Repeat([]*pgconn.PgConn{first, first, second, second}, 3) {
		met, err := backendOf(ctx, conn)
		if err != nil {
			return err
		}
		if (met == backend) != (conn == first) {
			return errSharedSessions
		}
	}
	return nil
}

func apply(ctx context.Context, conn *pgconn.PgConn, settings map[string]string) error {
	batch := &pgconn.Batch{}
	for name, value := range settings {
		batch.ExecParams("SELECT set_config($1, $2, false)", [][]byte{[]byte(name), []byte(value)}, nil, nil, nil)
	}
	// At-most-once rests on commits that survive a crash, and a failover to a synchronous standby.
	// Only remote_apply promises more than on.
	batch.ExecParams(`SELECT set_config('synchronous_commit',
		CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)`,
		nil, nil, nil, nil)
	return conn.ExecBatch(ctx, batch).Close()
}
