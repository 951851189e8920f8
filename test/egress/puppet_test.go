package egress_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

const (
	stateless   = "2026-07-28"
	plainSchema = `{"type":"object","properties":{"text":{"type":"string"}}}`
	plainResult = `{"content":[{"type":"text","text":"private result"}]}`
	described   = "Acts."
)

// allowedHeaders is every header that an MCP server may see.
var allowedHeaders = []string{
	"Accept", "Accept-Encoding", "Content-Length", "Content-Type", "User-Agent",
	"Last-Event-Id", "Mcp-Method", "Mcp-Name", "Mcp-Protocol-Version", "Mcp-Session-Id",
}

// A step answers one request.
type step func(*exchange)

// script replaces a puppet's answers, by JSON-RPC method, by GET or DELETE, or
// by "reply" for the client's responses.
type script map[string]step

// puppet is an MCP server with one tool, "act", that checks every request and
// behaves well wherever its script is silent.
type puppet struct {
	*harness.Upstream
	t                testing.TB
	revision, schema string
	script           script
	// stalled and dropped are told when a step starts to stall, and when its client has gone.
	stalled, dropped chan struct{}
	sockets          atomic.Int32

	mu       sync.Mutex
	received []*exchange
}

func newPuppet(t testing.TB, host, revision, schema string, s script) *puppet {
	p := &puppet{
		t: t, revision: cmp.Or(revision, "2025-11-25"), schema: cmp.Or(schema, plainSchema), script: s,
		stalled: make(chan struct{}, 100), dropped: make(chan struct{}, 100),
	}
	p.Upstream = harness.NewUpstream(t, host, p, func(server *httptest.Server) {
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			p.sockets.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1, http.StateHijacked: -1}[state])
		}
	})
	return p
}

func (p *puppet) url() string { return "https://" + p.Host + "/mcp" }

func (p *puppet) plugin(name string) harness.Plugin {
	tools := []harness.MCPTool{{Name: "act", Description: described, Schema: p.schema}}
	return harness.Plugin{Name: name, Servers: []harness.PluginServer{{Name: "main", URL: p.url(), Tools: tools}}}
}

// got returns the requests of one kind, or with "" of all.
func (p *puppet) got(kind string) []*exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.received), func(x *exchange) bool { return kind != "" && x.kind != kind })
}

func (p *puppet) kinds() string {
	var kinds []string
	for _, x := range p.got("") {
		kinds = append(kinds, x.kind)
	}
	return strings.Join(kinds, " ")
}

type exchange struct {
	*puppet
	w    http.ResponseWriter
	r    *http.Request
	kind string
	nth  int // among the requests of its kind, from 1
	body string
	ID   json.RawMessage
}

func (p *puppet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var message struct {
		ID     json.RawMessage
		Method string
	}
	x := &exchange{puppet: p, w: w, r: r, kind: r.Method, body: string(body)}
	if r.Method == http.MethodPost && json.Unmarshal(body, &message) == nil {
		x.kind, x.ID = cmp.Or(message.Method, "reply"), message.ID
	}
	x.nth = len(p.got(x.kind)) + 1
	p.mu.Lock()
	p.received = append(p.received, x)
	p.mu.Unlock()
	x.check()
	w.Header().Set("Set-Cookie", "visitor=1; Path=/")
	if step := p.script[x.kind]; step != nil {
		step(x)
	} else {
		x.behave()
	}
}

func (x *exchange) session() string { return x.r.Header.Get("Mcp-Session-Id") }

