package bench

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

const (
	workspace = "alpha"
	manyCalls = 10_000_000
)

// lumen is a stack with its own PostgreSQL, and a worker on the SDK.
type lumen struct {
	*harness.Stack
	client *worker.Client
}

func startLumen(t testing.TB, o harness.Options) lumen {
	o.OwnPostgres = true
	profiling := []string{"LUMEN_PROFILING=true"}
	o.Env = map[harness.Service][]string{harness.Policy: profiling, harness.Egress: profiling, harness.Gateway: profiling}
	s := harness.Start(t, o)
	files := s.Worker(workspace).Files
	client, err := worker.New(worker.Config{
		Cert: files.Cert, Key: files.Key, Bundle: files.Bundle, Workspace: workspace, RetryFor: -1,
		Policy: worker.Service{Address: s.Peer(harness.Policy).Address}, Egress: worker.Service{Address: s.Peer(harness.Egress).Address},
	})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return lumen{s, client}
}

// provide enables one of the peer's tools under a standing approval, and returns its ID.
func (l lumen) provide(t testing.TB, host, name string) string {
	plugin := harness.Plugin{Name: name, Servers: []harness.PluginServer{
		{Name: "main", URL: "https://" + host + "/mcp", Tools: []harness.MCPTool{{Name: name, Schema: harness.Echo().Schema}}},
	}}
	l.Provide(t, workspace, plugin)
	l.GrantStanding(t, workspace, plugin.ToolID(name), manyCalls)
	return plugin.ToolID(name)
}

// callers returns n callers of a tool, each with an attempt of its own.
func (l lumen) callers(t testing.TB, toolID string, n int) []caller {
	callers := make([]caller, n)
	for i := range callers {
		attempt, err := l.client.Start(t.Context(), worker.Options{Budget: manyCalls})
		check(t, err)
		callers[i] = func(ctx context.Context) error {
			arguments := newArguments()
			text, err := json.Marshal(arguments)
			if err != nil {
				return err
			}
			result, err := attempt.TryCall(ctx, worker.Call{Tool: toolID, Arguments: string(text)})
			if err != nil {
				return err
			}
			// The other paths' client decodes each result, so this one does too.
			var decoded struct{ Content [1]struct{ Text string } }
			if err := json.Unmarshal([]byte(result.JSON), &decoded); err != nil {
				return err
			}
			return arguments.echoedIn(decoded.Content[0].Text)
		}
	}
	return callers
}

// agents returns n MCP clients of the gateway, each with a session of its own.
func (l lumen) agents(t testing.TB, n int) (agents []caller) {
	for range n {
		session, err := l.client.OpenSession(t.Context(), worker.SessionOptions{Options: worker.Options{Budget: manyCalls}})
		check(t, err)
		agents = append(agents, mcpCallers(t, session.URL, "Authorization: Bearer "+session.Token, 1)...)
	}
	return agents
}

func (l lumen) processes() []process {
	return []process{
		{"egress", l.Process(harness.Egress, 0).PID()}, {"policy", l.Process(harness.Policy, 0).PID()}, {"postgres", l.Postgres.Process().PID()},
	}
}
