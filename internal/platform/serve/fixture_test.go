package serve_test

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/gen/lumen/policy/v1/policyv1connect"
)

const accessFile = `identities:
  - {id: "spiffe://dev.lumen.invalid/lumen/egress", role: egress}
  - {id: "spiffe://dev.lumen.invalid/lumen/worker", role: worker, workspaces: [alpha, beta]}
`

var withoutEgress = strings.Replace(accessFile, "lumen/egress", "lumen/other", 1)

// handlers stand where policy's would. RecordDiscovery is a command that may
// not be repeated, WaitOperation a long read, and Exchange a stream.
type handlers struct {
	policyv1connect.UnimplementedDispatchServiceHandler
	policyv1connect.UnimplementedAttemptServiceHandler
	unary func(context.Context) error
}

func (h *handlers) RecordDiscovery(ctx context.Context, _ *policyv1.RecordDiscoveryRequest) (*policyv1.RecordDiscoveryResponse, error) {
	return &policyv1.RecordDiscoveryResponse{}, h.unary(ctx)
}

func (h *handlers) WaitOperation(ctx context.Context, _ *policyv1.WaitOperationRequest) (*policyv1.WaitOperationResponse, error) {
	return &policyv1.WaitOperationResponse{}, h.unary(ctx)
}

// Exchange answers each message, and is deaf to its context in between.
func (h *handlers) Exchange(_ context.Context, stream *connect.BidiStream[policyv1.ExchangeRequest, policyv1.ExchangeResponse]) error {
	for {
		if _, err := stream.Receive(); err != nil {
			return err
		}
		if err := stream.Send(&policyv1.ExchangeResponse{}); err != nil {
			return err
		}
	}
}

func (h *handlers) WatchCancellations(ctx context.Context, _ *policyv1.WatchCancellationsRequest, stream *connect.ServerStream[policyv1.WatchCancellationsResponse]) error {
	if err := stream.Send(&policyv1.WatchCancellationsResponse{}); err != nil {
		return err
	}
	select {
	case <-serve.Leaving(ctx):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type fixture struct {
	*serve.Server
	t      testing.TB
	domain *identitytest.Domain
	config serve.Config
	log    logBuffer
	stop   context.CancelFunc
	done   chan struct{}
}

// open prepares a policy server, which start then runs.
func open(t testing.TB, edits ...func(*serve.Config)) *fixture {
	t.Helper()
	f := &fixture{t: t, domain: identitytest.New(t), done: make(chan struct{})}
	f.config = serve.Config{
		Listen: "127.0.0.1:0", AdminListen: "127.0.0.1:0", LogOutput: &f.log,
		Identity: f.domain.Files("policy"), AccessFile: filepath.Join(t.TempDir(), "access.yaml"),
	}
	identitytest.Write(t, f.config.AccessFile, accessFile)
	for _, edit := range edits {
		edit(&f.config)
	}
	var err error
	f.Server, err = serve.Open(t.Context(), "policy", f.config)
	check(t, err)
	return f
}

func (f *fixture) start(unary func(context.Context) error) *fixture {
	h := &handlers{unary: unary}
	f.Handle(policyv1connect.NewDispatchServiceHandler(h, f.Options()...))
	f.Handle(policyv1connect.NewAttemptServiceHandler(h, f.Options()...))
	f.Handle(policyv1connect.NewSwitchServiceHandler(policyv1connect.UnimplementedSwitchServiceHandler{}, f.Options()...))
	var ctx context.Context
	ctx, f.stop = context.WithCancel(f.t.Context())
	go func() {
		defer close(f.done)
		if err := f.Serve(ctx); err != nil {
			f.t.Error(err)
		}
	}()
	f.t.Cleanup(func() { <-f.done })
	return f
}

func succeed(context.Context) error { return nil }

// blockedHandler waits to be released.
type blockedHandler struct{ entered, release chan struct{} }

func newBlockedHandler() blockedHandler {
	return blockedHandler{make(chan struct{}, 5000), make(chan struct{})}
}

func (h blockedHandler) hold(ctx context.Context) error {
	h.entered <- struct{}{}
	select {
	case <-h.release:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *fixture) dial(files identity.Files) *grpc.ClientConn {
	f.t.Helper()
	conn, err := identitytest.Load(f.t, files).Dial("policy", identity.Peer{Address: f.Addr().String()})
	check(f.t, err)
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

func (f *fixture) as(name string) *grpc.ClientConn { return f.dial(f.domain.Files(name)) }

func (f *fixture) command(conn *grpc.ClientConn, options ...grpc.CallOption) error {
	_, err := policyv1.NewDispatchServiceClient(conn).RecordDiscovery(f.t.Context(), &policyv1.RecordDiscoveryRequest{}, options...)
	return err
}

func (f *fixture) whoAmI(conn *grpc.ClientConn) *corev1.WhoAmIResponse {
	f.t.Helper()
	reply, err := corev1.NewIdentityServiceClient(conn).WhoAmI(f.t.Context(), &corev1.WhoAmIRequest{})
	check(f.t, err)
	return reply
}

// streamContext has a deadline, so that a stream which should end and does not fails its test.
func (f *fixture) streamContext() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	f.t.Cleanup(cancel)
	return ctx
}

// exchange returns a stream that the handler has answered on.
func (f *fixture) exchange(conn *grpc.ClientConn) policyv1.DispatchService_ExchangeClient {
	f.t.Helper()
	stream, err := policyv1.NewDispatchServiceClient(conn).Exchange(f.streamContext())
	check(f.t, err)
	check(f.t, stream.Send(&policyv1.ExchangeRequest{}))
	_, err = stream.Recv()
	check(f.t, err)
	return stream
}

func (f *fixture) watch(conn *grpc.ClientConn) policyv1.DispatchService_WatchCancellationsClient {
	f.t.Helper()
	stream, err := policyv1.NewDispatchServiceClient(conn).WatchCancellations(f.streamContext(), &policyv1.WatchCancellationsRequest{})
	check(f.t, err)
	_, err = stream.Recv()
	check(f.t, err)
	return stream
}

func (f *fixture) setAccess(text string) {
	before := f.Access.File()
	identitytest.Write(f.t, f.config.AccessFile, text)
	identitytest.Until(f.t, "the access file to reload", func() bool { return f.Access.File() != before })
}

// post sends Connect JSON as an ordinary HTTPS client would.
func (f *fixture) post(name, path string, body io.Reader) (int, string) {
	config, err := identitytest.Load(f.t, f.domain.Files(name)).ClientTLS("policy", "")
	check(f.t, err)
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	request, _ := http.NewRequest(http.MethodPost, "https://"+f.Addr().String()+path, body)
	request.Header.Set("Content-Type", "application/json")
	return f.fetch(transport, request)
}

func (f *fixture) admin(path string) (int, string) {
	request, _ := http.NewRequest(http.MethodGet, "http://"+f.AdminAddr().String()+path, nil)
	return f.fetch(&http.Transport{DisableKeepAlives: true}, request)
}

func (f *fixture) fetch(transport *http.Transport, request *http.Request) (int, string) {
	response, err := transport.RoundTrip(request)
	check(f.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(f.t, err)
	return response.StatusCode, string(text)
}

func (f *fixture) awaitMetric(line string) {
	f.t.Helper()
	identitytest.Until(f.t, line, func() bool {
		_, text := f.admin("/metrics")
		return strings.Contains(text, line+"\n")
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t testing.TB, err error, want string) {
	t.Helper()
	if got := fault.Name(fault.ReasonOf(err)); got != want {
		t.Fatalf("reason %q (%v), want %s", got, err, want)
	}
}

func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}
