package database_test

import (
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// This follows the steps of docs/database.md.
func TestARestoredBackupKeepsTheRecordAndAfterTheResetSendsNothingTwice(t *testing.T) {
	server := harness.NewMCPServer(t, "mcp.example.com")
	s := harness.Start(t, harness.Options{
		Services:  []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.GitHub},
		Upstreams: []*harness.Upstream{server.Upstream},
	})
	plugin := server.Plugin("notes")
	tool := plugin.ToolID("echo")
	installation := s.Provide(t, "alpha", plugin)
	attempt := s.StartAttempt(t, "alpha")
	done := attempt.CallApproved(t, tool, `{"text":"before the backup"}`)
	approved := attempt.Approved(t, tool, `{"text":"after the backup"}`)
	s.GrantStanding(t, "alpha", tool, 10)
	events := len(s.AuditEvents(t, &policyv1.ReadAuditRequest{}))

	backup := filepath.Join(t.TempDir(), "lumen.dump")
	harness.PostgresTool(t, "pg_dump", "--format=custom", "--schema=catalog", "--schema=policy", "--file", backup, s.Database.URL(postgres.Owner))

	// What the backup does not know: its approval is spent, and its tool disabled.
	harness.WantState(t, attempt.Call(t, tool, `{"text":"after the backup"}`, approved.GetIdempotencyKey()), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	s.Disable(t, "alpha", tool)

	catalog, policy, egress := s.Process(harness.Catalog, 0), s.Process(harness.Policy, 0), s.Process(harness.Egress, 0)
	for _, p := range []*harness.Process{egress, policy, catalog} {
		p.Stop(t)
	}
	restored := harness.NewDatabase(t)
	harness.PostgresTool(t, "pg_restore", "--single-transaction", "--dbname", restored.URL(postgres.Owner), backup)
	wantLeastPrivilege(t, restored)
	catalog.Start(t, "--database-url", restored.URL(postgres.Catalog))
	policy.Start(t, "--database-url", restored.URL(postgres.Policy))
	s.WaitReady(t)
	harness.WantState(t, s.Operation(t, approved.GetId()), corev1.OperationState_OPERATION_STATE_APPROVED)

	reset := &policyv1.ResetAfterRestoreResponse{}
	check(t, protojson.Unmarshal([]byte(s.Operator().MustCLI(t, "after-restore", "--reason", "restored", "--disable-tools", "--json")), reset))
	if reset.GetAttempts() != 1 || reset.GetCancelledCalls() != 1 || reset.GetStandingApprovals() != 1 || reset.GetTools() != 1 {
		t.Errorf("the reset ended %v, want one of each", reset)
	}
	egress.Start(t)
	s.WaitReady(t)
	for _, command := range []string{"doctor", "switches", "installation list", "catalog list", "operation list --state ambiguous"} {
		s.Operator().MustCLI(t, strings.Fields(command)...)
	}

	op, err := attempt.TryCall(t.Context(), tool, `{"text":"after the backup"}`, approved.GetIdempotencyKey())
	if n := len(server.Calls()); n != 2 {
		t.Fatalf("the server got %d calls, want 2; the repeat gave %v, %v", n, op, err)
	}
	harness.WantState(t, s.Operation(t, approved.GetId()), corev1.OperationState_OPERATION_STATE_CANCELLED)
	harness.WantState(t, s.Operation(t, done.GetId()), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	if n := len(s.AuditEvents(t, &policyv1.ReadAuditRequest{})); n <= events {
		t.Errorf("%d audit events, want the backup's %d and the reset's", n, events)
	}
	harness.Ask(t, s.Auditor().Catalog.GetVersion, &catalogv1.GetVersionRequest{Workspace: "alpha", VersionDigest: installation.GetVersionDigest()})

	s.Enable(t, "alpha", tool)
	harness.WantState(t, s.StartAttempt(t, "alpha").CallApproved(t, tool, `{"text":"afresh"}`), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
}
