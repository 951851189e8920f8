package audit_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestReplicasSealOneLogThroughLoadAndARotation(t *testing.T) {
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Policy}, Replicas: map[harness.Service]int{harness.Policy: 2},
		Flags: map[harness.Service][]string{harness.Policy: {"--sweep-interval", "20ms"}},
	})
	owner := connect(t, s.Database, postgres.Owner)
	var working sync.WaitGroup
	for _, workspace := range []string{"alpha", "alpha", "beta", "beta"} {
		working.Go(func() {
			for range 40 {
				if _, err := s.Worker(workspace).Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: workspace}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	// More than one run's worth, in a transaction that is overtaken.
	owner.run(t, `BEGIN; INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
		SELECT now(), '', 'test', 'bulk', '', '', '', '', '{}' FROM generate_series(1, 2500)`)
	working.Wait()
	owner.run(t, "COMMIT")
	harness.Eventually(t, "the log to be sealed unasked", func() bool {
		return owner.number(t, "SELECT (SELECT count(*) FROM audit) - coalesce(sum(cardinality(ids)), 0) FROM audit_tree") == 0
	})
	kept := keepCheckpoint(t, s)

	s.Operator().MustCLI(t, "audit", "new-key", s.AuditKeyFile, "--rotate")
	newKey := strings.TrimSpace(s.Operator().MustCLI(t, "audit", "public-key", s.AuditKeyFile))
	harness.Eventually(t, "the handover", func() bool { return owner.number(t, "SELECT count(*) FROM audit_handovers") > 0 })
	file, err := os.ReadFile(s.AuditKeyFile)
	check(t, err)
	check(t, os.WriteFile(s.AuditKeyFile, []byte(strings.Fields(string(file))[0]), 0o600))
	s.StartAttempt(t, "alpha")

	for _, trusted := range []string{s.AuditKey, newKey} {
		report := mustVerify(t, s, append(kept, "--audit-key", trusted)...)
		if events := owner.number(t, "SELECT count(*) FROM audit"); report.Key != newKey || report.Size != events {
			t.Errorf("under %s, the report is %+v; want %d events under %s", trusted, report, events, newKey)
		}
	}
	if out := s.Operator().CLI(t, "audit", "new-key", s.AuditKeyFile); out.Code != 2 {
		t.Errorf("making a key over a key file gave %+v", out)
	}
	narrow := s.NewIdentity(t, "people/narrow", access.Auditor, "alpha")
	if out := narrow.CLI(t, "audit", "export"); out.Code != 3 || out.Stdout != "" {
		t.Errorf("the auditor of one workspace got %+v", out)
	}
}

func TestAReplicaThatLacksTheNewKeyWaitsForOneThatHasIt(t *testing.T) {
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Policy}, Replicas: map[harness.Service]int{harness.Policy: 2},
		Flags: map[harness.Service][]string{harness.Policy: {"--sweep-interval", "500ms"}},
	})
	owner, behind := connect(t, s.Database, postgres.Owner), s.Process(harness.Policy, 1)
	mustVerify(t, s)
	old, err := os.ReadFile(s.AuditKeyFile)
	check(t, err)
	oldFile := filepath.Join(t.TempDir(), "audit.key")
	check(t, os.WriteFile(oldFile, old, 0o600))
	behind.Restart(t, "--audit-key-file", oldFile)
	s.Operator().MustCLI(t, "audit", "new-key", s.AuditKeyFile, "--rotate")
	harness.Eventually(t, "the handover", func() bool { return owner.number(t, "SELECT count(*) FROM audit_handovers") > 0 })

	seals := policyv1.NewSealServiceClient(s.Auditor().At(behind).Conn(harness.Policy))
	for range 3 {
		s.StartAttempt(t, "alpha")
		export, err := seals.ExportLog(t.Context(), &policyv1.ExportLogRequest{})
		check(t, err)
		first, err := export.Recv()
		check(t, err)
		if n := first.GetHeader().GetUnsealedEvents(); n != 0 {
			t.Fatalf("the export leaves out %d events", n)
		}
	}
}

func TestWithoutAKeyAllElseWorksAndALaterKeySealsItAll(t *testing.T) {
	s, _ := startWithTool(t, "--audit-key-file=", "--sweep-interval", "50ms")
	policy := s.Process(harness.Policy, 0)
	a := serve(t, s, "alpha", "ada", "")
	op := a.CallApproved(t, echo, text("unsealed"))
	end(t, a)
	s.Operator().MustCLI(t, "erase", "--on-behalf-of", "ada", "--reason", "asked", "--yes")
	wantText(t, s.Operator().CLI(t, "doctor").Stdout, "unsealed")
	wantText(t, s.Auditor().MustCLI(t, "operation", "explain", op.GetId()), "Not sealed")
	for _, command := range []string{"verify", "checkpoint", "export"} {
		if out := s.Auditor().CLI(t, "audit", command); out.Code != 5 || !strings.Contains(out.Stderr, "--audit-key-file") {
			t.Errorf("audit %s gave %+v", command, out)
		}
	}
	metric := func(line string) func() bool {
		return func() bool {
			_, metrics := policy.Admin(t, "/metrics")
			return regexp.MustCompile(`(?m)^lumen_policy_audit_` + line + `$`).MatchString(metrics)
		}
	}
	harness.Eventually(t, "the lag to show", metric(`seal_lag_seconds [0-9.]*[1-9].*`))

	policy.Restart(t, "--audit-key-file", s.AuditKeyFile)
	if report := mustVerify(t, s); report.Erased != 7 {
		t.Errorf("%d events are erased, want 7", report.Erased)
	}
	harness.Eventually(t, "the lag to end", metric(`seal_lag_seconds 0`))
	if out := s.Operator().CLI(t, "doctor").Stdout; !metric(`sealing 1`)() || strings.Contains(out, "unsealed") {
		t.Errorf("policy does not say that it seals:\n%s", out)
	}
}
