package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/golang-migrate/migrate/v4"
	migratedb "github.com/golang-migrate/migrate/v4/database"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/serve"
)

// MigrateCommand returns a service's migrate subcommand.
func MigrateCommand(schema Schema) serve.Subcommand {
	var url string
	return serve.Subcommand{
		Name:    "migrate",
		Summary: "Bring the " + schema.Name + " schema up to this release",
		Bind: func(fs *pflag.FlagSet) {
			fs.StringVar(&url, "database-url", "", "PostgreSQL `URL`, with the role lumen_owner")
		},
		Run: func(ctx context.Context) error {
			if err := Migrate(ctx, url, schema); err != nil {
				return err
			}
			_, err := fmt.Printf("The %s schema is up to date.\n", schema.Name)
			return err
		},
	}
}

// Migrate brings a schema up to this release, and leaves a newer one alone.
// Runs that overlap take turns.
func Migrate(ctx context.Context, ownerURL string, schema Schema) error {
	config, err := parseURL(ownerURL, schema)
	if err != nil {
		return err
	}
	db := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionBeforeConnect(func(ctx context.Context, c *pgx.ConnConfig) error {
		*c = *c.Copy() // It comes as a shallow copy.
		return config.BeforeConnect(ctx, c)
	}))
	defer db.Close()
	err = migrateLocked(ctx, db, schema)
	switch code := sqlState(err); {
	case err == nil:
		return nil
	case code == pgerrcode.InsufficientPrivilege, code == pgerrcode.UndefinedObject, pgerrcode.IsInvalidAuthorizationSpecification(code):
		return fmt.Errorf("migrating the %s schema: %w; run deploy/postgres/roles.sql in this database first, and connect as lumen_owner", schema.Name, err)
	default:
		return fmt.Errorf("migrating the %s schema: %w", schema.Name, err)
	}
}

func migrateLocked(ctx context.Context, db *sql.DB, schema Schema) error {
	latest, err := schema.latest()
	if err != nil {
		return err
	}
	// golang-migrate's own lock does not cover making the schema. This one
	// lasts until db is closed.
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock(hashtext($1))`, "lumen migrate "+schema.Name); err != nil {
		return err
	}
	name, role := pgx.Identifier{schema.Name}.Sanitize(), pgx.Identifier{schema.role()}.Sanitize()
	if _, err := conn.ExecContext(ctx, fmt.Sprintf(`CREATE SCHEMA IF NOT EXISTS %[1]s; GRANT USAGE ON SCHEMA %[1]s TO %[2]s`, name, role)); err != nil {
		return err
	}
	files, err := iofs.New(schema.Migrations, ".")
	if err != nil {
		return err
	}
	driver, err := migratepgx.WithInstance(db, &migratepgx.Config{SchemaName: schema.Name})
	if err != nil {
		return err
	}
	defer driver.Close()
	if _, err := conn.ExecContext(ctx, fmt.Sprintf(`GRANT SELECT ON %s.schema_migrations TO %s`, name, role)); err != nil {
		return err
	}
	m, err := migrate.NewWithInstance("iofs", files, "pgx5", driver)
	if err != nil {
		return err
	}
	return stepUp(ctx, m, schema, latest)
}

func stepUp(ctx context.Context, m *migrate.Migrate, schema Schema, latest int) error {
	for ctx.Err() == nil {
		version, dirty, err := m.Version()
		switch {
		case err != nil && !errors.Is(err, migrate.ErrNilVersion):
			return err
		case dirty:
			return fmt.Errorf("an earlier run was cut off in migration %d, which applies whole or not at all; see which in the database, "+
				"set %s.schema_migrations to that version with dirty = false (no row for version 0), and migrate again", version, schema.Name)
		case int(version) >= latest:
			return nil
		}
		if err := m.Steps(1); err != nil {
			return afterFailure(m, int(version), err)
		}
	}
	return ctx.Err()
}

// afterFailure clears the dirty mark when PostgreSQL itself refused a
// migration: a file runs as one transaction, so nothing of it is left.
func afterFailure(m *migrate.Migrate, version int, err error) error {
	failure, ok := errors.AsType[migratedb.Error](err)
	if !ok {
		return err
	}
	refusal, ok := errors.AsType[*pgconn.PgError](failure.OrigErr)
	if !ok || refusal.SeverityUnlocalized != "ERROR" {
		return fmt.Errorf("migration %d was cut off: %w", version+1, failure.OrigErr)
	}
	previous := version
	if version == 0 {
		previous = migratedb.NilVersion
	}
	return errors.Join(fmt.Errorf("migration %d failed and was rolled back: %w", version+1, refusal), m.Force(previous))
}
