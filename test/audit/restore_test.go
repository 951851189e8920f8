package audit_test

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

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
	owner, err := pgx.Connect(t.Context(), restored.URL(postgres.Owner))
	check(t, err)
	defer owner.Close(t.Context())
	exported = lastExported()
	_, err = owner.Exec(t.Context(), "DELETE FROM policy.audit WHERE id > 100; SELECT setval('policy.audit_id_seq', 100)")
	check(t, err)
	s.Operator().MustCLI(t, "after-restore", "--reason", "restored a snapshot")
	wantAfter(exported, "database.restored")
}
