// Package github_test drives the connector's processes, with the real policy
// service and PostgreSQL, against the stand-in for GitHub.
package github_test

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/pki"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) {
	// Much of these tests' time is a wait for a lease to end, so more of them run
	// at once than a small machine has cores. The command line still overrides it.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	harness.Main(m)
}

const (
	widgets = harness.Repository
	read    = tool.ReadIssue
	comment = tool.CreateIssueComment

	awaiting   = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	approved   = corev1.OperationState_OPERATION_STATE_APPROVED
	dispatched = corev1.OperationState_OPERATION_STATE_DISPATCHED
	succeeded  = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	failed     = corev1.OperationState_OPERATION_STATE_FAILED
	ambiguous  = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
	refused    = corev1.OperationState_OPERATION_STATE_REFUSED
)

// stack has both tools enabled in alpha, an attempt there, and issues 1 to 10.
type stack struct {
	*harness.Stack
	sim     *githubsim.Server
	attempt *harness.Attempt
}

type options struct {
	sim            githubsim.Options
	policy, github []string
	connectors     int
}

// quickSettle shortens the lease and the settle time.
func quickSettle(github ...string) options {
	return options{policy: []string{"--comment-settle", "1s", "--sweep-interval", "200ms"}, github: append(github, "--call-timeout", "3s")}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, o options) *stack {
	t.Parallel()
	s := &stack{sim: must(githubsim.Start(o.sim))}
	t.Cleanup(s.sim.Close)
	for number := 1; number <= 10; number++ {
		s.sim.AddIssue(githubsim.Issue{Repository: widgets, Number: number})
	}
	s.Stack = harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.GitHub}, GitHubSim: s.sim,
		Replicas: map[harness.Service]int{harness.GitHub: o.connectors},
		Flags: map[harness.Service][]string{
			harness.Policy: append([]string{"--capability-ttl", "15m"}, o.policy...),
			harness.GitHub: append([]string{"--write-interval", "0", "--reconcile-interval", "0"}, o.github...),
		},
	})
	s.InstallAndEnable(t, "alpha", tool.GitHubExtension)
	s.attempt = s.StartAttempt(t, "alpha")
	return s
}

// arguments are those of either tool.
type arguments struct {
	Repository string `json:"repository"`
	Issue      int    `json:"issue"`
	Body       string `json:"body,omitzero"`
	Page       int    `json:"comments_page,omitzero"`
	PerPage    int    `json:"comments_per_page,omitzero"`
}

func (a arguments) String() string { return string(must(json.Marshal(a))) }

func on(issue int, body string) string {
	return arguments{Repository: widgets, Issue: issue, Body: body}.String()
}

// call is an approved comment, which a worker can deliver any number of times.
type call struct {
	*corev1.Operation
	attempt   *harness.Attempt
	arguments string
}

func (s *stack) approve(t *testing.T, arguments string) call {
	t.Helper()
	return call{s.attempt.Approved(t, comment, arguments), s.attempt, arguments}
}

func (c call) try(ctx context.Context) (*corev1.Operation, error) {
	return c.attempt.TryCall(ctx, comment, c.arguments, c.GetIdempotencyKey())
}

func (c call) send(t *testing.T) *corev1.Operation {
	t.Helper()
	return c.attempt.Call(t, comment, c.arguments, c.GetIdempotencyKey())
}

func (c call) via(attempt *harness.Attempt) call {
	c.attempt = attempt
	return c
}

// lose sends a comment into a fault that leaves it ambiguous.
func (s *stack) lose(t *testing.T, arguments string, fault githubsim.Fault) call {
	t.Helper()
	c := s.approve(t, arguments)
	s.sim.Once(githubsim.PostComment, fault)
	harness.WantState(t, c.send(t), ambiguous)
	return c
}

func (s *stack) reconcile(ctx context.Context, c call) (*githubv1.ReconcileResponse, error) {
	return s.Reviewer("alpha").GitHub.Reconcile(ctx, &githubv1.ReconcileRequest{Workspace: "alpha", OperationId: c.GetId()})
}

// awaitAbsent repeats Reconcile until it finds the comment absent, and so approved again.
func (s *stack) awaitAbsent(t *testing.T, c call) {
	t.Helper()
	harness.Eventually(t, "the comment to be judged absent", func() bool {
		response, _ := s.reconcile(t.Context(), c)
		return response.GetOperation().GetState() == approved
	})
}

func (s *stack) wantRequests(t *testing.T, want int, routes ...githubsim.Route) {
	t.Helper()
	if got := s.sim.Requests(routes...); len(got) != want {
		t.Fatalf("GitHub received %d requests of %v, want %d", len(got), routes, want)
	}
}

// wantOneComment checks that the app posted body once, and that op's result is that comment.
func (s *stack) wantOneComment(t *testing.T, op *corev1.Operation, issue int, body string) {
	t.Helper()
	harness.WantState(t, op, succeeded)
	own := slices.DeleteFunc(s.sim.Comments(widgets, issue), func(c githubsim.Comment) bool {
		return c.User != githubsim.Bot() || !strings.HasPrefix(c.Body, body+"\n\n<!-- lumen:operation ")
	})
	var result struct {
		ID  int64  `json:"comment_id"`
		URL string `json:"url"`
	}
	if err := json.Unmarshal([]byte(op.GetResult().GetJson()), &result); err != nil || len(own) != 1 || own[0].ID != result.ID || own[0].URL != result.URL {
		t.Fatalf("%.40q was posted %d times, and the result is %s", body, len(own), op.GetResult().GetJson())
	}
	if !op.GetResult().GetUntrusted() || op.GetResult().GetEvidenceEligible() {
		t.Errorf("the result is not marked untrusted: %v", op.GetResult())
	}
}

// replace rewrites one of the connector's files, and waits until its log says so.
func (s *stack) replace(t *testing.T, path string, data []byte, logged string) {
	t.Helper()
	count := func() int { return strings.Count(s.Process(harness.GitHub, 0).Log(), logged) }
	before := count()
	if err := pki.Replace(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the connector to log "+logged, func() bool { return count() > before })
}

func (s *stack) database(t *testing.T) *pgx.Conn {
	conn := must(pgx.Connect(t.Context(), s.Database.SuperuserURL()))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func column[T any](t *testing.T, conn *pgx.Conn, query string, args ...any) []T {
	return must(pgx.CollectRows(must(conn.Query(t.Context(), query, args...)), pgx.RowTo[T]))
}
