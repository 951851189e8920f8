package mcptool

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/dev/upstreamtest"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/egress/internal/drift"
	"github.com/lumen/lumen/services/egress/internal/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is an adapter, a server with the tools a and b, and a stand-in for policy.
type rig struct {
	*Adapter
	policyv1.DispatchServiceClient
	policyDown atomic.Bool
	// inCall, if set, runs while the server holds a call.
	inCall func()

	mu   sync.Mutex
	seen []string
}

func newRig(t testing.TB) *rig {
	r := &rig{}
	network, _ := upstreamtest.Serve(t, r)
	client := mcp.NewClient(mcp.DefaultLimits(), "test")
	r.Adapter = New(DefaultSettings(), network, client, drift.NewReporter(r))
	t.Cleanup(func() { r.Close(); client.Wait() })
	return r
}

func (r *rig) ReportDrift(context.Context, *policyv1.ReportDriftRequest, ...grpc.CallOption) (*policyv1.ReportDriftResponse, error) {
	if r.policyDown.Load() {
		return nil, fault.New(corev1.Reason_REASON_UNAVAILABLE, "down")
	}
	return &policyv1.ReportDriftResponse{}, nil
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	m := struct {
		ID     int
		Method string
	}{Method: req.Method}
	_ = json.NewDecoder(req.Body).Decode(&m)
	r.mu.Lock()
	r.seen = append(r.seen, m.Method)
	r.mu.Unlock()
	if m.Method == "tools/call" && r.inCall != nil {
		r.inCall()
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Mcp-Session-Id", "s")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":%s}`, m.ID, map[string]string{
		"initialize": `{"protocolVersion":"2025-11-25"}`,
		"tools/list": `{"tools":[{"name":"a","inputSchema":{}},{"name":"b","inputSchema":{}},{"name":"c","description":"new","inputSchema":{}}]}`,
		"tools/call": `{"content":[]}`,
	}[m.Method])
}

// since returns what the server has seen since it was last asked.
func (r *rig) since() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.seen = nil }()
	return strings.Join(r.seen, " ")
}

func (r *rig) call(ctx context.Context, name string) (warm bool, err error) {
	return r.callAs(ctx, "alpha", "1", name)
}

func (r *rig) callAs(ctx context.Context, workspace, attempt, name string) (warm bool, err error) {
	request, err := r.Prepare(&dispatch.Call{
		Workspace: workspace, AttemptID: attempt, ToolID: "x/main/" + name, DefinitionDigest: name, Arguments: "{}",
		Definition: &tool.Definition{Endpoint: "https://" + upstreamtest.Host, Name: name, InputSchema: jsontext.Value("{}")},
	})
	if err != nil {
		return false, err
	}
	defer request.Close()
	if warm = request.Warm(); !warm {
		if err := request.Connect(ctx); err != nil {
			return false, err
		}
	}
	if f := request.Send(ctx, dispatch.Grant{}).Record(); f.GetState() != corev1.OperationState_OPERATION_STATE_SUCCEEDED {
		return warm, fault.New(f.GetReason(), "%s", f.GetMessage())
	}
	return warm, nil
}

func (r *rig) want(t testing.TB, name string, warm bool, seen string) {
	t.Helper()
	gotWarm, err := r.call(t.Context(), name)
	if got := r.since(); err != nil || gotWarm != warm || got != seen {
		t.Fatalf("tool %s: warm %v, the server saw %q, %v; want warm %v and %q", name, gotWarm, got, err, warm, seen)
	}
}

// only returns the rig's one entry.
func (r *rig) only() *entry {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	for _, s := range r.table.entries {
		return s
	}
	return nil
}

// age makes the session's listing and its last answer older.
func (r *rig) age(listing, answer time.Duration) {
	s := r.only().hold()
	defer s.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed, s.answered = s.listed.Add(-listing), s.answered.Add(-answer)
}

const cold = "initialize notifications/initialized tools/list tools/call"

func TestAWarmCallIsOneRequestAndOneListingServesEveryTool(t *testing.T) {
	r := newRig(t)
	r.want(t, "a", false, cold)
	r.want(t, "a", true, "tools/call")
	r.want(t, "b", false, "tools/call")
	r.want(t, "b", true, "tools/call")
	r.want(t, "c", false, "tools/list tools/call") // to say what changed
	r.want(t, "c", true, "tools/call")
}

func TestAQuietSessionIsTriedBeforeACall(t *testing.T) {
	r := newRig(t)
	r.want(t, "a", false, cold)
	r.age(0, upstream.Proven)
	r.want(t, "a", false, "tools/list tools/call")
}

func TestAStaleListingIsRefreshedByOneOfManyCallers(t *testing.T) {
	r := newRig(t)
	r.want(t, "a", false, cold)
	r.age(r.settings.DriftTTL, 0)
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			if _, err := r.call(t.Context(), "ab"[i%2:][:1]); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got, want := r.since(), "tools/list"+strings.Repeat(" tools/call", 32); got != want {
		t.Errorf("the server saw %q", got)
	}
}

func TestACallWaitsUntilItsToolsDriftIsOnRecord(t *testing.T) {
	r := newRig(t)
	r.policyDown.Store(true)
	if _, err := r.call(t.Context(), "c"); fault.ReasonOf(err) != corev1.Reason_REASON_UNAVAILABLE || strings.Contains(r.since(), "tools/call") {
		t.Fatalf("got %v, or the call was sent", err)
	}
	r.policyDown.Store(false)
	r.want(t, "c", false, "tools/list tools/call")
}

func TestARetiredSessionOutlivesItsCalls(t *testing.T) {
	r := newRig(t)
	r.inCall = func() {
		entry := r.only()
		s := entry.hold()
		entry.retire(s)
		s.release()
		r.client.Wait()
		if slices.Contains(strings.Fields(r.since()), http.MethodDelete) {
			t.Error("the session was ended under a call")
		}
	}
	_, err := r.call(t.Context(), "a")
	r.client.Wait()
	if got := r.since(); err != nil || got != http.MethodDelete || r.Sessions() != 0 {
		t.Errorf("got %v; the server then saw %q, and %d sessions remain", err, got, r.Sessions())
	}
}

func TestAFullTableEndsTheSessionsOfTheWorkspaceThatHoldsTheMost(t *testing.T) {
	for name, limit := range map[string]func(s *Settings, one int){
		"by weight": func(s *Settings, one int) { s.SessionBytes = 4 * one },
		"by count":  func(s *Settings, _ int) { s.Sessions = 4 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.want(t, "a", false, cold)
			r.table.mu.Lock()
			limit(&r.table.settings, r.table.weight)
			r.table.mu.Unlock()
			for attempt := range 10 {
				if _, err := r.callAs(t.Context(), "greedy", fmt.Sprint(attempt), "a"); err != nil {
					t.Fatal(err)
				}
			}
			if r.table.find(key{"alpha", "1", "x/main/", "https://" + upstreamtest.Host}) == nil || r.Sessions() != 4 {
				t.Errorf("%d sessions are kept; want 4, with the oldest among them", r.Sessions())
			}
		})
	}
}

// BenchmarkWarmCall includes the loopback server's share of time and memory.
func BenchmarkWarmCall(b *testing.B) {
	r := newRig(b)
	r.want(b, "a", false, cold)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.call(b.Context(), "a"); err != nil {
			b.Fatal(err)
		}
	}
}
