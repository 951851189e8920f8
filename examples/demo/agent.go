package main

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// agent is an ordinary MCP client, as a sandbox would run it. It knows a URL and a token, and nothing of Lumen.
type agent struct {
	URL       string `json:"url"`
	Token     string `json:"token"`
	AttemptID string `json:"attempt_id"`
}

// RoundTrip adds the token to a request.
func (a agent) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+a.Token)
	return http.DefaultTransport.RoundTrip(r)
}

// ask prints an agent's call of a tool, makes it, and prints the answer or the error.
func (d *demo) ask(a agent, tool, arguments string) answer {
	fmt.Printf("\n%s %s\n", d.paint(cyan, "agent>"), d.paint(bold, tool+" "+arguments))
	text, err := d.callTool(a, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		text = err.Error()
	}
	indent(text)
	d.agentsSide.WriteString(text)
	return answer(text)
}

func (d *demo) callTool(a agent, call *mcp.CallToolParams) (text string, err error) {
	transport := &mcp.StreamableClientTransport{Endpoint: a.URL, HTTPClient: &http.Client{Transport: a}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1.0.0"}, nil).Connect(d.ctx, transport, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(d.ctx, call)
	if err != nil {
		return "", err
	}
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text += part.Text + "\n"
		}
	}
	return text, nil
}
