package database_test

import (
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/migrations/policy"
	"github.com/lumen/lumen/test/harness"
)

// A replica's query locks its tables one after another, in any order, and without the global lock.
func TestAMigrationDoesNotDeadlockWithAReader(t *testing.T) {
	released, err := fs.ReadFile(policy.Files, "0001_policy.up.sql")
	check(t, err)
	tables := []string{"installations", "tools", "manifest_tools", "standing_approvals", "attempts", "operations", "audit"}
	for _, held := range tables {
		t.Run(held, func(t *testing.T) {
			t.Parallel()
			db := harness.NewDatabase(t)
			owner := db.URL(postgres.Owner)
			check(t, database.Migrate(t.Context(), owner, release(string(released))))
			reader, watcher := connect(t, db.URL(postgres.Policy)), connect(t, db.SuperuserURL())
			_, err := reader.Exec(t.Context(), "SET search_path = policy; BEGIN; SELECT FROM "+held)
			check(t, err)

			var migration errgroup.Group
			var ended atomic.Bool
			migration.Go(func() error {
				defer ended.Store(true)
				return database.Migrate(t.Context(), owner, database.Schema{Name: "policy", Migrations: policy.Files})
			})
			harness.Eventually(t, "the migration to wait for the reader, or to end", func() bool {
				var waits bool
				check(t, watcher.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid)))`,
					reader.PgConn().PID()).Scan(&waits))
				return waits || ended.Load()
			})
			_, err = reader.Exec(t.Context(), "SELECT FROM "+strings.Join(tables, ", ")+"; COMMIT")
			check(t, err)
			check(t, migration.Wait())
		})
	}
}
