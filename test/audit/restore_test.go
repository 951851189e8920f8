package audit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestAnExportGoesOnAfterARestoreAndMissesNothing(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Policy}})
	lastExported := func() int64 {
		for range 10 {
			s.StartAttempt(t, "alpha")
		}
		events := s.AuditEvents(t, &policyv1.ReadAuditRequest{})
		return events[len(events)-1].GetId()
	}
	wantAfter := func(id int64, want ...string) {
		t.Helper()
		var actions []string
		for _, e := range s.AuditEvents(t, &policyv1.ReadAuditRequest{AfterId: id}) {
			actions = append(actions, e.GetAction())
		}
		for _, action := range want {
			if !slices.Contains(actions, action) {
				t.Errorf("%s is not among the events after %d: %v", action, id, actions)
			}
		}
	}

	restore := backUp(t, s)
	exported := lastExported()
	restored := restore()
	s.Operator().MustCLI(t, "suspend", "host", "early.example.com", "--reason", "done before the reset")
	s.Operator().MustCLI(t, "after-restore", "--reason", "restored a dump")
	wantAfter(exported, "switch.suspended", "database.restored")

	// A disk's snapshot comes back as the very same database, so only the reset tells of it.
	exported = lastExported()
	connect(t, restored, postgres.Owner).run(t, "DELETE FROM audit WHERE id > 100; SELECT setval('audit_id_seq', 100)")
	s.Operator().MustCLI(t, "after-restore", "--reason", "restored a snapshot")
	wantAfter(exported, "database.restored")
}

func TestVerifyReportsARestoreAndWhatItLost(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Policy}})
	work := func(attempts int) []string {
		for range attempts {
			s.StartAttempt(t, "alpha")
		}
		return keepCheckpoint(t, s)
	}
	older := work(2)
	restore := backUp(t, s)
	newer := work(3)
	origin := mustVerify(t, s).Origin

	restore()
	// More is sealed before the reset than was lost, and none of it may pass for what the checkpoint signed.
	branched := work(5)
	wantFault(t, verify(t, s, newer...), 0, "no restore is on record for the last 6")
	s.Operator().MustCLI(t, "after-restore", "--reason", "the disk failed")
	report := mustVerify(t, s, slices.Concat(older, newer, branched)...)
	if len(report.Restores) != 1 || report.Restores[0].Note != "the disk failed" || report.Restores[0].Actor != s.Operator().ID {
		t.Errorf("the restores are %+v", report.Restores)
	}
	for i, want := range []int64{0, 6, 0} {
		if report.Checkpoints[i].Lost != want {
			t.Errorf("checkpoint %d lost %d events, want %d", i, report.Checkpoints[i].Lost, want)
		}
	}
	if report.Origin == report.Checkpoints[2].Origin || !strings.HasPrefix(report.Origin, origin+"/") {
		t.Errorf("the origin went from %s to %s and %s", origin, report.Checkpoints[2].Origin, report.Origin)
	}
	wantText(t, s.Auditor().MustCLI(t, append([]string{"audit", "verify"}, newer...)...), "the disk failed", "a restore lost 6 of its")

	restore()
	s.Operator().MustCLI(t, "after-restore", "--reason", "and again")
	if kept := mustVerify(t, s, branched...).Checkpoints[0]; kept.Lost != kept.Size {
		t.Errorf("a checkpoint of a branch that the backup never knew gave %+v", kept)
	}
}

// A standby may have been behind, and nothing in it says whether it was.
func TestAFailoverStartsANewOriginAndSkipsIDs(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Policy}, Standby: true})
	s.StartAttempt(t, "alpha")
	kept := keepCheckpoint(t, s)
	s.Failover(t)
	var after *policyv1.ComposeAttemptResponse
	harness.Eventually(t, "policy to follow the promotion", func() bool {
		after, _ = s.Worker("alpha").Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"})
		return after != nil && s.Auditor().CLI(t, "audit", "checkpoint").Code == 0
	})
	if report := mustVerify(t, s, kept...); report.Origin == report.Checkpoints[0].Origin || report.Checkpoints[0].Lost != 0 {
		t.Errorf("the report is %+v", report)
	}
	if id := s.AuditEvents(t, &policyv1.ReadAuditRequest{AttemptId: after.GetAttempt().GetId()})[0].GetId(); id < 1e15 {
		t.Errorf("the IDs go on at %d", id)
	}
}
