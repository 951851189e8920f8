package database_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	deploy "github.com/lumen/lumen/deploy/postgres"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/migrations/catalog"
	"github.com/lumen/lumen/migrations/policy"
	"github.com/lumen/lumen/test/harness"
)

func migrated(t *testing.T) *postgres.Database {
	db := harness.NewDatabase(t)
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), database.Schema{Name: "catalog", Migrations: catalog.Files}))
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), database.Schema{Name: "policy", Migrations: policy.Files}))
	return db
}

func tables(t *testing.T, db *postgres.Database, schema postgres.Role) []string {
	t.Helper()
	rows, _ := connect(t, db.SuperuserURL()).Query(t.Context(), "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname = $1", schema)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(t, err)
	if len(names) < 2 {
		t.Fatalf("the %s schema has only %v", schema, names)
	}
	return names
}

func wantDenied(t *testing.T, conn *pgx.Conn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		_, err := conn.Exec(t.Context(), sql)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "42501" {
			t.Errorf("%s: got %v, want insufficient_privilege", sql, err)
		}
	}
}

func wantLeastPrivilege(t *testing.T, db *postgres.Database) {
	t.Helper()
	for role, other := range map[postgres.Role]postgres.Role{postgres.Catalog: postgres.Policy, postgres.Policy: postgres.Catalog} {
		conn := connect(t, db.URL(role))
		for _, table := range tables(t, db, other) {
			wantDenied(t, conn, "SELECT FROM "+table, "INSERT INTO "+table+" DEFAULT VALUES", "DELETE FROM "+table)
		}
		for _, table := range tables(t, db, role) {
			wantDenied(t, conn, "TRUNCATE "+table, "DROP TABLE "+table, "ALTER TABLE "+table+" DISABLE TRIGGER USER")
		}
		_, err := conn.Exec(t.Context(), "SELECT FROM "+string(role)+".schema_migrations")
		check(t, err)
		own := strings.NewReplacer("OWN", string(role))
		wantDenied(t, conn, own.Replace("CREATE TABLE OWN.t ()"), own.Replace("UPDATE OWN.schema_migrations SET dirty = true"),
			"CREATE TABLE public.t ()", "CREATE TEMPORARY TABLE t ()", "CREATE SCHEMA s", "SET ROLE lumen_owner")
	}
	wantDenied(t, connect(t, db.URL(postgres.Policy)), "DELETE FROM policy.audit", "UPDATE policy.audit SET actor = ''", "DELETE FROM policy.operations")
}

func TestNeitherServiceReadsTheOthersSchemaOrAltersItsOwn(t *testing.T) {
	wantLeastPrivilege(t, migrated(t))
}

// Before PostgreSQL 15, the schema public belongs to the superuser and is open to all.
func TestRolesSQLFailsWhereItCannotCloseThePublicSchema(t *testing.T) {
	db := harness.NewDatabase(t)
	admin := connect(t, db.SuperuserURL())
	run := func(sql string) error {
		_, err := admin.Exec(t.Context(), strings.ReplaceAll(sql, "NAME", db.Name))
		return err
	}
	check(t, run(`CREATE ROLE NAME_admin CREATEROLE;
		ALTER SCHEMA public OWNER TO CURRENT_USER; GRANT ALL ON SCHEMA public TO PUBLIC;
		ALTER DATABASE NAME OWNER TO NAME_admin; SET ROLE NAME_admin`))
	defer func() {
		check(t, run("RESET ROLE; ALTER DATABASE NAME OWNER TO CURRENT_USER; DROP OWNED BY NAME_admin; DROP ROLE NAME_admin"))
	}()
	wantError(t, run(deploy.Roles), "any role can create objects in the schema public")

	check(t, run("RESET ROLE; REVOKE ALL ON SCHEMA public FROM PUBLIC; SET ROLE NAME_admin"))
	check(t, run(deploy.Roles))

	check(t, run("RESET ROLE; ALTER DATABASE NAME OWNER TO CURRENT_USER; GRANT ALL ON DATABASE NAME TO PUBLIC; SET ROLE NAME_admin"))
	wantError(t, run(deploy.Roles), "may not set who uses the database")
}
