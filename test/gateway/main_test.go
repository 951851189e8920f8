package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	echo = "notes/main/echo"
	// asked needs a person's approval. The others have standing ones.
	asked = "notes/main/asked"
	// slow answers once the fixture's release is called with its arguments.
	slow = "notes/main/slow"
)

// fixture is a stack with two gateways, whose workspace alpha has the tools above.
type fixture struct {
	*harness.Stack
	server *harness.MCPServer
	// proxy is the URL that leads to each gateway in turn.
	proxy string
	gates sync.Map
}

func setUp(t testing.TB, options harness.Options) *fixture {
	t.Helper()
	f := &fixture{}
	f.server = harness.NewMCPServer(t, "mcp.example.com", harness.Echo(), harness.MCPTool{Name: "asked"},
		harness.MCPTool{Name: "slow", Handler: func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			select {
			case <-f.gate(string(r.Params.Arguments)):
			case <-t.Context().Done():
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "at last"}}}, nil
		}})
	options.Services = append(options.Services, harness.Catalog, harness.Policy, harness.Egress, harness.Gateway)
	options.Upstreams = append(options.Upstreams, f.server.Upstream)
	if options.Replicas == nil {
		options.Replicas = map[harness.Service]int{harness.Gateway: 2}
	}
	f.Stack = harness.Start(t, options)
	f.Provide(t, "alpha", f.server.Plugin("notes"))
	f.GrantStanding(t, "alpha", echo, 1_000_000)
	f.GrantStanding(t, "alpha", slow, 1000)
	f.proxy = gatewaytest.Serve(t, gatewaytest.RoundRobin(f.Stack))
	return f
}

func (f *fixture) gate(arguments string) chan struct{} {
	gate, _ := f.gates.LoadOrStore(arguments, make(chan struct{}))
	return gate.(chan struct{})
}

func (f *fixture) release(arguments string) { close(f.gate(arguments)) }

func (f *fixture) open(t testing.TB, args ...string) gatewaytest.Session {
	t.Helper()
	return gatewaytest.Open(t, f.Worker("alpha"), args...).At(f.proxy)
}

func (f *fixture) replica(i int) *harness.Process { return f.Process(harness.Gateway, i) }

// sent returns the calls with these arguments that have reached the server.
func (f *fixture) sent(arguments string) []harness.MCPCall {
	return slices.DeleteFunc(f.server.Calls(), func(c harness.MCPCall) bool { return c.Arguments != arguments })
}

func (f *fixture) wantSent(t *testing.T, arguments string, n int) {
	t.Helper()
	if got := len(f.sent(arguments)); got != n {
		t.Fatalf("the server got %s %d times, want %d", arguments, got, n)
	}
}

func (f *fixture) awaitArrival(t *testing.T, arguments string) {
	t.Helper()
	harness.Eventually(t, arguments+" has arrived", func() bool { return len(f.sent(arguments)) > 0 })
}

// operation waits for a session's first operation.
func (f *fixture) operation(t *testing.T, s gatewaytest.Session) *corev1.Operation {
	t.Helper()
	var all []*corev1.Operation
	harness.Eventually(t, "the session has an operation", func() bool {
		request := &policyv1.ListOperationsRequest{Workspace: "alpha", AttemptId: s.AttemptID}
		all = harness.Ask(t, f.Reviewer("alpha").Audit.ListOperations, request).GetOperations()
		return len(all) > 0
	})
	return all[len(all)-1]
}

// own returns arguments that only this test uses.
func own(t *testing.T) string { return `{"text":"` + t.Name() + `"}` }

// reply is what a gateway answered over HTTP.
type reply struct {
	status int
	header http.Header
	body   string
	Result struct {
		Meta struct {
			Outcome   string `json:"lumen/outcome"`
			Operation string `json:"lumen/operation_id"`
		} `json:"_meta"`
		StructuredContent json.RawMessage
	}
}

// try speaks as a 2025 client that has been initialised, without an SDK.
func try(ctx context.Context, s gatewaytest.Session, message string) (r reply, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(message))
	if err != nil {
		return r, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {"2025-11-25.test"},
	}
	response, err := s.RoundTrip(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.status, r.header, r.body = response.StatusCode, response.Header, string(text)
	events := strings.Split(r.body, "event: message\ndata: ")
	_ = json.Unmarshal([]byte(events[len(events)-1]), &r)
	return r, err
}

func post(t testing.TB, s gatewaytest.Session, message string) reply {
	t.Helper()
	r, err := try(t.Context(), s, message)
	must(t, err)
	return r
}

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func call(id, toolID, arguments string) string {
	name := strings.ReplaceAll(toolID, "/", "__")
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
}

// start posts a message, and returns a function that waits for the reply. A request that broke has none.
func start(t *testing.T, s gatewaytest.Session, message string) func() reply {
	done := make(chan reply, 1)
	go func() {
		r, _ := try(t.Context(), s, message)
		done <- r
	}()
	return func() reply {
		t.Helper()
		select {
		case r := <-done:
			return r
		case <-time.After(2 * time.Minute):
			t.Fatal("no reply came")
			return reply{}
		}
	}
}

// want checks a call's outcome, and returns its operation's ID.
func (r reply) want(t testing.TB, outcome string, parts ...string) string {
	t.Helper()
	if r.Result.Meta.Outcome != outcome {
		t.Fatalf("want the outcome %s, got %d: %.1000s", outcome, r.status, r.body)
	}
	wantText(t, r.body, parts...)
	return r.Result.Meta.Operation
}

// collect repeats a call, as a model is told to, while it has no outcome.
func collect(t *testing.T, s gatewaytest.Session, message string) (r reply) {
	t.Helper()
	harness.Eventually(t, "the call has an outcome", func() bool {
		r = post(t, s, message)
		return r.status == http.StatusOK && r.Result.Meta.Outcome != "pending" && r.Result.Meta.Outcome != "unavailable"
	})
	return r
}

func connect(t *testing.T, s gatewaytest.Session, revision string) *mcp.ClientSession {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: s.URL, HTTPClient: &http.Client{Transport: s}, MaxRetries: -1}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	must(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("the gateway speaks %s, want %s", got, revision)
	}
	return session
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%.2000s", part, text)
		}
	}
}
