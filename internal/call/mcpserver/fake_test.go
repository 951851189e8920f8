package mcpserver

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

// fake is a session whose calls end as the test says. test/gateway and test/worker have the real ones.
type fake struct {
	options Options
	offer   Offer
	memory  *budget.Budget
	// unlisted is why its tools cannot be had.
	unlisted error
	// try answers each call; by default with its tool and arguments.
	try func(context.Context) (worker.Result, error)

	mu     sync.Mutex
	events []string
}

func newFake(t testing.TB, options Options, tools ...worker.Tool) *fake {
	f := &fake{options: options, memory: budget.New(64 << 20)}
	var err error
	if f.offer.Tools, err = NewTools(append(tools, mcpTool("echo", `{}`))); err != nil {
		t.Fatal(err)
	}
	f.offer.Skills = NewSkills(nil, nil)
	return f
}

func mcpTool(name, schema string) worker.Tool {
	return worker.Tool{ID: "x/main/" + name, Kind: "mcp", Name: name, InputSchema: schema}
}

func (f *fake) note(event string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.events = append(f.events, event)
}

func (f *fake) history() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.events, "; ")
}

func (f *fake) ID() string                            { return "fake" }
func (f *fake) Options() Options                      { return f.options }
func (f *fake) Reserve() (Memory, error)              { return Memory{f.memory.Open("fake")}, nil }
func (f *fake) Check(context.Context) error           { return nil }
func (f *fake) Tools(context.Context) (*Tools, error) { return f.offer.Tools, f.unlisted }
func (f *fake) Offer(context.Context) (Offer, error)  { return f.offer, f.unlisted }
func (f *fake) Abandon(context.Context, string) error { return nil }
func (f *fake) Release()                              { f.note("released") }

func (f *fake) Join(_ context.Context, t *Tool, arguments tool.Arguments, _ string) (Call, error) {
	f.note(t.ID + " " + string(arguments[:min(len(arguments), 100)]))
	return f, nil
}

func (f *fake) Try(ctx context.Context) (Result, error) {
	if f.try == nil {
		return Result{Result: worker.Result{JSON: `{"content":[{"type":"text","text":"done"}]}`}}, nil
	}
	result, err := f.try(ctx)
	return Result{Result: result}, err
}

func (f *fake) Wait(ctx context.Context, _ *corev1.Operation) error {
	<-ctx.Done()
	return ctx.Err()
}

func (f *fake) Deliver(_ context.Context, write func() bool) {
	if write() {
		f.note("collected")
	} else {
		f.note("unwritten")
	}
}

func newServer(t testing.TB) *Server {
	s := New(t.Context(), Config{Drain: time.Second})
	t.Cleanup(s.Close)
	return s
}

func (f *fake) serve(s *Server, w http.ResponseWriter, body io.Reader, headers ...string) {
	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, Path, body)
	r.Header = http.Header{"Authorization": {"bearer t"}, "Content-Type": {"application/json; charset=utf-8"}}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.Handler(Access{Authenticate: func(context.Context, string) (Session, error) { return f, nil }}).ServeHTTP(w, r)
}

func (f *fake) post(t testing.TB, body string, headers ...string) *httptest.ResponseRecorder {
	s, w := New(context.Background(), Config{}), httptest.NewRecorder()
	f.serve(s, w, strings.NewReader(body), headers...)
	s.Close()
	if used := f.memory.Usage().Used; used != 0 {
		t.Errorf("%d bytes are still charged", used)
	}
	return w
}

func request(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `}}`
}

func callOf(name, arguments string) string {
	return request("tools/call", `"name":"`+name+`","arguments":`+arguments)
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); ok == strings.Contains(text, absent) {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}
