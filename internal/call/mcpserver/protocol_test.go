package mcpserver

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const statelessMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

func TestEachRevisionsRulesOverHTTP(t *testing.T) {
	stateless := func(method string, more ...string) []string {
		return append([]string{revisionHeader, statelessSince, "Mcp-Method", method}, more...)
	}
	statelessCall := request("tools/call", `"name":"x__main__echo",`+statelessMeta)
	ping := request("ping", "")
	for name, c := range map[string]struct {
		body    string
		headers []string
		status  int
		want    string
	}{
		"an old revision":          {request("initialize", `"protocolVersion":"2024-11-05"`), nil, 200, `"protocolVersion":"2024-11-05"`},
		"a revision from later":    {request("initialize", `"protocolVersion":"2031-01-01"`), nil, 200, `"protocolVersion":"2025-11-25"`},
		"a fallback to initialize": {request("initialize", `"protocolVersion":"2025-06-18"`), stateless("initialize"), 200, `"2025-06-18"`},
		"ping":                     {ping, nil, 200, `"result":{}`},
		"null params":              {`{"jsonrpc":"2.0","id":"a","method":"tools/list","params":null}`, nil, 200, `"id":"a","result":{"tools"`},
		"a notification":           {`{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil, 202, ""},
		"a response":               {`{"jsonrpc":"2.0","id":1,"result":{}}`, nil, 202, ""},
		"an unknown method":        {request("prompts/get", ""), nil, 200, "-32601"},
		"prompts, not offered":     {request("prompts/list", ""), nil, 200, `"prompts":[]`},
		"a log level":              {request("logging/setLevel", `"level":"info"`), nil, 200, `"result":{}`},
		"an unknown tool":          {callOf("approve", "{}"), nil, 200, "-32602"},
		"a name that is no string": {request("tools/call", `"name":7`), nil, 200, `"id":1,"error":{"code":-32602`},
		"not JSON":                 {`{"jsonrpc":`, nil, 400, "-32700"},
		"no body":                  {"", nil, 400, "-32700"},
		"a null id":                {`{"jsonrpc":"2.0","id":null,"method":"ping"}`, nil, 400, "-32600"},
		"a batch":                  {"[" + ping + "," + strings.Replace(ping, "1", "2", 1) + "]", nil, 200, `"id":2,"result"`},
		"a batch too late":         {"[" + ping + "]", []string{revisionHeader, "2025-06-18"}, 400, "-32600"},
		"a batch too long":         {"[" + strings.Repeat(ping+",", maxBatch) + ping + "]", nil, 400, "at most 64"},
		"an unknown revision":      {ping, []string{revisionHeader, "1999-01-01"}, 400, `"supported":["2026-07-28"`},
		"a form":                   {ping, []string{"Content-Type", "text/plain"}, 415, "application/json"},
		"another scheme":           {ping, []string{"Authorization", "Basic dA=="}, 401, "token is not valid"},
		"a web page":               {ping, []string{"Origin", "https://other.example.com"}, 403, "--allow-origin"},
		"too large":                {strings.Repeat(" ", maxMessageBytes) + ping, nil, 413, "at most 4194304 bytes"},
		"discover":                 {request("server/discover", statelessMeta), stateless("server/discover"), 200, `"cacheScope":"private"`},
		"stateless ping":           {request("ping", statelessMeta), stateless("ping"), 404, "-32601"},
		"stateless without _meta":  {request("tools/list", ""), stateless("tools/list"), 400, "-32602"},
		"_meta without its header": {request("tools/list", statelessMeta), nil, 400, "-32020"},
		"another method's header":  {statelessCall, stateless("tools/list", "Mcp-Name", "x__main__echo"), 400, "-32020"},
		"another tool's header":    {statelessCall, stateless("tools/call", "Mcp-Name", "other"), 400, "-32020"},
		"a name in base64":         {statelessCall, stateless("tools/call", "Mcp-Name", "=?base64?eF9fbWFpbl9fZWNobw==?="), 200, "done"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, Options{})
			w := f.post(t, c.body, c.headers...)
			if wantText(t, w.Body.String(), c.want); w.Code != c.status || w.Code != http.StatusOK && f.history() != "" {
				t.Errorf("got %d after %q, want %d", w.Code, f.history(), c.status)
			}
		})
	}
}

func TestABodyOfUnknownLengthIsReadUpToTheLimit(t *testing.T) {
	for padding, want := range map[int]int{0: 200, 200 << 10: 200, maxMessageBytes + 64<<10: 413} {
		w := httptest.NewRecorder()
		newFake(t, Options{}).serve(newServer(t), w, io.MultiReader(strings.NewReader(strings.Repeat(" ", padding)+request("ping", ""))))
		if w.Code != want {
			t.Errorf("%d spaces: got %d %s", padding, w.Code, w.Body)
		}
	}
}

func TestInitializeCanFollowDiscoverOnStdio(t *testing.T) {
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- newServer(t).ServeStdio(newFake(t, Options{}), in, out) }()
	lines := bufio.NewScanner(replies)
	for _, step := range [][2]string{
		{"\ufeff" + request("server/discover", statelessMeta) + "\r\n", `"supportedVersions"`},
		{request("initialize", `"protocolVersion":"2025-06-18"`), `"protocolVersion":"2025-06-18"`},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\nnot JSON", "-32700"},
		{request("ping", ""), `"result":{}`},
		{callOf("x__main__echo", "{}"), "done"},
	} {
		fmt.Fprintln(requests, step[0])
		lines.Scan()
		wantText(t, lines.Text(), step[1])
	}
	requests.Close()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func FuzzRequests(f *testing.F) {
	for _, seed := range []string{
		callOf("x__main__echo", `{"a":1}`), callOf("call_tool", `{"name":"x__main__echo"}`), callOf("find_tools", `{"query":"echo","limit":1e99}`),
		request("tools/list", `"cursor":"x"`), request("resources/read", `"uri":"skill://%zz"`), "[" + request("ping", "") + ",1]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		w := newFake(t, Options{Search: true}).post(t, body)
		for line := range strings.Lines(w.Body.String()) {
			if data := strings.TrimPrefix(line, "data: "); line != "\n" && line != ":\n" && line != "event: message\n" && !json.Valid([]byte(data)) {
				t.Errorf("%d: %q", w.Code, line)
			}
		}
		if w.Code >= 500 {
			t.Errorf("%d: %s", w.Code, w.Body)
		}
	})
}
