//go:build conformance

package conformance_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/test/harness"
)

// needyTool asks the client for a ping and for sampling, and says how each went.
func needyTool() harness.MCPTool {
	return harness.MCPTool{Name: "needy", Handler: func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ping := r.Session.Ping(ctx, nil)
		_, sampling := r.Session.CreateMessage(ctx, &mcp.CreateMessageParams{}) //nolint:staticcheck // servers still ask
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("pinged ", ping == nil, ", sampled ", sampling == nil)}}}, nil
	}}
}

// droppingTool closes its stream, so that its result can only be had by resuming.
func droppingTool() harness.MCPTool {
	return harness.MCPTool{Name: "dropping", Handler: func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		r.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{})
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "resumed"}}}, nil
	}}
}

func TestTheOfficialGoSDK(t *testing.T) {
	cases := []struct {
		name, revision string
		options        mcp.StreamableHTTPOptions
		server         *harness.MCPServer
	}{
		{name: "stateful-sse", revision: "2025-11-25", options: mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}},
		{name: "stateful-json", revision: "2025-11-25", options: mcp.StreamableHTTPOptions{JSONResponse: true}},
		{name: "stateless-2025", revision: "2025-11-25", options: mcp.StreamableHTTPOptions{Stateless: true}},
		{name: "stateless-sse", revision: statelessRevision, options: mcp.StreamableHTTPOptions{Stateless: true}},
		{name: "stateless-json", revision: statelessRevision, options: mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}},
	}
	var upstreams []*harness.Upstream
	for i, c := range cases {
		cases[i].server = harness.NewMCPServerWith(t, c.name+".example.com", c.options, harness.Echo(), needyTool(), droppingTool())
		if c.revision == statelessRevision {
			cases[i].server.Wrap(withoutInitialize)
		}
		upstreams = append(upstreams, cases[i].server.Upstream)
	}
	s := harness.Start(t, harness.Options{Upstreams: upstreams})
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			p := meet(t, s, c.name, c.server.Upstream)
			first, second := p.call("echo", `{"text":"one"}`), p.call("echo", `{"text":"two"}`)
			calls := c.server.Calls()
			if p.found.GetProtocolVersion() != c.revision || !strings.Contains(first, "one") || !strings.Contains(second, "two") || len(calls) != 2 {
				t.Fatalf("under %s the server got %v and answered %s, %s", p.found.GetProtocolVersion(), calls, first, second)
			}
			if !c.options.Stateless && (calls[0].Session == "" || calls[0].Session != calls[1].Session) {
				t.Errorf("the session was not kept: %v", calls)
			}
			if c.options.EventStore == nil {
				return
			}
			if got := p.call("needy", `{}`); !strings.Contains(got, "pinged true, sampled false") {
				t.Errorf("got %s", got)
			}
			if got := p.call("dropping", `{}`); !strings.Contains(got, "resumed") || len(c.server.Calls()) != 4 {
				t.Errorf("got %s after calls %v", got, c.server.Calls())
			}
			for session := range c.server.SDK.Sessions() {
				session.Close()
			}
			// The first call may still learn of the expiry by its refusal; the next has a new session.
			p.attempt.CallApproved(t, p.plugin.ToolID("echo"), `{"text":"three"}`)
			p.call("echo", `{"text":"four"}`)
		})
	}
}
