package audit_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestRetentionDeletesOnlyWhatIsSealedOldAndNotNeeded(t *testing.T) {
	s, server := startWithTool(t, "--audit-key-file=", "--sweep-interval", "20ms")
	owner, asPolicy := connect(t, s.Database, postgres.Owner), connect(t, s.Database, postgres.Policy)
	rows := func() int64 {
		return owner.number(t, `SELECT (SELECT count(*) FROM audit WHERE action NOT LIKE '%.pruned')
			+ (SELECT count(*) FROM operations) + (SELECT count(*) FROM attempts)`)
	}
	actions := func(filter *policyv1.ReadAuditRequest) (names []string) {
		for _, e := range s.AuditEvents(t, filter) {
			names = append(names, e.GetAction())
		}
		return names
	}

	done := serve(t, s, "alpha", "ada", "")
	gone := done.CallApproved(t, echo, text("over"))
	end(t, done)
	s.Operator().MustCLI(t, "erase", "--on-behalf-of", "ada", "--reason", "asked", "--yes")
	live := serve(t, s, "alpha", "grace", "")
	repeatable := live.CallApproved(t, echo, text("live"))
	unsettled := serve(t, s, "beta", "grace", "")
	lost := ambiguousCall(t, server, unsettled, text("lost"))
	end(t, unsettled)
	s.Disable(t, "beta", echo)
	s.GrantStanding(t, "alpha", echo, 10)
	s.Reviewer("alpha").MustCLI(t, "standing", "revoke", s.GrantStanding(t, "alpha", echo, 5).GetId(), "--reason", "a mistake")
	for _, command := range [][]string{{"suspend", "host", "a.example.com"}, {"suspend", "host", "b.example.com"}, {"resume", "host", "b.example.com"}} {
		s.Operator().MustCLI(t, append(command, "--reason", "a drill")...)
	}

	before := rows()
	asPolicy.run(t, "SELECT prune_audit(0, '0', 1000), prune_ledger('', '0', 1000)")
	if after := rows(); after != before {
		t.Fatalf("%d rows went that were not sealed", before-after)
	}
	policy := s.Process(harness.Policy, 0)
	policy.Restart(t, "--audit-key-file", s.AuditKeyFile)
	kept := keepCheckpoint(t, s)
	asPolicy.run(t, "SELECT prune_audit(0, '1 hour', 1000), prune_ledger('', '1 hour', 1000)")
	if after := rows(); after != before {
		t.Fatalf("%d rows went that were not old", before-after)
	}
	// In small steps, so that the log is seen to verify between them.
	for after := new(int64); after != nil; mustVerify(t, s, kept...) {
		check(t, asPolicy.QueryRow(t.Context(), "SELECT prune_audit($1, (SELECT now() - at FROM audit WHERE action = 'data.erased'), 12)", *after).Scan(&after))
	}

	policy.Restart(t, "--audit-key-file", s.AuditKeyFile, "--audit-retention", "1ms", "--ledger-retention", "1ms")
	harness.Eventually(t, "the old rows to go", func() bool {
		return owner.number(t, `SELECT (SELECT count(*) FROM audit WHERE attempt_id = $1 OR action = 'switch.resumed')
			+ (SELECT count(*) FROM attempts WHERE id = $1)`, done.ID) == 0
	})
	_, err := s.Auditor().Audit.GetOperation(t.Context(), &policyv1.GetOperationRequest{OperationId: gone.GetId()})
	harness.WantReason(t, err, corev1.Reason_REASON_NOT_FOUND)
	for _, c := range []struct {
		filter *policyv1.ReadAuditRequest
		want   []string
	}{
		{&policyv1.ReadAuditRequest{Workspace: "beta"}, []string{
			"installation.installed", "tool.enabled", "attempt.composed", "attempt.started",
			"operation.awaiting_approval", "operation.approved", "operation.dispatched", "operation.ambiguous", "attempt.ended",
		}},
		{&policyv1.ReadAuditRequest{Workspace: "alpha"}, []string{
			"installation.installed", "tool.enabled", "attempt.composed", "attempt.started",
			"operation.awaiting_approval", "operation.approved", "operation.dispatched", "operation.succeeded", "standing_approval.granted",
		}},
		{&policyv1.ReadAuditRequest{Actor: s.Operator().ID}, []string{"switch.suspended"}},
	} {
		if got := actions(c.filter); !slices.Equal(got, c.want) {
			t.Errorf("%v keeps %v, want %v", c.filter, got, c.want)
		}
	}
	if len(actions(&policyv1.ReadAuditRequest{Action: "access.changed"})) == 0 {
		t.Error("the grants of the access file are gone from the log")
	}
	calls := len(server.Calls())
	if again := live.Call(t, echo, text("live"), repeatable.GetIdempotencyKey()); again.GetId() != repeatable.GetId() || len(server.Calls()) != calls {
		t.Error("a live attempt's call was made again")
	}
	wantText(t, s.Auditor().MustCLI(t, "operation", "explain", lost.GetId()), "Installed", "Sealed and proved: 4 events")
	if report := mustVerify(t, s, kept...); report.Pruned == 0 || report.PrunedBefore.IsZero() || report.WholeSince.IsZero() {
		t.Errorf("the report is %+v", report)
	}

	// What was kept goes in a later pass, once nothing needs it.
	end(t, live)
	s.Reviewer("beta").MustCLI(t, "operation", "resolve", lost.GetId(), "--as", "failed", "--reason", "no trace")
	harness.Eventually(t, "the rest to go", func() bool {
		return owner.number(t, `SELECT (SELECT count(*) FROM audit WHERE attempt_id <> '' OR action = 'ledger.pruned'
			OR workspace = 'beta' AND action = 'tool.enabled') + (SELECT count(*) FROM attempts)`) == 0
	})
	mustVerify(t, s, kept...)
}

