package ledger_test

import (
	"fmt"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// BenchmarkCalls begins and finishes calls in batches, and reports what each leaves in the write-ahead log.
func BenchmarkCalls(b *testing.B) {
	for _, atOnce := range []int{1, 16} {
		b.Run(fmt.Sprint(atOnce, " at once"), func(b *testing.B) {
			w := newWorkspace(b).withAttempt(1 << 30)
			w.grantStanding(1<<30, "")
			logged := func() (bytes float64) {
				must(0, superuser.QueryRow(b.Context(), "SELECT pg_current_wal_insert_lsn() - '0/0'").Scan(&bytes))
				return bytes
			}
			before, calls := logged(), 0
			for b.Loop() {
				var begins []*ledger.Admission
				for range atOnce {
					calls++
					begins = append(begins, w.begin(fmt.Sprint(calls), tool.Arguments(fmt.Sprintf(`{"n":%d}`, calls))))
				}
				w.commit(ledger.Batch{Admissions: begins})
				w.report(pg.Column(begins, func(a *ledger.Admission) *ledger.Outcome { return finish(a, rule.Succeeded, nil) })...)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(calls), "µs/call")
			b.ReportMetric((logged()-before)/float64(calls), "WAL-B/call")
		})
	}
}

// BenchmarkSuspension stops a workspace's whole quota of waiting calls.
func BenchmarkSuspension(b *testing.B) {
	how := rule.Stopping{Unsent: rule.Move{To: rule.Refused, Why: fault.New(corev1.Reason_REASON_SUSPENDED, "suspended")}}
	for b.Loop() {
		b.StopTimer()
		w := newWorkspace(b).withAttempt(ledger.DefaultMaxWaiting)
		var checks []*ledger.Admission
		for i := range ledger.DefaultMaxWaiting {
			checks = append(checks, w.check(fmt.Sprint(i), "{}"))
		}
		w.commit(ledger.Batch{Admissions: checks})
		b.StartTimer()
		must(0, w.ChangeAll(b.Context(), "operator", func(t *ledger.Tx) error {
			_, _, err := t.Stop(b.Context(), new(pg.Filter).And("o.workspace = ?", w.name), how)
			return err
		}))
	}
}
