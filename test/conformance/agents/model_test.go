//go:build agents

package agents_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// model stands in for both model APIs. It calls the one tool, and ends its turn once it has a result.
type model struct {
	mu       sync.Mutex
	requests []string
}

const (
	toolName  = "docs__main__search"
	arguments = `{"filter_id":"refunds"}`
)

func (m *model) sawAll() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.requests, "\n")
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	m.requests = append(m.requests, string(body))
	m.mu.Unlock()
	calls := strings.Contains(string(body), toolName) && !strings.Contains(string(body), `"call_1"`)
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, members string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, members) }
	switch r.URL.Path {
	case "/v1/messages":
		block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"
		if calls {
			block = `{"type":"tool_use","id":"call_1","name":"mcp__lumen__` + toolName + `","input":{}}`
			delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, arguments), "tool_use"
		}
		id := fmt.Sprint("message_", len(body))
		event("message_start", `,"message":{"id":"`+id+`","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`)
		event("content_block_start", `,"index":0,"content_block":`+block)
		event("content_block_delta", `,"index":0,"delta":`+delta)
		event("content_block_stop", `,"index":0`)
		event("message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}`)
		event("message_stop", "")
	case "/v1/responses":
		item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
		if calls {
			item = fmt.Sprintf(`{"type":"function_call","call_id":"call_1","namespace":"mcp__lumen","name":%q,"arguments":%q}`, toolName, arguments)
		}
		event("response.output_item.done", `,"item":`+item)
		event("response.completed", `,"response":{"id":"response"}`)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}
