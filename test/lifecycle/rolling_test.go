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

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

// load keeps calls in flight at all seven services, through plain clients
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

func startLoad(t *testing.T, s *site) *load {
	echo := harness.Echo()
	echo.Handler = func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		time.Sleep(30 * time.Millisecond) // so that a restart finds calls in flight
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
	}
	s.server.SetTool(echo)
	version := s.provide(t)

	l := &load{t: t}
	worker, reviewer, visitor := s.Worker("alpha"), s.Reviewer("alpha"), s.signIn(t)
	session := gatewaytest.Open(t, worker, "--budget", fmt.Sprint(callers*roundsPerCaller))
	for range callers {
		attempt := worker.StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Budget: 3 * roundsPerCaller})
		l.running.Go(func() {
			for i := 0; i < roundsPerCaller && !l.stop.Load(); i++ {
				l.call(attempt, echoTool, text(rand.Text()))
				l.call(attempt, issueTool, anIssue)
				l.call(attempt, itemTool, item(rand.Text()))
				l.must("calling through the gateway", callAtGateway(t.Context(), session, rand.Text()))
				l.must("reading the console", visitor.readExtensions(t.Context()))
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
	l.must("calling "+tool, succeeds(attempt.TryCall(l.t.Context(), tool, arguments, rand.Text())))
}

func succeeds(op *corev1.Operation, err error) error {
	if err == nil && op.GetState() != corev1.OperationState_OPERATION_STATE_SUCCEEDED {
		err = fmt.Errorf("%s, %s: %s", op.GetState(), op.GetReason(), op.GetMessage())
	}
	return err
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
func (l *load) finish(s *site) {
	l.stop.Store(true)
	l.running.Wait()
	distinct := map[string]bool{}
	for _, call := range s.server.Calls() {
		distinct[call.Arguments] = true
	}
	for _, request := range s.api.Requests() {
		distinct[request.URI] = true
	}
	made, arrived := 3*int(l.rounds.Load()), len(s.server.Calls())+len(s.api.Requests())
	if arrived != made || len(distinct) != made {
		l.t.Errorf("%d calls were made; %d arrived, %d of them distinct", made, arrived, len(distinct))
	}
	l.t.Logf("%d rounds", l.rounds.Load())
}

func TestRestartsAndRotationsUnderLoadFailNoCall(t *testing.T) {
	t.Parallel()
	// A gateway or a console is restarted behind a load balancer, so those two only see their peers come and go.
	restarted := []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.GitHub, harness.APIs}
	replicas := map[harness.Service]int{}
	for _, service := range restarted {
		replicas[service] = 2
	}
	s := startSite(t, harness.Options{Replicas: replicas})
	l := startLoad(t, s)
	l.goOn("the start")

	rotate(t, s.Stack, l)
	for _, p := range s.Processes(restarted...) {
		p.Restart(t)
		l.goOn("restarting " + p.Name)
	}
	l.finish(s)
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
	for _, service := range localstack.Services() {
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
