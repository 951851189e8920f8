package database

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// pingAfter is how long a connection may be idle and still be used unchecked.
	pingAfter = time.Second
	// pingTimeout is when a connection counts as silent. A ping waits for no lock and no disk.
	pingTimeout = 3 * time.Second
)

var errSilent = unavailable("the connections to PostgreSQL went silent, and new ones are being made; " +
	"if this lasts, check the database and the network to it")

// watch knows every socket that a service has to its database, in all of its pools. What befalls one has
// mostly befallen the rest, so they are closed together, and whoever waits on them is let go.
type watch struct {
	// ownSessions is set once a pooler has been seen to be in session mode.
	ownSessions atomic.Bool

	mu      sync.Mutex
	sockets map[*socket]bool
}

// watchOver puts config, and each copy that is made of it, under a new watch.
func watchOver(config *pgxpool.Config) {
	w := &watch{sockets: map[*socket]bool{}}
	dial, keep := config.ConnConfig.DialFunc, config.ConnConfig.OnPgError
	config.BeforeConnect = w.prepare
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return w.add(conn), nil
	}
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == pgerrcode.ReadOnlySQLTransaction {
			// This host was demoted. New connections look for one that takes writes.
			w.closeQuietFor(0)
			return false
		}
		return keep(conn, err)
	}
	// The pool's own ping, which follows only a failure of this one, finds the connection closed and takes another.
	config.ShouldPing = func(_ context.Context, p pgxpool.ShouldPingParams) bool {
		return p.IdleDuration > pingAfter && ping(p.Conn.PgConn()) != nil
	}
}

// ping checks that a connection answers, from the session that it began with. If not, it closes it.
// It has its own deadline: a caller's impatience says nothing of the connection.
func ping(conn *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	s := sessionOf(conn)
	backend, err := backendOf(ctx, conn)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		s.watch.closeQuietFor(pingTimeout)
		err = errSilent.Because(err)
	case err == nil && backend != s.backend:
		s.watch.ownSessions.Store(false)
		s.watch.closeQuietFor(0)
		err = errSharedSessions
	}
	if err != nil {
		_ = conn.Close(ctx) // It is of no use either way.
	}
	return err
}

// closeQuietFor closes each socket that has received nothing for d.
func (w *watch) closeQuietFor(d time.Duration) {
	w.mu.Lock()
	sockets := slices.Collect(maps.Keys(w.sockets))
	w.mu.Unlock()
	for _, s := range sockets {
		if time.Since(s.opened)-time.Duration(s.lastRead.Load()) >= d {
			_ = s.Close()
		}
	}
}

func (w *watch) add(conn net.Conn) *socket {
	s := &socket{Conn: conn, watch: w, opened: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sockets[s] = true
	return s
}

type socket struct {
	net.Conn
	watch  *watch
	opened time.Time
	// lastRead is a time.Duration since opened.
	lastRead atomic.Int64
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.lastRead.Store(int64(time.Since(s.opened)))
	}
	return n, err
}

func (s *socket) Close() error {
	s.watch.mu.Lock()
	delete(s.watch.sockets, s)
	s.watch.mu.Unlock()
	return s.Conn.Close()
}
