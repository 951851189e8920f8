package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/test/harness"
)

const crowd = 32

// BenchmarkCall compares a direct call, the baseline, and Lumen from the SDK and through its gateway.
func BenchmarkCall(b *testing.B) {
	server := startServer(b, *upstreamAt)
	proxy := startBaseline(b, server)
	l := startLumen(b, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Gateway},
		Routes:   map[string]string{nearHost: server.address},
	})
	echo := l.provide(b, nearHost, "echo")
	ends := []process{self(), {"server", server.pid}}
	between := slices.Concat([]process{{"baseline", proxy.pid}, {"lumen_gateway", l.Process(harness.Gateway, 0).PID()}}, l.processes())
	var gateway []process
	if *gatewayURL != "" {
		awaitGateway(b, server)
	}
	if *gatewayPID != "" {
		text, err := os.ReadFile(*gatewayPID)
		check(b, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		check(b, err)
		gateway = []process{{"gateway", pid}}
	}

	// paths returns the direct one, the baseline, Lumen's two and any other gateway.
	paths := func(n int) []*path {
		all := []*path{
			{name: "direct", callers: mcpCallers(b, server.url+"/mcp", "", n), processes: ends},
			{name: "baseline", callers: mcpCallers(b, proxy.url+"/mcp", "", n), processes: slices.Concat(ends, between[:1])},
			{name: "lumen", callers: l.callers(b, echo, n), processes: slices.Concat(ends, l.processes())},
			{name: "lumen_gateway", callers: l.agents(b, n), processes: slices.Concat(ends, between[1:])},
		}
		if *gatewayURL != "" {
			all = append(all, &path{name: "gateway", callers: mcpCallers(b, *gatewayURL, *gatewayHeader, n), processes: slices.Concat(ends, gateway)})
		}
		for _, p := range all {
			p.name = fmt.Sprintf("%s_%d", p.name, n)
		}
		return all
	}
	alone, together := paths(1), paths(crowd)
	shared := &path{name: together[2].name + "_one_attempt", callers: slices.Repeat(l.callers(b, echo, 1), crowd), processes: together[2].processes}
	together = append(together, shared)

	for b.Loop() {
		interleave(b, *rounds, *turn, alone...)
		interleave(b, *rounds, *turn, together...)
	}
	fmt.Println()
	for _, p := range slices.Concat(alone, together) {
		p.report()
	}
	for _, p := range slices.Concat(between, gateway) {
		p.reportMemory(b)
	}
	atMost("latency_ratio", ratio(alone[2].medians, alone[1].medians), 3.5)
	atLeast("throughput_ratio", ratio(together[2].rates, together[1].rates), 1)
	atLeast("throughput_ratio_one_attempt", ratio(shared.rates, together[1].rates), 0.6)
	atMost("gateway_latency_ratio", ratio(alone[3].medians, alone[1].medians), 5)
	atLeast("gateway_throughput_ratio", ratio(together[3].rates, together[1].rates), 0.6)
}

func awaitGateway(b *testing.B, server peer) {
	fmt.Printf("\nPoint the gateway at %s/mcp, whose authority is in %s. Waiting for %s.\n", server.url, writeCA(b), *gatewayURL)
	client := webClient(b, *gatewayHeader)
	for giveUp := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		_, err := mcpCaller(b, client, *gatewayURL)
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			b.Fatalf("the gateway did not come up in five minutes: %v", err)
		}
	}
}
