// Package lifecycle_test starts, restarts, rotates and watches the real services.
package lifecycle_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func allServices() []harness.Service {
	return []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.GitHub}
}

// load keeps calls in flight at all four services, through plain gRPC clients
// with none of the worker SDK's own retries. Any failure fails the test.
type load struct {
	t       *testing.T
	rounds  atomic.Int64
	stop    atomic.Bool
	running sync.WaitGroup
}

const (
	callers         = 4
	roundsPerCaller = 2000
)

func startLoad(t *testing.T, s *harness.Stack, server *harness.MCPServer) *load {
	echo := harness.Echo()
	echo.Handler = func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		time.Sleep(30 * time.Millisecond) // so that a restart finds calls in flight
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
	}
	server.SetTool(echo)
	plugin := server.Plugin("notes")
	tool := plugin.ToolID("echo")
	version := s.Provide(t, "alpha", plugin).GetVersionDigest()
	s.GrantStanding(t, "alpha", tool, callers*roundsPerCaller)
	s.InstallAndEnable(t, "alpha", "github")
	s.GitHubSim.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 7, Title: "Seven"})

	l := &load{t: t}
	worker, reviewer := s.Worker("alpha"), s.Reviewer("alpha")
	for range callers {
		attempt := worker.StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Budget: 2 * roundsPerCaller})
		l.running.Go(func() {
			for i := 0; i < roundsPerCaller && !l.stop.Load(); i++ {
				l.call(attempt, tool, fmt.Sprintf(`{"text":%q}`, rand.Text()))
				l.call(attempt, "github.read_issue", `{"repository":"`+harness.Repository+`","issue":7}`)
				_, err := reviewer.Catalog.GetVersion(t.Context(), &catalogv1.GetVersionRequest{Workspace: "alpha", VersionDigest: version})
				l.must("reading the catalog", err)
				_, err = reviewer.Installations.PreviewInstall(t.Context(), &policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: version})
				l.must("a preview", err)
				// This one is not idempotent, so nothing may repeat it blindly.
				_, err = worker.Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"})
				l.must("composing an attempt", err)
				l.rounds.Add(1)
			}
		})
	}
	t.Cleanup(l.running.Wait)
	return l
}

func (l *load) call(attempt *harness.Attempt, tool, arguments string) {
	op, err := attempt.TryCall(l.t.Context(), tool, arguments, rand.Text())
	if err == nil && op.GetState() != corev1.OperationState_OPERATION_STATE_SUCCEEDED {
		err = fmt.Errorf("%s, %s: %s", op.GetState(), op.GetReason(), op.GetMessage())
	}
	l.must("calling "+tool, err)
}

func (l *load) must(what string, err error) {
	if err != nil {
		l.stop.Store(true)
		l.t.Errorf("%s: %v", what, err)
	}
}

// goOn waits for more rounds, so that each step happens under load.
func (l *load) goOn(after string) {
	l.t.Helper()
	want := l.rounds.Load() + 2*callers
	harness.Eventually(l.t, "calls after "+after, func() bool { return l.stop.Load() || l.rounds.Load() >= want })
	if l.t.Failed() {
		l.t.Fatalf("the load failed by the end of: %s", after)
	}
}

// finish wants each call to have arrived exactly once.
func (l *load) finish(server *harness.MCPServer) {
	l.stop.Store(true)
	l.running.Wait()
	distinct := map[string]bool{}
	for _, call := range server.Calls() {
		distinct[call.Arguments] = true
	}
	if made := int(l.rounds.Load()); len(server.Calls()) != made || len(distinct) != made {
		l.t.Errorf("%d calls were made; %d arrived, %d of them distinct", made, len(server.Calls()), len(distinct))
	}
	l.t.Logf("%d rounds", l.rounds.Load())
}

func TestRestartsAndRotationsUnderLoadFailNoCall(t *testing.T) {
	t.Parallel()
	server := harness.NewMCPServer(t, "mcp.example.com")
	s := harness.Start(t, harness.Options{
		Services:  allServices(),
		Replicas:  map[harness.Service]int{harness.Catalog: 2, harness.Policy: 2, harness.Egress: 2, harness.GitHub: 2},
		Upstreams: []*harness.Upstream{server.Upstream},
	})
	l := startLoad(t, s, server)
	l.goOn("the start")

	rotate(t, s, l)
	for _, p := range s.Processes() {
		p.Restart(t)
		l.goOn("restarting " + p.Name)
	}
	l.finish(server)
	unresolved := harness.Ask(t, s.Auditor().Audit.ListOperations, &policyv1.ListOperationsRequest{States: []corev1.OperationState{
		corev1.OperationState_OPERATION_STATE_DISPATCHED, corev1.OperationState_OPERATION_STATE_AMBIGUOUS, corev1.OperationState_OPERATION_STATE_FAILED,
	}})
	if ops := unresolved.GetOperations(); len(ops) > 0 {
		t.Errorf("the ledger has %v", ops)
	}
}

// rotate replaces the authority and every certificate, and then has those
// certificates expire under the connections that they opened.
func rotate(t *testing.T, s *harness.Stack, l *load) {
	ids := []string{s.Worker("alpha").ID, s.Reviewer("alpha").ID, s.Auditor().ID}
	for _, service := range allServices() {
		ids = append(ids, service.ID())
	}
	until := func(end time.Time) pki.Validity {
		return pki.Validity{NotBefore: time.Now().Add(-time.Minute), NotAfter: end}
	}
	authorityEnd := time.Now().AddDate(30, 0, 0)
	next, err := pki.NewCA(identity.DevTrustDomain, until(authorityEnd))
	check(t, err)
	reissue := func(life time.Duration) time.Time {
		end := time.Now().Add(life)
		for _, id := range ids {
			_, err := s.Identities.Reissue(next, id, until(end))
			check(t, err)
		}
		return end
	}
	check(t, pki.Replace(s.Identities.Bundle, slices.Concat(s.Identities.CA.CertPEM(), next.CertPEM()), 0o644))
	awaitMetric(t, s, "lumen_bundle_expiry_timestamp_seconds", authorityEnd)

	const shortLife = 8 * time.Second
	expiry := reissue(shortLife)
	// This makes every client connect again, with its short-lived certificate.
	check(t, pki.Replace(s.Identities.Bundle, next.CertPEM(), 0o644))
	time.Sleep(time.Until(expiry.Add(-shortLife * 2 / 3)))
	awaitMetric(t, s, "lumen_certificate_expiry_timestamp_seconds", reissue(time.Hour))
	l.goOn("a new authority")
	for _, p := range s.Processes(harness.Egress) {
		if !strings.Contains(p.Log(), "no longer trusted") {
			t.Errorf("%s kept its connections from the old authority", p.Name)
		}
	}
	time.Sleep(time.Until(expiry))
	l.goOn("the expiry of certificates")
}

func awaitMetric(t *testing.T, s *harness.Stack, name string, at time.Time) {
	t.Helper()
	line := fmt.Sprintf("%s %g\n", name, float64(at.Unix()))
	for _, p := range s.Processes() {
		harness.Eventually(t, p.Name+" to show "+line, func() bool {
			_, metrics := p.Admin(t, "/metrics")
			return strings.Contains(metrics, line)
		})
	}
}
