// Package audit_test checks the audit log through the real services and CLI.
package audit_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/review/proof"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// backUp dumps policy's schema. The function that it returns moves policy to a restored copy.
func backUp(t *testing.T, s *harness.Stack) (restore func() *postgres.Database) {
	backup := filepath.Join(t.TempDir(), "lumen.dump")
	harness.PostgresTool(t, "pg_dump", "--format=custom", "--schema=policy", "--file", backup, s.Database.URL(postgres.Owner))
	return func() *postgres.Database {
		restored := harness.NewDatabase(t)
		harness.PostgresTool(t, "pg_restore", "--single-transaction", "--dbname", restored.URL(postgres.Owner), backup)
		s.Process(harness.Policy, 0).Restart(t, "--database-url", restored.URL(postgres.Policy))
		return restored
	}
}

// database is a connection that a test runs SQL on.
type database struct{ *pgx.Conn }

func connect(t *testing.T, db *postgres.Database, role postgres.Role) database {
	conn, err := pgx.Connect(t.Context(), db.URL(role))
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	d := database{conn}
	d.run(t, "SET search_path = policy")
	return d
}

func (d database) run(t *testing.T, sql string, args ...any) {
	t.Helper()
	_, err := d.Exec(t.Context(), sql, args...)
	check(t, err)
}

func (d database) number(t *testing.T, sql string, args ...any) (n int64) {
	t.Helper()
	check(t, d.QueryRow(t.Context(), sql, args...).Scan(&n))
	return n
}

// startWithTool returns a stack whose workspaces each have the tool echo.
func startWithTool(t *testing.T, policyFlags ...string) (s *harness.Stack, server *harness.MCPServer) {
	server = harness.NewMCPServer(t, "mcp.example.com")
	s = harness.Start(t, harness.Options{
		Upstreams: []*harness.Upstream{server.Upstream}, Flags: map[harness.Service][]string{harness.Policy: policyFlags},
	})
	for _, workspace := range s.Workspaces {
		s.Provide(t, workspace, server.Plugin("notes"))
	}
	return s, server
}

const echo = "notes/main/echo"

func text(s string) string { return `{"text":"` + s + `"}` }

func serve(t *testing.T, s *harness.Stack, workspace, user, task string) *harness.Attempt {
	return s.Worker(workspace).StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: workspace, OnBehalfOf: user, Task: task})
}

func end(t *testing.T, a *harness.Attempt) {
	harness.Ask(t, a.Worker.Attempts.EndAttempt, &policyv1.EndAttemptRequest{Workspace: a.Workspace, AttemptId: a.ID})
}

func save(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "saved")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// keepCheckpoint returns the flags that give verify the present checkpoint.
func keepCheckpoint(t *testing.T, s *harness.Stack) []string {
	return []string{"--checkpoint", save(t, s.Auditor().MustCLI(t, "audit", "checkpoint"))}
}

type verification struct {
	Report *proof.Report `json:"report"`
	Fault  *proof.Fault  `json:"fault"`
}

func verify(t *testing.T, s *harness.Stack, flags ...string) (v verification) {
	t.Helper()
	out := s.Auditor().CLI(t, append([]string{"audit", "verify", "--json"}, flags...)...)
	if err := json.Unmarshal([]byte(out.Stdout), &v); err != nil || (out.Code == 0) != (v.Fault == nil) {
		t.Fatalf("verify exited with %d: %s%s", out.Code, out.Stdout, out.Stderr)
	}
	return v
}

func mustVerify(t *testing.T, s *harness.Stack, flags ...string) *proof.Report {
	t.Helper()
	v := verify(t, s, flags...)
	if v.Fault != nil {
		t.Fatalf("the log does not verify: %v", v.Fault)
	}
	return v.Report
}

// wantFault wants a fault in one event or, with 0, in any place.
func wantFault(t *testing.T, v verification, eventID int64, words string) {
	t.Helper()
	if v.Fault == nil {
		t.Fatal("the log verifies")
	}
	if eventID != 0 && v.Fault.EventID != eventID || !strings.Contains(v.Fault.What, words) {
		t.Errorf("the fault is %q; want %q of event %d", v.Fault, words, eventID)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}
