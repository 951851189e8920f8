package ledger_test

import (
	"fmt"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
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
	for b.Loop() {
		b.StopTimer()
		w := newWorkspace(b).waiting(ledger.DefaultMaxWaiting)
		b.StartTimer()
		w.suspend()
	}
}
