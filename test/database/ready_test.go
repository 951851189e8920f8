package database_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

// twoPools returns pools as policy has them: one for readiness, and another made from it.
func twoPools(t *testing.T, url string, schema database.Schema) (probe, other *pgxpool.Pool) {
	t.Helper()
	probe, err := database.Open(t.Context(), database.Config{URL: url}, schema)
	check(t, err)
	t.Cleanup(probe.Close)
	other, err = pgxpool.NewWithConfig(t.Context(), probe.Config())
	check(t, err)
	t.Cleanup(other.Close)
	return probe, other
}

// forgetfulProxy is a firewall that can lose its state: it then drops what the connections that are open send,
// without closing them, and lets new ones through.
type forgetfulProxy struct {
	net.Listener
	era atomic.Int32
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func startForgetfulProxy(t *testing.T, target string) *forgetfulProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &forgetfulProxy{Listener: listener}
	relay := func(to, from net.Conn, era int32) {
		defer to.Close()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if p.era.Load() != era {
				return len(data), nil
			}
			return to.Write(data)
		}), from)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			go relay(server, client, p.era.Load())
			go relay(client, server, p.era.Load())
		}
	}()
	return p
}

func TestSilentConnectionsAreFoundAndTheirQueriesLetGo(t *testing.T) {
	t.Parallel()
	db, schema := harness.NewDatabase(t), release(first)
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), schema))
	direct, err := url.Parse(db.URL(postgres.Policy))
	check(t, err)
	for finder, find := range map[string]func(*testing.T, *pgxpool.Pool, func()){
		"readiness": func(t *testing.T, pool *pgxpool.Pool, silence func()) {
			silence()
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			harness.WantReason(t, database.Ready(pool, schema)(ctx), corev1.Reason_REASON_UNAVAILABLE)
		},
		"a listener": func(t *testing.T, pool *pgxpool.Pool, silence func()) {
			wantError(t, database.Listen(t.Context(), pool, "news", func(string) { silence() }), "went silent")
		},
		"a query on an idle connection": func(t *testing.T, pool *pgxpool.Pool, silence func()) {
			silence()
			time.Sleep(1100 * time.Millisecond)
			_, err := pool.Exec(t.Context(), "SELECT 1")
			check(t, err)
		},
	} {
		t.Run(finder, func(t *testing.T) {
			t.Parallel()
			proxy := startForgetfulProxy(t, direct.Host)
			probe, other := twoPools(t, through(t, proxy.Addr().String(), direct.String()), schema)
			held, err := other.Acquire(t.Context())
			check(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			stuck := make(chan error, 1)
			find(t, probe, func() {
				proxy.era.Add(1)
				go func() {
					defer held.Release()
					_, err := held.Exec(ctx, "SELECT 1")
					stuck <- err
				}()
			})
			harness.WantReason(t, database.Fault(<-stuck), corev1.Reason_REASON_UNAVAILABLE)
			harness.Eventually(t, "readiness", func() bool { return database.Ready(probe, schema)(t.Context()) == nil })
		})
	}
}

// The server's next temporary files are links to /dev/full, which fails each write as a full disk does.
func TestAFullDiskIsNotReady(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil || !harness.Postgres(t).Local() {
		t.Skip("this needs /dev/full and a local server")
	}
	db, schema := harness.NewDatabase(t), release(first)
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), schema))
	pool, _ := twoPools(t, db.URL(postgres.Policy), schema)
	check(t, database.Ready(pool, schema)(t.Context()))

	var backend int
	check(t, pool.QueryRow(t.Context(), "SELECT pg_backend_pid()").Scan(&backend))
	temporary := filepath.Join(filepath.Dir(harness.Postgres(t).LogFile()), "server/data/base/pgsql_tmp")
	check(t, os.Symlink("/dev/full", fmt.Sprintf("%s/pgsql_tmp%d.1", temporary, backend)))
	wantError(t, database.Ready(pool, schema)(t.Context()), "disk is full")
	check(t, database.Ready(pool, schema)(t.Context()))
}
