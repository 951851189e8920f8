package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

// BenchmarkIdleMemory measures each service once it has been ready for a while.
func BenchmarkIdleMemory(b *testing.B) {
	s := harness.Start(b, harness.Options{Services: []harness.Service{
		harness.Catalog, harness.Policy, harness.Egress, harness.GitHub, harness.APIs, harness.Gateway, harness.Console,
	}})
	for b.Loop() {
		time.Sleep(5 * *turn)
	}
	fmt.Println()
	for _, p := range s.Processes() {
		now, _ := process{pid: p.PID()}.memory(b)
		atMost("idle_mib."+string(p.Service), now, 50)
	}
}

// BenchmarkManyTools composes and starts attempts with 100 tools and with 1,000.
func BenchmarkManyTools(b *testing.B) {
	few, many := startWithTools(b, 100), startWithTools(b, 1000)
	for b.Loop() {
		interleave(b, *rounds, *turn/4, few, many)
	}
	fmt.Println()
	few.report()
	many.report()
	atMost("start_1000_tools_ratio", ratio(many.medians, few.medians), 12)
}

func startWithTools(b *testing.B, n int) *path {
	l := startLumen(b, harness.Options{})
	const each = 100
	for extension := range n / each {
		server := harness.PluginServer{Name: "main", URL: "https://" + nearHost + "/mcp"}
		for i := range each {
			tool := harness.Echo()
			tool.Name = fmt.Sprintf("tool_%d_%d", extension, i)
			server.Tools = append(server.Tools, tool)
		}
		l.Provide(b, workspace, harness.Plugin{Name: fmt.Sprintf("extension-%d", extension), Servers: []harness.PluginServer{server}})
	}
	return &path{name: fmt.Sprintf("start_%d_tools", n), callers: []caller{func(ctx context.Context) error {
		attempt, err := l.client.Start(ctx, worker.Options{})
		if err == nil && len(attempt.Tools()) != n {
			err = fmt.Errorf("the attempt has %d tools", len(attempt.Tools()))
		}
		return err
	}}}
}
