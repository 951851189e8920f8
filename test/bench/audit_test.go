package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
	"google.golang.org/protobuf/types/known/timestamppb"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

var auditEvents = flag.Int("audit-events", 1_000_000, "events in the log that is verified")

// BenchmarkSealing compares the throughput of a stack that seals its log with one that does not.
func BenchmarkSealing(b *testing.B) {
	server := startServer(b, "")
	start := func(name string, flags ...string) (lumen, *path) {
		l := startLumen(b, harness.Options{
			Routes: map[string]string{nearHost: server.address}, Flags: map[harness.Service][]string{harness.Policy: flags},
		})
		return l, &path{name: name, callers: l.callers(b, l.provide(b, nearHost, "echo"), crowd)}
	}
	_, plain := start("unsealed", "--audit-key-file=")
	l, sealed := start("sealed")
	seals := policyv1.NewSealServiceClient(l.Auditor().Conn(harness.Policy))
	// A turn lasts until its events are sealed, or the other path would pay for the last of them.
	takeTurn := func(p *path) {
		started := time.Now()
		calls := len(p.drive(b, *turn))
		if p == sealed {
			harness.Ask(b, seals.GetCheckpoint, &policyv1.GetCheckpointRequest{})
		}
		p.rates = append(p.rates, float64(calls)/time.Since(started).Seconds())
	}
	for b.Loop() {
		for round := range 1 + 2**rounds {
			takeTurn([]*path{plain, sealed}[round%2])
			takeTurn([]*path{sealed, plain}[round%2])
		}
	}
	fmt.Println()
	atLeast("sealing.throughput_ratio", ratio(sealed.rates[1:], plain.rates[1:]), 0.95)
}

// moreEvents copies a real call's two events: one call a second, 25 for each end user, over 199 tools and 20 hosts.
const moreEvents = `INSERT INTO policy.audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail, on_behalf_of)
	SELECT '2020-01-01'::timestamptz + n * interval '1 second', workspace, actor, action, 'past/main/tool_' || n % 199, '', 'op_' || md5(n::text),
		reason, jsonb_set(detail, '{host}', to_jsonb('host-' || n % 20), false), 'user-' || n / 25
	FROM generate_series($1::integer / 2, $2::integer / 2 - 1) n,
		(SELECT * FROM policy.audit WHERE operation_id = (SELECT min(operation_id) FROM policy.audit WHERE attempt_id <> '' AND operation_id <> '')) e
	ORDER BY n, id`

// BenchmarkVerify seals, searches and verifies a log, at a tenth of its size and in full.
func BenchmarkVerify(b *testing.B) {
	server := startServer(b, "")
	l := startLumen(b, harness.Options{Routes: map[string]string{nearHost: server.address}})
	check(b, l.callers(b, l.provide(b, nearHost, "echo"), 1)[0](b.Context()))
	db, err := pgx.Connect(b.Context(), l.Database.SuperuserURL())
	check(b, err)
	defer db.Close(b.Context())
	exportFile := filepath.Join(b.TempDir(), "audit.export")

	var online, offline, searches []float64
	grow := func(from, to int) {
		policy := l.Process(harness.Policy, 0)
		policy.Stop(b)
		_, err := db.Exec(b.Context(), moreEvents, from, to)
		check(b, err)
		_, err = db.Exec(b.Context(), "VACUUM ANALYZE policy.audit")
		check(b, err)
		policy.Restart(b)
		cpu := func() time.Duration { return l.processes()[1].cpu(b) + l.processes()[2].cpu(b) }
		before := cpu()
		for sealed := false; !sealed; time.Sleep(200 * time.Millisecond) {
			check(b, db.QueryRow(b.Context(), "SELECT (SELECT max(id) FROM policy.audit) = coalesce(max(last_id), 0) FROM policy.audit_tree").Scan(&sealed))
		}
		record("sealing.cpu_us_per_event", float64((cpu()-before).Microseconds())/float64(to-from))

		seconds, mib := runCLI(b, l, os.DevNull, "audit", "verify")
		record("verify.seconds", seconds)
		runCLI(b, l, exportFile, "audit", "export")
		seconds, offlineMiB := runCLI(b, l, os.DevNull, "audit", "verify", "--export", exportFile)
		record("verify.offline_seconds", seconds)
		online, offline, searches = append(online, mib), append(offline, offlineMiB), append(searches, slowestSearch(b, l))
	}
	for b.Loop() {
		grow(0, *auditEvents/10)
		grow(*auditEvents/10, *auditEvents)
	}
	_, policyPeak := l.processes()[1].memory(b)
	record("verify.policy_peak_mib", policyPeak)
	record("verify.peak_mib", online[1])
	fmt.Printf("\n%d events: sealing takes %.0f µs of CPU each; verifying %.1f s and %.0f MiB (policy: %.0f MiB), or %.1f s offline\n", *auditEvents,
		figures["sealing.cpu_us_per_event"], figures["verify.seconds"], online[1], policyPeak, figures["verify.offline_seconds"])
	atMost("verify.memory_ratio", online[1]/online[0], 1.3)
	atMost("verify.offline_memory_ratio", offline[1]/offline[0], 1.3)
	atMost("audit_search.slowest_ratio", searches[1]/searches[0], 3)
}

// runCLI returns a command's time and its peak memory. The kernel's own figure would include this process's.
func runCLI(b *testing.B, l lumen, output string, args ...string) (seconds, mib float64) {
	cmd, started := l.Auditor().Command(b, args...), time.Now()
	file, err := os.Create(output)
	check(b, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, os.Stderr
	check(b, cmd.Start())
	running, err := procfs.NewProc(cmd.Process.Pid)
	check(b, err)
	for status, err := running.NewStatus(); err == nil && status.VmHWM > 0; status, err = running.NewStatus() {
		mib = float64(status.VmHWM) / (1 << 20)
		time.Sleep(10 * time.Millisecond)
	}
	check(b, cmd.Wait())
	return time.Since(started).Seconds(), mib
}

// slowestSearch returns the highest p50, in milliseconds, of a page under each filter.
func slowestSearch(b *testing.B, l lumen) (slowest float64) {
	early := timestamppb.New(time.Date(2020, 1, 1, 0, 10, 0, 0, time.UTC))
	for _, search := range []struct {
		want    int
		request *policyv1.ListAuditEventsRequest
	}{
		{page, &policyv1.ListAuditEventsRequest{OnBehalfOf: "user-7"}},
		{page, &policyv1.ListAuditEventsRequest{Until: early}},
		{page, &policyv1.ListAuditEventsRequest{Until: early, Workspace: workspace}},
		{page, &policyv1.ListAuditEventsRequest{Action: "operation.succeeded"}},
		{0, &policyv1.ListAuditEventsRequest{Action: "operation.ambiguous"}},
		{0, &policyv1.ListAuditEventsRequest{ToolId: "unused"}},
		{0, &policyv1.ListAuditEventsRequest{Host: slowHost}},
		{0, &policyv1.ListAuditEventsRequest{Workspace: "beta"}},
	} {
		search.request.PageSize = page
		p := listing(search.request.String(), search.want, l.Auditor().Audit.ListAuditEvents, search.request, (*policyv1.ListAuditEventsResponse).GetEvents)
		slowest = max(slowest, millis(quantile(p.drive(b, *turn/10), 0.5)))
	}
	return slowest
}
