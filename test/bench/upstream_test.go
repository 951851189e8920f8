package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/test/harness"
)

// BenchmarkDistantUpstream counts a warm call's round trips, by its time over a
// link on which each takes 50 ms.
func BenchmarkDistantUpstream(b *testing.B) {
	const roundTrip = 50
	port, err := child.ReservePort(0)
	check(b, err)
	defer port.Release()
	link := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "far", port.Address(), startServer(b, "").address)
	check(b, link.Start())
	defer link.Stop()
	for _, way := range []string{"upstream", "downstream"} {
		_, err := link.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"stream": %q, "type": "latency", "attributes": {"latency": %d}}`, way, roundTrip/2)))
		check(b, err)
	}
	l := startLumen(b, harness.Options{Routes: map[string]string{nearHost: port.Address()}})
	far := &path{name: "lumen_50ms_away", callers: l.callers(b, l.provide(b, nearHost, "echo"), 1)}
	for b.Loop() {
		interleave(b, 3, *turn, far)
	}
	fmt.Println()
	far.report()
	atMost("warm_call_round_trips", float64(int(far.p50()/roundTrip)), 1)
}

// BenchmarkCallsInFlight holds 2,000 calls at one server, and meanwhile calls
// another, through that stack and through one that is idle.
func BenchmarkCallsInFlight(b *testing.B) {
	const held = 2000
	slow, near := startServer(b, ""), startServer(b, "")
	options := harness.Options{
		Routes: map[string]string{slowHost: slow.address, nearHost: near.address},
		Flags: map[harness.Service][]string{harness.Egress: {
			"--max-calls-per-host=4096", "--max-calls-per-workspace=4096", "--max-calls-per-workspace-host=2048",
			// A tool that has not yet answered reserves far more for each call than the call uses.
			"--memory-budget-mib=4096",
			"--connect-timeout=1m", "--handshake-timeout=1m", "--idle-timeout=3m", "--call-timeout=3m",
		}},
	}
	busy, idle := startLumen(b, options), startLumen(b, options)
	holders := busy.callers(b, busy.provide(b, slowHost, "hold"), 100)
	beside := &path{name: "lumen_beside_2000_calls", callers: busy.callers(b, busy.provide(b, nearHost, "echo"), 1)}
	alone := &path{name: "lumen_beside_none", callers: idle.callers(b, idle.provide(b, nearHost, "echo"), 1)}

	answers := make(chan error, held)
	for i := range held {
		go func() { answers <- holders[i%len(holders)](b.Context()) }()
	}
	for slow.arrived(b) < held {
		select {
		case err := <-answers:
			b.Fatalf("a call was not held: %v", err)
		case <-time.After(200 * time.Millisecond):
		}
	}
	for b.Loop() {
		interleave(b, *rounds, *turn/4, alone, beside)
	}
	slow.get(b, "/release")
	for range held {
		check(b, <-answers)
	}
	fmt.Println()
	alone.report()
	beside.report()
	_, peak := busy.processes()[0].memory(b)
	atMost("in_flight.egress_peak_mib", peak, 300)
	atMost("in_flight.other_host_p50_ratio", ratio(beside.medians, alone.medians), 2)
}
