// Package database_test tries roles, migrations and restores on a real PostgreSQL.
package database_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, url, sql string) {
	t.Helper()
	_, err := connect(t, url).Exec(t.Context(), sql)
	check(t, err)
}

// release stands for a release of policy with the given migrations.
func release(migrations ...string) database.Schema {
	files := fstest.MapFS{}
	for i, sql := range migrations {
		files[fmt.Sprintf("%04d_step.up.sql", i+1)] = &fstest.MapFile{Data: []byte(sql)}
	}
	return database.Schema{Name: "policy", Migrations: files}
}

const first, second = "CREATE TABLE one (n int)", "CREATE TABLE two (n int)"

func open(t *testing.T, url string, schema database.Schema) error {
	pool, err := database.Open(t.Context(), database.Config{URL: url}, schema)
	if err != nil {
		return err
	}
	defer pool.Close()
	return database.Ready(pool, schema)(t.Context())
}

func TestAServiceRefusesAnOlderSchemaAndTakesANewerOne(t *testing.T) {
	db := harness.NewDatabase(t)
	owner, service := db.URL(postgres.Owner), db.URL(postgres.Policy)
	wantError(t, open(t, service, release(first)), "at version 0 and this release needs 1; run: lumen-policy migrate")

	check(t, database.Migrate(t.Context(), owner, release(first)))
	check(t, open(t, service, release(first)))
	wantError(t, open(t, service, release(first, second)), "at version 1 and this release needs 2")

	check(t, database.Migrate(t.Context(), owner, release(first, second)))
	check(t, database.Migrate(t.Context(), owner, release(first)))
	check(t, open(t, service, release(first)))
	check(t, open(t, service, release(first, second)))
}

func TestAFailedMigrationLeavesNothingAndCanBeRunAgain(t *testing.T) {
	db := harness.NewDatabase(t)
	owner, service := db.URL(postgres.Owner), db.URL(postgres.Policy)
	wantError(t, database.Migrate(t.Context(), owner, release(first+"; SELECT 1/0")), "migration 1 failed and was rolled back")
	wantError(t, database.Migrate(t.Context(), owner, release(first, second+"; SELECT 1/0")), "migration 2 failed and was rolled back")
	check(t, open(t, service, release(first)))
	check(t, database.Migrate(t.Context(), owner, release(first, second)))
}

func TestAnUnfinishedMigrationDoesNotCount(t *testing.T) {
	db := harness.NewDatabase(t)
	owner, service := db.URL(postgres.Owner), db.URL(postgres.Policy)
	check(t, database.Migrate(t.Context(), owner, release(first)))
	execute(t, owner, "UPDATE policy.schema_migrations SET version = 2, dirty = true")

	check(t, open(t, service, release(first)))
	wantError(t, open(t, service, release(first, second)), "at version 1")
	wantError(t, database.Migrate(t.Context(), owner, release(first, second)), "cut off in migration 2")
}

func TestMigrationsThatOverlapTakeTurns(t *testing.T) {
	db := harness.NewDatabase(t)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return database.Migrate(t.Context(), db.URL(postgres.Owner), release(first, second)) })
	}
	check(t, group.Wait())
	check(t, open(t, db.URL(postgres.Policy), release(first, second)))
}

func TestTheWrongRoleIsToldWhichOneToUse(t *testing.T) {
	db := harness.NewDatabase(t)
	wantError(t, database.Migrate(t.Context(), db.URL(postgres.Policy), release(first)), "connect as lumen_owner")
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), release(first)))
	wantError(t, open(t, db.URL(postgres.Catalog), release(first)), "connect as lumen_policy")
}

func TestCommitsAreDurableWhateverTheDatabasesDefault(t *testing.T) {
	db := harness.NewDatabase(t)
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), release(first)))
	for setting, want := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "remote_apply": "remote_apply"} {
		execute(t, db.SuperuserURL(), "ALTER DATABASE "+db.Name+" SET synchronous_commit = "+setting)
		pool, err := database.Open(t.Context(), database.Config{URL: db.URL(postgres.Policy)}, release(first))
		check(t, err)
		var got string
		check(t, pool.QueryRow(t.Context(), "SHOW synchronous_commit").Scan(&got))
		pool.Close()
		if got != want {
			t.Errorf("with the default %s a session has %s, want %s", setting, got, want)
		}
	}
}

func TestALostConnectionIsUnavailableAndABadQueryIsNot(t *testing.T) {
	conn := connect(t, harness.NewDatabase(t).SuperuserURL())
	_, err := conn.Exec(t.Context(), "SELECT 1/0")
	harness.WantReason(t, database.Fault(err), corev1.Reason_REASON_INTERNAL)
	for range 2 {
		_, err = conn.Exec(t.Context(), "SELECT pg_terminate_backend(pg_backend_pid())")
		harness.WantReason(t, database.Fault(err), corev1.Reason_REASON_UNAVAILABLE)
	}
}

func TestReadinessTellsARefusedLoginFromAnAbsentServer(t *testing.T) {
	db := harness.NewDatabase(t)
	address, err := url.Parse(db.URL(postgres.Policy))
	check(t, err)
	address.Path = "/absent"
	wantError(t, open(t, address.String(), release(first)), "refuses this service's login")

	port, err := child.ReservePort(0)
	check(t, err)
	defer port.Release()
	address.Host = port.Address()
	wantError(t, open(t, address.String(), release(first)), "PostgreSQL does not answer")
}

func TestABadURLIsRefusedWithoutQuotingIt(t *testing.T) {
	err := open(t, "postgres://lumen_policy:hunter%zz@127.0.0.1:port/lumen", release(first))
	wantError(t, err, "--database-url")
	if strings.Contains(err.Error(), "hunter") {
		t.Fatal(err)
	}
}
