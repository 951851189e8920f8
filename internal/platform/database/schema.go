package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/golang-migrate/migrate/v4/source"
	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Schema is one service's part of the database. Its role is lumen_NAME.
type Schema struct {
	Name string
	// Migrations holds 0001_name.up.sql and onwards, with no gaps.
	Migrations fs.FS
}

// errSchema marks a refusal of what a database that did answer holds.
var errSchema = errors.New("unusable schema")

func (s Schema) role() string { return "lumen_" + s.Name }

// latest returns the version that this release needs.
func (s Schema) latest() (int, error) {
	names, err := fs.Glob(s.Migrations, "*.up.sql")
	if err != nil || len(names) == 0 {
		return 0, fmt.Errorf("the %s schema has no migrations", s.Name)
	}
	for i, name := range names {
		if m, err := source.Parse(name); err != nil || int(m.Version) != i+1 {
			return 0, fmt.Errorf("migration %s of the %s schema is out of sequence", name, s.Name)
		}
	}
	return len(names), nil
}

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// require refuses a schema older than needed. A newer one will do, so that
// replicas of the last release keep serving through an upgrade.
func (s Schema) require(ctx context.Context, db querier, needed int) error {
	var version int
	err := db.QueryRow(ctx, `SELECT coalesce(max(version - dirty::int), 0) FROM `+pgx.Identifier{s.Name, "schema_migrations"}.Sanitize()).Scan(&version)
	switch code := sqlState(err); {
	case code == pgerrcode.InsufficientPrivilege && !isConnectError(err):
		return fault.New(corev1.Reason_REASON_UNAVAILABLE,
			"the database role may not read the %s schema; connect as %s, and run: %s", s.Name, s.role(), s.migrateLine()).Because(errSchema)
	case err != nil && code != pgerrcode.UndefinedTable && code != pgerrcode.InvalidSchemaName:
		return err
	case version < needed:
		return fault.New(corev1.Reason_REASON_UNAVAILABLE,
			"the %s schema is at version %d and this release needs %d; run: %s", s.Name, version, needed, s.migrateLine()).Because(errSchema)
	}
	return nil
}

func (s Schema) migrateLine() string {
	return "lumen-" + s.Name + " migrate --database-url URL, with the URL of the role lumen_owner"
}
