package neighbours

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/lumen/lumen/test/harness"
)

// server is an MCP server that costs next to nothing, so that the machine's time goes to Lumen.
type server struct {
	tools  []harness.MCPTool
	answer string
	// arrived holds the "key" argument of each call.
	arrived sync.Map
}

func newServer(resultBytes int, tools ...harness.MCPTool) *server {
	return &server{tools: tools, answer: `{"content":[{"type":"text","text":"` + strings.Repeat("r", resultBytes) + `"}]}`}
}

func plainTool() harness.MCPTool { return harness.MCPTool{Name: "work", Schema: `{"type":"object"}`} }

func (s *server) plugin(name, host string) harness.Plugin {
	return harness.Plugin{Name: name, Servers: []harness.PluginServer{{Name: "main", URL: "https://" + host + "/mcp", Tools: s.tools}}}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments struct{ Key string } }
	}
	if r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&request) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	var result string
	switch request.Method {
	case "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"neighbour","version":"1"}}`
	case "tools/list":
		var listed []string
		for _, tool := range s.tools {
			listed = append(listed, fmt.Sprintf(`{"name":%q,"inputSchema":%s}`, tool.Name, tool.Schema))
		}
		result = `{"tools":[` + strings.Join(listed, ",") + `]}`
	case "tools/call":
		s.arrived.Store(request.Params.Arguments.Key, true)
		result = s.answer
	case "notifications/initialized", "notifications/cancelled":
		w.WriteHeader(http.StatusAccepted)
		return
	default:
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	for _, part := range []string{`{"jsonrpc":"2.0","id":`, string(request.ID), `,"result":`, result, "}"} {
		_, _ = io.WriteString(w, part)
	}
}
