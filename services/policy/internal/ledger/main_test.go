package ledger_test

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/fault"
	migrations "github.com/lumen/lumen/migrations/policy"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// The tests share one database, each in workspaces of its own.
var (
	db        *pg.DB
	superuser *pgxpool.Pool
)

func TestMain(m *testing.M) {
	ctx, schema := context.Background(), database.Schema{Name: "policy", Migrations: migrations.Files}
	dir := must(os.MkdirTemp("", "lumen-ledger-"))
	defer os.RemoveAll(dir)
	server := must(postgres.Start(ctx, postgres.Config{URL: os.Getenv(postgres.URLVariable), Dir: dir, Disposable: true}))
	defer func() { must(0, server.Stop()) }()
	created := must(server.Database(ctx, postgres.NewSecret()))
	defer func() { must(0, created.Drop(ctx)) }()
	must(0, database.Migrate(ctx, created.URL(postgres.Owner), schema))

	config := must(pgxpool.ParseConfig(created.SuperuserURL()))
	config.ConnConfig.RuntimeParams["search_path"], config.MaxConns = schema.Name, 16
	superuser = must(pgxpool.NewWithConfig(ctx, config))
	defer superuser.Close()
	base := must(database.Open(ctx, database.Config{URL: created.URL(postgres.Policy), PoolSize: 4}, schema))
	defer base.Close()
	db = must(pg.Open(ctx, base.Config(), 1))
	defer db.Close()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	echo   = "notes/main/echo"
	lookUp = "notes/main/look_up" // marked read-only
	worker = "spiffe://example.com/worker"
)

var (
	adapter = ledger.Adapter{ID: "spiffe://example.com/adapter", Kinds: []tool.Kind{tool.MCP, tool.GitHub}}
	periods = ledger.Periods{Pending: time.Hour, Approval: time.Hour}
	lost    = fault.New(corev1.Reason_REASON_RESPONSE_LOST, "no answer came")
	notSent = fault.New(corev1.Reason_REASON_NOT_SENT, "nothing was sent")
)

// workspace has echo, lookUp and the comment tool enabled, and one running attempt.
type workspace struct {
	*ledger.Ledger
	t             testing.TB
	name, attempt string
	origin        ledger.Origin
}

func newWorkspace(t testing.TB) *workspace {
	w := &workspace{Ledger: ledger.New(db, audit.New(db, func(string, string) {}), periods), t: t, name: strings.ToLower(rand.Text())}
	w.sql("INSERT INTO definitions VALUES ('definition', '') ON CONFLICT DO NOTHING")
	w.sql("INSERT INTO manifests VALUES ($1, '[]')", w.name)
	for id, kind := range map[string]tool.Kind{echo: tool.MCP, lookUp: tool.MCP, tool.CreateIssueComment: tool.GitHub} {
		const pin = "tool_id, kind, host, installation_id, version_digest, definition_digest, policy_version, read_only"
		const values = "$2, $3, 'mcp.example.com', 'in_1', 'version', 'definition', 1, $4"
		w.sql("INSERT INTO tools (workspace, extension, enabled, "+pin+") VALUES ($1, 'notes', true, "+values+")", w.name, id, kind, id == lookUp)
		w.sql("INSERT INTO manifest_tools (manifest_digest, "+pin+") VALUES ($1, "+values+")", w.name, id, kind, id == lookUp)
	}
	return w.withAttempt(100)
}

// withAttempt returns the same workspace with another attempt.
func (w *workspace) withAttempt(budget int) *workspace {
	next := *w
	next.attempt = "at_" + rand.Text()
	next.origin = ledger.Origin{Adapter: adapter, Worker: worker, Workspace: w.name, Capability: ledger.HashCapability(next.attempt), ToolID: echo}
	w.sql(`INSERT INTO attempts (id, workspace, worker, state, planning, budget, deadline, on_behalf_of, task,
			manifest_digest, capability_hash, capability_expires_at, created_at)
		VALUES ($1, $2, $3, 'RUNNING', false, $4, now() + '1h', '', '', $2, $5, now() + '1h', now())`,
		next.attempt, w.name, worker, budget, next.origin.Capability[:])
	return &next
}

// calling returns the same attempt, calling another tool.
func (w *workspace) calling(toolID string) *workspace {
	next := *w
	next.origin.ToolID = toolID
	return &next
}