func TestRetentionKeepsACallThatIsInAnyWayRecentOrNamedAsATwin(t *testing.T) {
	s, _ := startWithTool(t, "--sweep-interval", "1h")
	owner, asPolicy := connect(t, s.Database, postgres.Owner), connect(t, s.Database, postgres.Policy)
	done := serve(t, s, "alpha", "ada", "")
	old := done.CallApproved(t, echo, text("over")).GetId()
	end(t, done)
	waiting := serve(t, s, "alpha", "ada", "").Call(t, echo, text("over"), "again")
	keepCheckpoint(t, s)
	keptUnder := func(retention string) bool {
		asPolicy.run(t, "SELECT prune_ledger('', $1::text::interval, 1000)", retention)
		return owner.number(t, "SELECT count(*) FROM operations WHERE id = $1", old) == 1
	}

	owner.run(t, "UPDATE attempts SET created_at = created_at - interval '2 hours'")
	owner.run(t, "UPDATE operations SET updated_at = now() - interval '2 hours' WHERE id = $1", old)
	if !keptUnder("1 hour") {
		t.Fatal("a call went though its attempt has a recent event")
	}
	owner.run(t, "UPDATE operations SET updated_at = now() + interval '2 hours' WHERE id = $1", old)
	if !keptUnder("0") {
		t.Fatal("a call went though it changed after the cutoff")
	}
	owner.run(t, "UPDATE operations SET updated_at = now() - interval '2 hours' WHERE id = $1", old)
	owner.run(t, "UPDATE operations SET twin_id = $1 WHERE id = $2", old, waiting.GetId())
	if !keptUnder("0") {
		t.Fatal("a call went though a waiting one names it")
	}
	s.Deny(t, waiting)
	if keptUnder("0") {
		t.Error("a call stays that nothing needs")
	}
}

func TestUnderRetentionTheTreeStopsGrowingAndKeptCheckpointsStillCompare(t *testing.T) {
	s, _ := startWithTool(t, "--sweep-interval", "10ms", "--audit-retention", "1ms", "--ledger-retention", "1ms")
	owner := connect(t, s.Database, postgres.Owner)
	live := serve(t, s, "alpha", "ada", "")
	random := rand.New(rand.NewPCG(1, 2))
	var kept []string
	var calls []*corev1.Operation
	// traffic is sealed in runs of many sizes, and pruned. It returns the bytes that the tree then has.
	traffic := func(bursts, most int) int64 {
		for range bursts {
			owner.run(t, `INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
				SELECT now(), '', 'test', 'bulk', '', '', '', '', '{}' FROM generate_series(0, $1)`, random.IntN(most))
			harness.Eventually(t, "the events to be sealed", func() bool {
				return owner.number(t, "SELECT count(*) FROM audit WHERE id > (SELECT max(last_id) FROM audit_tree)") == 0
			})
		}
		harness.Eventually(t, "the events to go", func() bool {
			return owner.number(t, "SELECT (SELECT count(*) FROM audit WHERE action = 'bulk') + (SELECT count(*) FROM emptied_runs)") == 0
		})
		return owner.number(t, `SELECT (SELECT sum(length(hashes)) FROM audit_tree) + (SELECT coalesce(sum(length(hash)), 0) FROM audit_subtrees)`)
	}
	for round := range 3 {
		traffic(3, 40)
		kept = append(kept, keepCheckpoint(t, s)...)
		traffic(2, 40)
		if round == 1 {
			s.Operator().MustCLI(t, "audit", "new-key", s.AuditKeyFile, "--rotate")
			harness.Eventually(t, "the handover", func() bool { return owner.number(t, "SELECT count(*) FROM audit_handovers") > 0 })
			traffic(2, 40)
		}
		calls = append(calls, live.CallApproved(t, echo, text("among the pruned")))
		mustVerify(t, s, kept...)
	}
	before, after := traffic(1, 1), traffic(4, 5000)
	report := mustVerify(t, s, kept...)
	// Unfolded, each event would have added 64 bytes. A pruning's own event may keep one run of 1,000.
	if report.Pruned < 5000 || after-before > 64*1200 {
		t.Errorf("the tree went from %d to %d bytes, with %d events pruned", before, after, report.Pruned)
	}
	for _, op := range calls {
		wantText(t, s.Auditor().MustCLI(t, "operation", "explain", op.GetId()), "Sealed and proved: 4 events")
	}
	mustVerify(t, s, append(kept, "--export", save(t, s.Auditor().MustCLI(t, "audit", "export")))...)

	owner.run(t, "UPDATE audit_subtrees SET hash = sha256(hash)")
	wantFault(t, verify(t, s), 0, "do not add up")
}

func TestAnErasureFindsWhatOnlyTheLogStillHolds(t *testing.T) {
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Policy},
		Flags:    map[harness.Service][]string{harness.Policy: {"--sweep-interval", "20ms", "--ledger-retention", "1ms"}},
	})
	owner := connect(t, s.Database, postgres.Owner)
	end(t, serve(t, s, "alpha", "ada", "a task"))
	harness.Eventually(t, "the attempt to go", func() bool { return owner.number(t, "SELECT count(*) FROM attempts") == 0 })
	wantText(t, s.Operator().MustCLI(t, "erase", "--on-behalf-of", "ada", "--reason", "asked", "--yes"), "3 audit events")
	if report := mustVerify(t, s); report.Erased != 3 {
		t.Errorf("%d events are erased, want 3", report.Erased)
	}
}
