// Package audit_test checks the audit log through the real services and CLI.
package audit_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func postgresTool(t *testing.T, name string, args ...string) {
	t.Helper()
	program, err := exec.LookPath(filepath.Join(harness.Postgres(t).Bin(), name))
	if err != nil {
		t.Skipf("this PostgreSQL came without %s: %v", name, err)
	}
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

// backUp dumps policy's schema. The function that it returns moves policy to a restored copy.
func backUp(t *testing.T, s *harness.Stack) (restore func() *postgres.Database) {
	backup := filepath.Join(t.TempDir(), "lumen.dump")
	postgresTool(t, "pg_dump", "--format=custom", "--schema=policy", "--file", backup, s.Database.URL(postgres.Owner))
	return func() *postgres.Database {
		restored := harness.NewDatabase(t)
		postgresTool(t, "pg_restore", "--single-transaction", "--dbname", restored.URL(postgres.Owner), backup)
		s.Process(harness.Policy, 0).Restart(t, "--database-url", restored.URL(postgres.Policy))
		return restored
	}
}
