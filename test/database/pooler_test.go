package database_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/test/harness"
)

// startPgBouncer puts PgBouncer, with its defaults but for settings, before a server. It returns its address.
func startPgBouncer(t *testing.T, server *postgres.Server, settings string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("PgBouncer is not installed")
		}
	}
	port, err := child.ReservePort(0)
	check(t, err)
	t.Cleanup(port.Release)
	admin, err := url.Parse(server.URL())
	check(t, err)
	password, _ := admin.User.Password()
	dir := t.TempDir()
	users, config := filepath.Join(dir, "users"), filepath.Join(dir, "pgbouncer.ini")
	check(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", admin.User.Username(), password), 0o600))
	check(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s auth_user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
%s
`, admin.Hostname(), admin.Port(), admin.User.Username(), port.Number, users, settings), 0o600))
	cmd := exec.Command(program, config)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	log := filepath.Join(dir, "log")
	process, err := child.StartLogged(cmd, log, syscall.SIGKILL)
	check(t, err)
	t.Cleanup(func() {
		_ = process.Signal(syscall.SIGKILL)
		<-process.Done()
		if t.Failed() {
			t.Log(child.Tail(log))
		}
	})
	harness.Eventually(t, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", port.Address())
		return !process.Running() || (err == nil && conn.Close() == nil)
	})
	return port.Address()
}

func through(t *testing.T, address, raw string) string {
	t.Helper()
	u, err := url.Parse(raw)
	check(t, err)
	u.Host = address
	return u.String()
}

func TestTheServicesWorkThroughPgBouncerInSessionMode(t *testing.T) {
	t.Parallel()
	pooler := startPgBouncer(t, harness.Postgres(t), "pool_mode = session\ndefault_pool_size = 40")
	s := startSite(t, harness.Options{Link: toDatabase(func(string) string { return pooler })})
	s.callOnce(t, "pooled")
	if log := s.Process(harness.Policy, 0).Log(); strings.Contains(log, `"chore":"listen"`) {
		t.Errorf("policy's log:\n%s", log)
	}

	db, schema := harness.NewDatabase(t), release("CREATE TABLE t ()", "GRANT SELECT ON t TO lumen_policy")
	check(t, database.Migrate(t.Context(), through(t, pooler, db.URL(postgres.Owner)), schema))
	pool, err := database.Open(t.Context(), database.Config{URL: through(t, pooler, db.URL(postgres.Policy))}, schema)
	check(t, err)
	defer pool.Close()
	_, err = pool.Exec(t.Context(), "SELECT FROM t")
	check(t, err)
	execute(t, db.SuperuserURL(), "SELECT FROM policy.t")

	ctx, stop := context.WithCancel(t.Context())
	var heard []string
	err = database.Listen(ctx, pool, "news", func(payload string) {
		if heard = append(heard, payload); payload == "" {
			execute(t, db.SuperuserURL(), "NOTIFY news, 'extra'")
		} else {
			stop()
		}
	})
	if stop(); strings.Join(heard, ",") != ",extra" {
		t.Errorf("the listener heard %q, and ended with %v", heard, err)
	}
}

func TestAPoolerThatSharesSessionsIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	db, schema := harness.NewDatabase(t), release("CREATE TABLE t ()")
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), schema))
	for _, settings := range []string{
		"pool_mode = transaction",
		"pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
		"pool_mode = statement",
	} {
		pooler := startPgBouncer(t, harness.Postgres(t), settings)
		err := database.Migrate(t.Context(), through(t, pooler, db.URL(postgres.Owner)), schema)
		wantError(t, err, "pool_mode = session")
		pool, err := database.Open(t.Context(), database.Config{URL: through(t, pooler, db.URL(postgres.Policy))}, schema)
		check(t, err)
		defer pool.Close()
		wantError(t, database.Ready(pool, schema)(t.Context()), "pool_mode = session")
		_, err = pool.Exec(t.Context(), "SELECT 1")
		wantError(t, err, "pool_mode = session")
	}
}
