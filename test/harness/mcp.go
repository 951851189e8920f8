package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// MCPTool is a tool of an MCPServer.
type MCPTool struct {
	Name, Title, Description string
	// Schema is JSON; by default any object.
	Schema string
	// Handler by default answers with the arguments, as text.
	Handler mcp.ToolHandler
}

func (t MCPTool) schema() json.RawMessage {
	return json.RawMessage(cmp.Or(t.Schema, `{"type":"object"}`))
}

// Echo returns the tool that a server has by default. It takes {"text": "..."}.
func Echo() MCPTool {
	return MCPTool{Name: "echo", Description: "Answers with its arguments.", Schema: `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`}
}

// MCPCall is a tools/call request that arrived.
type MCPCall struct {
	Tool string
	// Arguments is the JSON as it was sent.
	Arguments string
	Session   string
}

// MCPServer is a server on the official SDK that records its calls.
type MCPServer struct {
	*Upstream
	SDK *mcp.Server

	mu    sync.Mutex
	tools []MCPTool
	calls []MCPCall
}

// NewMCPServer serves tools, by default Echo, with sessions and SSE replies.
func NewMCPServer(t testing.TB, host string, tools ...MCPTool) *MCPServer {
	return NewMCPServerWith(t, host, mcp.StreamableHTTPOptions{}, tools...)
}

// NewMCPServerWith also takes the SDK's options, such as JSONResponse.
func NewMCPServerWith(t testing.TB, host string, options mcp.StreamableHTTPOptions, tools ...MCPTool) *MCPServer {
	s := &MCPServer{SDK: mcp.NewServer(&mcp.Implementation{Name: host, Version: "1.0.0"}, nil)}
	s.SDK.AddReceivingMiddleware(s.record)
	if len(tools) == 0 {
		tools = []MCPTool{Echo()}
	}
	for _, tool := range tools {
		s.SetTool(tool)
	}
	// The SDK would refuse a public Host header on a loopback socket.
	options.DisableLocalhostProtection = true
	s.Upstream = NewUpstream(t, host, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.SDK }, &options))
	return s
}

// SetTool adds a tool, or replaces the one of its name.
func (s *MCPServer) SetTool(tool MCPTool) {
	if tool.Handler == nil {
		tool.Handler = func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
		}
	}
	s.mu.Lock()
	s.tools = append(slices.DeleteFunc(s.tools, func(old MCPTool) bool { return old.Name == tool.Name }), tool)
	s.mu.Unlock()
	s.SDK.AddTool(&mcp.Tool{Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: tool.schema()}, tool.Handler)
}

func (s *MCPServer) record(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok {
			s.mu.Lock()
			s.calls = append(s.calls, MCPCall{call.Params.Name, string(call.Params.Arguments), call.Session.ID()})
			s.mu.Unlock()
		}
		return next(ctx, method, request)
	}
}

// Calls returns every tools/call so far, in order of arrival.
func (s *MCPServer) Calls() []MCPCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// URL returns the public URL that the server stands for.
func (s *MCPServer) URL() string { return "https://" + s.Host + "/mcp" }

// Plugin returns a package that declares this server, as "main", with its
// present tools, and one skill, "guide".
func (s *MCPServer) Plugin(name string) Plugin {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Plugin{
		Name:    name,
		Skills:  map[string]string{"guide": "Use the tools with care.\n"},
		Servers: []PluginServer{{Name: "main", URL: s.URL(), Tools: slices.Clone(s.tools)}},
	}
}
