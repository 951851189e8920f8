package egress_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// BenchmarkCallsInFlight holds 2,000 calls at one server. It reports egress's
// peak memory, and the median call to another server before and meanwhile.
func BenchmarkCallsInFlight(b *testing.B) {
	const held = 2000
	var arrived, callers sync.WaitGroup
	var release chan struct{}
	slow := newPuppet(b, "slow.example.com", "", "", onCall(then(stream(""), func(*exchange) { arrived.Done(); <-release }, func(x *exchange) {
		fmt.Fprint(x.w, x.fill(event(answer(plainResult))))
	})))
	quick := newPuppet(b, "quick.example.com", "", "", nil)
	s := harness.Start(b, harness.Options{
		Upstreams: []*harness.Upstream{slow.Upstream, quick.Upstream},
		Flags: map[harness.Service][]string{harness.Egress: {
			"--max-calls-per-host=4096", "--max-calls-per-workspace=4096", "--max-calls-per-workspace-host=2048",
			"--connect-timeout=2m", "--handshake-timeout=2m", "--idle-timeout=3m", "--call-timeout=3m",
		}},
	})
	slowTool, quickTool := provide(b, s, slow), provide(b, s, quick)
	for b.Loop() {
		a := s.Worker("alpha").StartAttempt(b, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Budget: 2 * held})
		b.ReportMetric(medianMillis(b, a, quickTool), "ms/call-before")
		release = make(chan struct{})
		arrived.Add(held)
		for range held {
			callers.Go(func() { act(b, a, slowTool) })
		}
		full := make(chan struct{})
		go func() { arrived.Wait(); close(full) }()
		select {
		case <-full:
			b.ReportMetric(medianMillis(b, a, quickTool), "ms/call-meanwhile")
		case <-time.After(2 * time.Minute):
			b.Errorf("only %d calls arrived", len(slow.got("tools/call")))
		}
		close(release)
		callers.Wait()
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process(harness.Egress, 0).PID()))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, scanErr := fmt.Sscan(peak, &kib); scanErr != nil {
		b.Fatal(err, scanErr)
	}
	b.ReportMetric(kib/1024, "peak-MiB")
}

func medianMillis(b *testing.B, a *harness.Attempt, toolID string) float64 {
	times := make([]time.Duration, 201)
	for i := range times {
		started := time.Now()
		act(b, a, toolID)
		times[i] = time.Since(started)
	}
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