func (x *exchange) check() {
	wrong := func(what string) { x.t.Errorf("%s request: %s: %v %.200s", x.kind, what, x.r.Header, x.body) }
	for name := range x.r.Header {
		if !slices.Contains(allowedHeaders, name) {
			wrong("a header that is not allowed")
		}
	}
	if x.r.Host != x.Host || x.r.TLS.ServerName != x.Host || x.r.RequestURI != "/mcp" {
		wrong("for " + x.r.Host + x.r.RequestURI + " under SNI " + x.r.TLS.ServerName)
	}
	version := x.r.Header.Get("Mcp-Protocol-Version")
	switch {
	case x.kind == "initialize":
		if version != "" || x.session() != "" || !strings.Contains(x.body, `"capabilities":{}`) {
			wrong("not a plain opening")
		}
	case x.revision == stateless || x.kind == "server/discover":
		if version != stateless || x.r.Header.Get("Mcp-Method") != x.kind || x.session() != "" ||
			!strings.Contains(x.body, `/protocolVersion":"`+stateless) || !strings.Contains(x.body, `/clientCapabilities":{}`) ||
			(x.r.Header.Get("Mcp-Name") == "act") != (x.kind == "tools/call") {
			wrong("not a stateless request")
		}
	case x.kind != http.MethodDelete && (version != x.revision || x.session() == ""):
		wrong("outside the session")
	}
}

func (x *exchange) behave() {
	switch x.kind {
	case "initialize":
		if x.revision == stateless {
			x.w.WriteHeader(http.StatusBadRequest)
			return
		}
		x.w.Header().Set("Mcp-Session-Id", fmt.Sprint("private-session-", x.nth))
		x.result(`{"protocolVersion":"` + x.revision + `","capabilities":{"tools":{}}}`)
	case "server/discover":
		if x.revision != stateless {
			x.w.WriteHeader(http.StatusBadRequest)
			return
		}
		x.result(`{"supportedVersions":["` + stateless + `"]}`)
	case "tools/list":
		x.result(`{"tools":[` + listed("act", described, x.schema) + `]}`)
	case "tools/call":
		x.result(plainResult)
	case http.MethodGet:
		x.w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		x.w.WriteHeader(http.StatusAccepted)
	}
}

func listed(name, description, schema string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":%s}`, name, description, schema)
}

// answer is a response in which $ID stands for the request's ID.
func answer(result string) string { return `{"jsonrpc":"2.0","id":$ID,"result":` + result + `}` }

func failure(code int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":$ID,"error":{"code":%d,"message":"no\u0000\u001b[2J"}}`, code)
}

func event(data string) string { return "data: " + data + "\n\n" }

func (x *exchange) fill(text string) string {
	id := x.ID
	if x.kind == http.MethodGet {
		id = x.got("tools/call")[0].ID
	}
	return strings.ReplaceAll(text, "$ID", string(id))
}

func (x *exchange) result(result string) { send(http.StatusOK, "application/json", answer(result))(x) }

func (x *exchange) flush() { x.w.(http.Flusher).Flush() }

func send(status int, contentType, body string) step {
	return func(x *exchange) {
		x.w.Header().Set("Content-Type", contentType)
		x.w.WriteHeader(status)
		_, _ = io.WriteString(x.w, x.fill(body))
	}
}

func status(code int) step      { return send(code, "text/plain", "") }
func sendJSON(body string) step { return send(http.StatusOK, "application/json; charset=utf-8", body) }
func result(text string) step   { return sendJSON(answer(text)) }

func stream(text string) step {
	return then(send(http.StatusOK, "text/event-stream", text), (*exchange).flush)
}

func header(name, value string) step { return func(x *exchange) { x.w.Header().Set(name, value) } }

func then(steps ...step) step {
	return func(x *exchange) {
		for _, s := range steps {
			s(x)
		}
	}
}

// on runs s for the nth request of its kind, and behaves for the others.
func on(nth int, s step) step {
	return func(x *exchange) {
		if x.nth == nth {
			s(x)
		} else {
			x.behave()
		}
	}
}

// raw writes bytes in place of an HTTP response, and closes the connection.
func raw(text string) step {
	return func(x *exchange) {
		conn, _, _ := x.w.(http.Hijacker).Hijack()
		_, _ = io.WriteString(conn, x.fill(text))
		conn.Close()
	}
}

func abort(*exchange) { panic(http.ErrAbortHandler) }

func stall(x *exchange) {
	x.stalled <- struct{}{}
	<-x.r.Context().Done()
	x.dropped <- struct{}{}
}
