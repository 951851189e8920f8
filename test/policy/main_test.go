// Package policy_test holds the policy service to its promises, through the real RPCs.
package policy_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	awaiting   = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	approved   = corev1.OperationState_OPERATION_STATE_APPROVED
	dispatched = corev1.OperationState_OPERATION_STATE_DISPATCHED
	succeeded  = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	failed     = corev1.OperationState_OPERATION_STATE_FAILED
	ambiguous  = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
	denied     = corev1.OperationState_OPERATION_STATE_DENIED
	expired    = corev1.OperationState_OPERATION_STATE_EXPIRED
	cancelled  = corev1.OperationState_OPERATION_STATE_CANCELLED
	refused    = corev1.OperationState_OPERATION_STATE_REFUSED

	host  = "mcp.example.com"
	echo  = "notes/main/echo"
	hold  = "notes/main/hold"
	hello = `{"text":"hello"}`
)

// world is a stack with one MCP server. Its tool "hold" answers only once release is closed.
type world struct {
	*harness.Stack
	server  *harness.MCPServer
	plugin  harness.Plugin
	held    chan struct{}
	release func()
}

// bare starts a world, in parallel with other tests.
func bare(t *testing.T, o harness.Options) *world {
	t.Helper()
	t.Parallel()
	released := make(chan struct{})
	w := &world{held: make(chan struct{}, 100), release: sync.OnceFunc(func() { close(released) })}
	w.server = harness.NewMCPServer(t, host, harness.Echo(), harness.MCPTool{Name: "hold", Handler: func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		w.held <- struct{}{}
		<-released
		return &mcp.CallToolResult{}, nil
	}})
	o.Upstreams = append(o.Upstreams, w.server.Upstream)
	w.Stack, w.plugin = harness.Start(t, o), w.server.Plugin("notes")
	t.Cleanup(w.release)
	return w
}

// provided also installs the server's package in alpha and enables its tools.
func provided(t *testing.T, o harness.Options) *world {
	t.Helper()
	w := bare(t, o)
	w.Provide(t, "alpha", w.plugin)
	return w
}

func policyFlags(flags ...string) harness.Options {
	return harness.Options{Flags: map[harness.Service][]string{harness.Policy: flags}}
}

// unswept proves that a rule holds by itself, and not because the sweeper came first.
func unswept(flags ...string) harness.Options {
	return policyFlags(append(flags, "--sweep-interval=1h")...)
}

func (w *world) wantCalls(t *testing.T, want int) {
	t.Helper()
	if got := len(w.server.Calls()); got != want {
		t.Fatalf("the server received %d calls, want %d", got, want)
	}
}

func (w *world) upgrade(t *testing.T) *policyv1.Installation {
	t.Helper()
	next := w.plugin
	next.Version = "2.0.0"
	return w.Install(t, "alpha", w.Import(t, next).GetVersionDigest())
}

// sql runs a statement as the superuser, to bring about what only time or a fault would.
func (w *world) sql(t *testing.T, statement string, args ...any) {
	t.Helper()
	if _, err := connect(t, w.Database.SuperuserURL()).Exec(t.Context(), statement, args...); err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// loseAnswers makes the server take each call and drop the connection.
func (w *world) loseAnswers() (mend func()) {
	var mended sync.Map
	w.server.Wrap(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if _, ok := mended.Load(true); ok {
				next.ServeHTTP(rw, r)
				return
			}
			next.ServeHTTP(&dropping{ResponseWriter: rw, server: w.server, before: len(w.server.Calls())}, r)
		})
	})
	return func() { mended.Store(true, true) }
}

type dropping struct {
	http.ResponseWriter
	server *harness.MCPServer
	before int
}

func (d *dropping) Unwrap() http.ResponseWriter { return d.ResponseWriter }

func (d *dropping) Write(b []byte) (int, error) {
	if len(d.server.Calls()) > d.before {
		return len(b), nil
	}
	return d.ResponseWriter.Write(b)
}

type answer struct {
	op  *corev1.Operation
	err error
}

func callLater(t *testing.T, a *harness.Attempt, tool, arguments, key string) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		op, err := a.TryCall(t.Context(), tool, arguments, key)
		done <- answer{op, err}
	}()
	return done
}

// race makes n calls at once, and returns their operations.
func race(t *testing.T, n int, call func(i int) (*corev1.Operation, error)) []*corev1.Operation {
	t.Helper()
	ops, errs, start := make([]*corev1.Operation, n), make([]error, n), make(chan struct{})
	var callers sync.WaitGroup
	for i := range n {
		callers.Go(func() {
			<-start
			ops[i], errs[i] = call(i)
		})
	}
	close(start)
	callers.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	return ops
}

func refusal(t *testing.T, a *harness.Attempt, tool, arguments, key string) error {
	t.Helper()
	_, err := a.TryCall(t.Context(), tool, arguments, key)
	return err
}

// open opens a stream that lasts until the test ends, or has hung for two minutes.
func open[Request, Stream any](t *testing.T, rpc func(context.Context, Request, ...grpc.CallOption) (Stream, error), request Request) Stream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	stream, err := rpc(ctx, request)
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func failure[T any](_ T, err error) error { return err }

func actions(events []*policyv1.AuditEvent) (all []string) {
	for _, e := range events {
		all = append(all, e.GetAction())
	}
	return all
}

func toolIDs(a *harness.Attempt) (ids []string) {
	for _, tool := range a.Manifest.GetTools() {
		ids = append(ids, tool.GetId())
	}
	return ids
}