func (w *workspace) sql(statement string, args ...any) {
	w.t.Helper()
	if _, err := superuser.Exec(w.t.Context(), statement, args...); err != nil {
		w.t.Fatal(err)
	}
}

func (w *workspace) grantStanding(calls int, schema string) {
	w.sql(`INSERT INTO standing_approvals (id, workspace, tool_id, definition_digest, policy_version, max_calls,
			arguments_schema, granted_by, note, created_at, expires_at)
		VALUES ($1, $2, $3, 'definition', 1, $4, $5, 'reviewer', '', now(), now() + '1h')`,
		"sa_"+rand.Text(), w.name, w.origin.ToolID, calls, schema)
}

func (w *workspace) check(key string, arguments tool.Arguments) *ledger.Admission {
	return &ledger.Admission{Origin: w.origin, Key: key, Arguments: arguments, ArgumentsDigest: must(arguments.Digest(w.origin.ToolID)).String()}
}

func (w *workspace) begin(key string, arguments tool.Arguments) *ledger.Admission {
	a := w.check(key, arguments)
	a.DispatchID, a.Lease = w.name+"."+rand.Text(), time.Minute
	return a
}

// finish reports the outcome of a Begin that has been answered.
func finish(begin *ledger.Admission, to rule.State, why *fault.Error) *ledger.Outcome {
	out := abandon(begin)
	out.OperationID, out.Move = begin.Answer.Operation.ID, rule.Move{To: to, Why: why}
	return out
}

func abandon(begin *ledger.Admission) *ledger.Outcome {
	return &ledger.Outcome{Adapter: adapter, Workspace: begin.Workspace, DispatchID: begin.DispatchID, Move: rule.Move{To: rule.Failed, Why: notSent}}
}

func (w *workspace) commit(b ledger.Batch) {
	w.t.Helper()
	b.Patience = time.Minute
	if _, err := w.Commit(w.t.Context(), b); err != nil {
		w.t.Fatal(err)
	}
}

// admit commits admissions as one batch, and checks their answers.
func (w *workspace) admit(want string, admissions ...*ledger.Admission) {
	w.t.Helper()
	w.commit(ledger.Batch{Admissions: admissions})
	if got := strings.Join(pg.Column(admissions, func(a *ledger.Admission) string { return describe(a.Answer) }), " "); got != want {
		w.t.Fatalf("the answers are %q, want %q", got, want)
	}
}

func (w *workspace) report(outcomes ...*ledger.Outcome) {
	w.t.Helper()
	w.commit(ledger.Batch{Outcomes: outcomes})
}

// describe names an answer: "granted", its refusal's reason, or its operation's state.
func describe(a ledger.Answer) string {
	switch {
	case a.Delay != "":
		return string(a.Delay)
	case a.Refusal != nil:
		return fault.Name(a.Refusal.Reason)
	case a.Granted:
		return "granted"
	case a.Operation == nil:
		return "recorded"
	}
	return string(a.Operation.State)
}

// wantState returns the stored record of an answered admission, which must be in a state.
func (w *workspace) wantState(a *ledger.Admission, want rule.State) *ledger.Record {
	w.t.Helper()
	r := must(w.RecordToDecide(w.t.Context(), a.Answer.Operation.ID))
	if r.State != want {
		w.t.Fatalf("%s is %s (%s), want %s", r.Key, r.State, r.Message, want)
	}
	return r
}

func (w *workspace) review(a *ledger.Admission) ledger.Review {
	return ledger.Review{Actor: "reviewer", Workspace: w.name, OperationID: a.Answer.Operation.ID, Note: "looked"}
}

func (w *workspace) approve(a *ledger.Admission) {
	must(w.Approve(w.t.Context(), w.review(a), rule.Shown{ArgumentsDigest: a.ArgumentsDigest}))
}

// lose makes an ambiguous call, which a standing approval must cover.
func (w *workspace) lose(key string) *ledger.Admission {
	w.t.Helper()
	begin := w.begin(key, "{}")
	w.admit("granted", begin)
	w.report(finish(begin, rule.Ambiguous, lost))
	return begin
}

func (w *workspace) actions(a *ledger.Admission) string {
	return strings.Join(must(pg.All(w.t.Context(), superuser, pgx.RowTo[string],
		"SELECT substr(action, 11) FROM audit WHERE operation_id = $1 ORDER BY id", a.Answer.Operation.ID)), " ")
}
