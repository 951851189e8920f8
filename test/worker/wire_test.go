package worker_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

// rawClient speaks to the bridge without an SDK, which would round numbers.
type rawClient struct {
	url    string
	header http.Header
}

type rawReply struct {
	status int
	header http.Header
	body   string
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`

func newRaw(t *testing.T, b *bridgetest.Bridge) rawClient {
	t.Helper()
	c := rawClient{b.URL, http.Header{
		"Authorization": {"Bearer " + b.Token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}}
	c = c.with("Mcp-Session-Id", c.post(t, initialize).header.Get("Mcp-Session-Id"))
	c.post(t, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c rawClient) with(name, value string) rawClient {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c rawClient) try(ctx context.Context, body string) (rawReply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(body))
	if err != nil {
		return rawReply{}, err
	}
	request.Header, request.Host = c.header, c.header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return rawReply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return rawReply{response.StatusCode, response.Header, string(text)}, err
}

func (c rawClient) post(t *testing.T, body string) rawReply {
	t.Helper()
	reply, err := c.try(t.Context(), body)
	must(t, err)
	return reply
}

// collect repeats a call while it is pending.
func (c rawClient) collect(t *testing.T, call string) (body string) {
	t.Helper()
	harness.Eventually(t, "the call has an outcome", func() bool {
		body = c.post(t, call).body
		return !strings.Contains(body, `"lumen/outcome":"pending"`)
	})
	return body
}

func rawCall(id, name, arguments string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"notes__main__` + name + `","arguments":` + arguments + `}}`
}

// rawContent is content that an upstream writes as it is.
type rawContent struct {
	*mcp.TextContent
	text string
}

func (c rawContent) MarshalJSON() ([]byte, error) { return []byte(c.text), nil }

func TestLargeIntegersAndEveryKindOfContentPassThroughIntact(t *testing.T) {
	const big = "12345678901234567890123"
	kinds := []string{
		`{"type":"text","text":"é cut \ud83d","annotations":{"priority":0.10},"_meta":{"n":` + big + `}}`,
		`{"type":"image","data":"aW1n","mimeType":"image/png"}`,
		`{"type":"audio","data":"c25k","mimeType":"audio/wav"}`,
		`{"type":"resource","resource":{"uri":"note://1","blob":"YmxvYg=="}}`,
		`{"type":"resource_link","uri":"note://2","name":"two","size":9007199254740993}`,
	}
	f := setUp(t, nil, harness.MCPTool{
		Name: "rich", Title: "Rich", Description: "As reviewed.", Schema: `{"type":"object","properties":{"n":{"maximum":` + big + `}}}`,
		Handler: func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := &mcp.CallToolResult{StructuredContent: r.Params.Arguments, IsError: true}
			for _, text := range kinds {
				result.Content = append(result.Content, rawContent{text: text})
			}
			return result, nil
		},
	})
	f.GrantStanding(t, "alpha", "notes/main/rich", 1)
	client := newRaw(t, bridgetest.Serve(t, f.Worker("alpha")))
	wantText(t, client.post(t, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).body, `"maximum":`+big, `"title":"Rich"`, `"description":"As reviewed."`)
	arguments := `{"n":` + big + `}`
	wantText(t, client.post(t, rawCall("2", "rich", arguments)).body,
		strings.Replace(`"content":[`+strings.Join(kinds, ",")+`]`, `\ud83d`, "\ufffd", 1), // Strict parsers refuse half a pair.
		`"structuredContent":`+arguments, `"isError":true`)
	f.wantSent(t, 1)
	wantText(t, f.server.Calls()[0].Arguments, arguments)
}

func TestTheBridgeRefusesAMissingTokenAndAForeignOrigin(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", echo, 100)
	tokenFile := filepath.Join(t.TempDir(), "token")
	served := bridgetest.Serve(t, f.Worker("alpha"), "--token-file", tokenFile, "--allow-origin", "app://editor")
	token, err := os.ReadFile(tokenFile)
	if info, _ := os.Stat(tokenFile); err != nil || info.Mode() != 0o600 || served.Token != "" {
		t.Fatalf("the token was printed, or its file is %v, %v", info, err)
	}
	served.Token = strings.TrimSpace(string(token))
	client, call := newRaw(t, served), rawCall("1", "echo", hello)
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Authorization", "", http.StatusUnauthorized},
		{"Authorization", "Bearer " + served.Token[1:], http.StatusUnauthorized},
		{"Origin", "https://other.example.com", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Host", "other.example.com", http.StatusForbidden},
	} {
		if reply := client.with(c.header, c.value).post(t, call); reply.status != c.want {
			t.Errorf("%s: %q gave %v, want %d", c.header, c.value, reply, c.want)
		}
	}
	wantText(t, client.post(t, rawCall("2", "echo", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`)).body, "LIMIT_EXCEEDED")
	wantText(t, client.post(t, rawCall("3", "approve", "{}")).body, "unknown tool")
	f.wantSent(t, 0)
	wantText(t, client.with("Origin", "app://editor").post(t, call).body, "hello")
	f.wantSent(t, 1)
}

func TestHangingUpDuringASendLosesNothingAndSendsNothingTwice(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", slow, 100)
	f.GrantStanding(t, "alpha", echo, 100)
	client := newRaw(t, bridgetest.Serve(t, f.Worker("alpha")))
	op := f.hangUpDuringSend(t, client)
	// A whole call later, the bridge has seen the connection close.
	client.post(t, rawCall("2", "echo", hello))
	f.release()
	f.AwaitState(t, op.GetId(), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	client.post(t, rawCall("3", "echo", hello))
	wantText(t, client.post(t, rawCall("4", "slow", "null")).body, "at last", op.GetId())
	f.wantSent(t, 3)
}
