package worker_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	echo = "notes/main/echo"
	// slow answers once the fixture's release is called.
	slow = "notes/main/slow"
	// broken answers with a JSON-RPC error.
	broken = "notes/main/broken"
	hello  = `{"text":"hello"}`
)

// fixture is a stack whose workspace alpha has the tools above.
type fixture struct {
	*harness.Stack
	server  *harness.MCPServer
	arrived chan struct{}
	release func()
}

func setUp(t *testing.T, policyFlags []string, more ...harness.MCPTool) *fixture {
	t.Helper()
	t.Parallel()
	released := make(chan struct{})
	f := &fixture{arrived: make(chan struct{}, 16), release: sync.OnceFunc(func() { close(released) })}
	f.server = harness.NewMCPServer(t, "mcp.example.com", append(more, harness.Echo(),
		harness.MCPTool{Name: "slow", Handler: func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			f.arrived <- struct{}{}
			<-released
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "at last"}}}, nil
		}},
		harness.MCPTool{Name: "broken", Handler: func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, errors.New("out of order")
		}})...)
	f.Stack = harness.Start(t, harness.Options{
		Upstreams: []*harness.Upstream{f.server.Upstream}, Flags: map[harness.Service][]string{harness.Policy: policyFlags},
	})
	t.Cleanup(f.release)
	f.Provide(t, "alpha", f.server.Plugin("notes"))
	return f
}

func (f *fixture) pending(t *testing.T) func() *corev1.Operation {
	return bridgetest.Pending(t, f.Stack, "alpha")
}

func (f *fixture) wantSent(t *testing.T, n int) {
	t.Helper()
	if calls := f.server.Calls(); len(calls) != n {
		t.Fatalf("the server got %v, want %d calls", calls, n)
	}
}

// loseAnswer cuts the connections of a call to slow once it has arrived.
func (f *fixture) loseAnswer(t *testing.T) {
	t.Helper()
	receive(t, f.arrived)
	f.server.Server.CloseClientConnections()
}

func (f *fixture) attempts(t *testing.T) []*policyv1.Attempt {
	t.Helper()
	return harness.Ask(t, f.Reviewer("alpha").Attempts.ListAttempts, &policyv1.ListAttemptsRequest{Workspace: "alpha"}).GetAttempts()
}

func (f *fixture) cancel(t *testing.T, id string) {
	t.Helper()
	harness.Ask(t, f.Reviewer("alpha").Attempts.CancelAttempt, &policyv1.CancelAttemptRequest{Workspace: "alpha", AttemptId: id})
}

func sdk(t *testing.T, s *harness.Stack) *worker.Client {
	t.Helper()
	files := s.Worker("alpha").Files
	at := func(service harness.Service) worker.Service { return worker.Service{Address: s.Peer(service).Address} }
	client, err := worker.New(worker.Config{
		Cert: files.Cert, Key: files.Key, Bundle: files.Bundle, Workspace: "alpha", SkillCache: t.TempDir(), RetryFor: 2 * time.Minute,
		Policy: at(harness.Policy), Catalog: at(harness.Catalog), Egress: at(harness.Egress),
	})
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func start(t *testing.T, s *harness.Stack, options worker.Options) *worker.Attempt {
	t.Helper()
	attempt, err := sdk(t, s).Start(t.Context(), options)
	must(t, err)
	return attempt
}

// The revisions with and without sessions.
const (
	withSessions = "2025-11-25"
	sessionless  = "2026-07-28"
)

func overHTTP(b *bridgetest.Bridge) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: b.URL, HTTPClient: &http.Client{Transport: b}, MaxRetries: -1}
}

func connect(t *testing.T, transport mcp.Transport, revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	must(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("the bridge speaks %s, want %s", got, revision)
	}
	return session
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(2 * time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

// later starts run, and returns a function that waits for its result.
func later[T any](t *testing.T, run func() (T, error)) func() (T, error) {
	var (
		value T
		err   error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = run()
	}()
	return func() (T, error) {
		t.Helper()
		receive(t, done)
		return value, err
	}
}

func (f *fixture) operations(t *testing.T) []*corev1.Operation {
	t.Helper()
	return harness.Ask(t, f.Reviewer("alpha").Audit.ListOperations, &policyv1.ListOperationsRequest{Workspace: "alpha"}).GetOperations()
}
