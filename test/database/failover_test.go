package database_test

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheServicesFollowAPromotionAndSayWhenNoHostTakesWrites(t *testing.T) {
	t.Parallel()
	s := startSite(t, harness.Options{Standby: true})
	sent := s.callOnce(t, "before")
	approved := s.attempt.Approved(t, s.tool, `{"text":"across"}`)

	primary, _ := s.Servers()
	check(t, primary.Crash())
	s.awaitUnready(t, "is a standby or read-only")
	if out := s.Operator().CLI(t, "doctor"); out.Code != 1 || !strings.Contains(out.Stdout, "is a standby or read-only") {
		t.Errorf("doctor exited with %d:\n%s", out.Code, out.Stdout)
	}

	s.Failover(t)
	// The first host of the URL now answers again, as a standby.
	s.RestoreStandby(t)
	s.WaitReady(t)
	for text, op := range map[string]*corev1.Operation{"before": sent, "across": approved} {
		harness.Eventually(t, "the call "+text+" to succeed", func() bool {
			again, _ := s.attempt.TryCall(t.Context(), s.tool, `{"text":"`+text+`"}`, op.GetIdempotencyKey())
			return again.GetState() == corev1.OperationState_OPERATION_STATE_SUCCEEDED
		})
	}
	if n := len(s.server.Calls()); n != 2 {
		t.Errorf("the server got %d calls, want 2", n)
	}

	_, standby := s.Servers()
	check(t, standby.Crash())
	s.awaitUnready(t, "does not commit")
}

func TestConnectionsToAHostThatStopsTakingWritesAreAllDropped(t *testing.T) {
	t.Parallel()
	db, schema := harness.NewDatabase(t), release("CREATE TABLE t (); GRANT INSERT ON t TO lumen_policy")
	check(t, database.Migrate(t.Context(), db.URL(postgres.Owner), schema))
	const insert = "INSERT INTO t DEFAULT VALUES"
	for _, finder := range []string{"a write", "readiness"} {
		probe, other := twoPools(t, db.URL(postgres.Policy), schema)
		held, err := other.Acquire(t.Context())
		check(t, err)
		defer held.Release()
		_, err = probe.Exec(t.Context(), "SET default_transaction_read_only = on")
		check(t, err)

		if finder == "readiness" {
			wantError(t, database.Ready(probe, schema)(t.Context()), "takes no writes")
		} else {
			_, err = probe.Exec(t.Context(), insert)
			harness.WantReason(t, database.Fault(err), corev1.Reason_REASON_UNAVAILABLE)
		}
		_, err = held.Exec(t.Context(), "SELECT 1")
		harness.WantReason(t, database.Fault(err), corev1.Reason_REASON_UNAVAILABLE)
		harness.Eventually(t, "a write on a new connection", func() bool {
			_, err := probe.Exec(t.Context(), insert)
			return err == nil
		})
	}
}
