package policy_test

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// holdLock takes alpha's lock, as a slow transaction of another replica would.
func (w *world) holdLock(t *testing.T) (release func()) {
	t.Helper()
	key := fnv.New32a()
	key.Write([]byte("alpha"))
	conn := connect(t, w.Database.SuperuserURL())
	if _, err := conn.Exec(t.Context(), "SELECT pg_advisory_lock(1280658737, $1)", int32(key.Sum32()>>1)); err != nil {
		t.Fatal(err)
	}
	return func() { _ = conn.Close(t.Context()) }
}

// count returns the result of a query for one number.
func (w *world) count(t *testing.T, query string) (n int) {
	t.Helper()
	conn := connect(t, w.Database.SuperuserURL())
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func inBackground(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}

func wantDone(t *testing.T, done <-chan error) {
	t.Helper()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

// planOfTools imports an extension with n tools, and returns the plan that installs it and enables them all.
func planOfTools(t testing.TB, s *harness.Stack, name string, n int) *policyv1.ApplyCommandsRequest {
	server := harness.PluginServer{Name: "main", URL: "https://" + name + ".example.com/mcp"}
	for i := range n {
		server.Tools = append(server.Tools, harness.MCPTool{Name: fmt.Sprint("t", i)})
	}
	version := s.Import(t, harness.Plugin{Name: name, Servers: []harness.PluginServer{server}}).GetVersionDigest()
	reviewer := s.Reviewer("alpha")
	preview := harness.Ask(t, reviewer.Installations.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: version})
	plan := &policyv1.ApplyCommandsRequest{
		Workspace: "alpha", Revision: harness.Ask(t, reviewer.Workspaces.GetWorkspace, &policyv1.GetWorkspaceRequest{Workspace: "alpha"}).GetRevision(),
		Commands: []*policyv1.Command{{Command: &policyv1.Command_Install{Install: harness.InstallRequest(preview)}}},
	}
	for i, summary := range preview.GetTools() {
		plan.Commands = append(plan.Commands, &policyv1.Command{Command: &policyv1.Command_EnableTool{EnableTool: &policyv1.EnableToolRequest{
			Workspace: "alpha", ToolId: summary.GetId(), InstallationVersion: int64(i + 1), VersionDigest: version,
			DiffDigest: preview.GetDiff().GetDigest(), Host: summary.GetHost(), ApproveExternalSideEffects: true,
		}}})
	}
	return plan
}

func TestSlowWorkIsDoneBeforeAWorkspacesLockIsTaken(t *testing.T) {
	const tools = 50
	w := bare(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	plan := planOfTools(t, w.Stack, "many", tools)
	apply := func() error { return failure(w.Reviewer("alpha").Workspaces.ApplyCommands(t.Context(), plan)) }
	awaitCount := func(query string, want int) {
		harness.Eventually(t, query, func() bool { return w.count(t, query) == want })
	}
	w.sql(t, `CREATE SEQUENCE policy.statements;
		CREATE FUNCTION policy.counted() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
			BEGIN PERFORM nextval('policy.statements'); RETURN NULL; END $$;
		CREATE TRIGGER counted AFTER INSERT ON policy.tools EXECUTE FUNCTION policy.counted()`)

	// A plan that was decided before a switch was set still heeds it.
	release, done := w.holdLock(t), inBackground(apply)
	awaitCount("SELECT count(*) FROM policy.definitions", tools)
	w.sql(t, "INSERT INTO policy.switches VALUES ('many.example.com', 'HOST', 'test', 'test', now())")
	release()
	harness.WantReason(t, <-done, corev1.Reason_REASON_SUSPENDED)

	w.sql(t, "DELETE FROM policy.switches")
	wantDone(t, inBackground(apply))
	if statements := w.count(t, "SELECT last_value FROM policy.statements"); statements != 1 {
		t.Errorf("%d tools were written in %d statements", tools, statements)
	}

	// An attempt that was frozen before a change gets the workspace as it is after it.
	var composed *policyv1.ComposeAttemptResponse
	release = w.holdLock(t)
	done = inBackground(func() (err error) {
		composed, err = w.Worker("alpha").Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"})
		return err
	})
	awaitCount("SELECT count(*) FROM policy.manifest_tools", tools)
	w.sql(t, "UPDATE policy.tools SET policy_version = policy_version + 2; UPDATE policy.workspaces SET revision = revision + 1")
	release()
	wantDone(t, done)
	a := &harness.Attempt{ID: composed.GetAttempt().GetId(), Workspace: "alpha", Worker: w.Worker("alpha")}
	if got := len(a.Restart(t).Manifest.GetTools()); got != tools {
		t.Errorf("the attempt has %d tools", got)
	}

	// A command that was decided before a change is decided again.
	enable, err := harness.EnableRequest(w.Install(t, "alpha", w.Import(t, w.plugin).GetVersionDigest()), echo)
	if err != nil {
		t.Fatal(err)
	}
	release = w.holdLock(t)
	done = inBackground(func() error { return failure(w.Reviewer("alpha").Installations.EnableTool(t.Context(), enable)) })
	awaitCount("SELECT count(*) FROM policy.definitions", tools+1)
	w.sql(t, "UPDATE policy.installations SET installation_version = 99; UPDATE policy.workspaces SET revision = revision + 1")
	release()
	harness.WantReason(t, <-done, corev1.Reason_REASON_STALE_INSTALLATION_VERSION)
}

// inflate makes a tool's stored definition larger, by a field that no release knows.
func (w *world) inflate(t *testing.T, id string, by int) {
	t.Helper()
	head := protowire.AppendVarint(protowire.AppendTag(nil, 1000, protowire.BytesType), uint64(by))
	w.sql(t, `UPDATE policy.definitions SET definition = definition || $2 || repeat('x', $3)::bytea
		WHERE digest = (SELECT definition_digest FROM policy.tools WHERE tool_id = $1)`, id, head, by)
}

func TestWhatWasEnabledCanBeStartedAndAFailedStartLeavesNothingRunning(t *testing.T) {
	w := provided(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	worker := w.Worker("alpha").Attempts
	compose := func() (string, error) {
		composed, err := worker.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"})
		return composed.GetAttempt().GetId(), err
	}
	start := func(id string) error {
		return failure(worker.StartAttempt(t.Context(), &policyv1.StartAttemptRequest{Workspace: "alpha", AttemptId: id}))
	}
	const running = "SELECT count(*) FROM policy.attempts WHERE state = 'RUNNING'"
	id, err := compose()
	if err != nil {
		t.Fatal(err)
	}

	// One large manifest on its way takes the workspace's share of memory.
	const large = 16 << 20
	w.inflate(t, echo, large)
	release := w.holdLock(t)
	first, second := inBackground(func() error { return start(id) }), inBackground(func() error { return start(id) })
	select {
	case err = <-first:
		first = second
	case err = <-second:
	}
	if harness.WantReason(t, err, corev1.Reason_REASON_BUSY); fault.From(err).Metadata[fault.RetryAfter] == "" || w.count(t, running) != 0 {
		t.Errorf("got %v, with %d running", err, w.count(t, running))
	}
	release()
	wantDone(t, first)

	// An earlier release let a workspace grow past what can be delivered.
	if id, err = compose(); err != nil {
		t.Fatal(err)
	}
	w.inflate(t, echo, tool.MaxManifestBytes-large)
	harness.WantReason(t, start(id), corev1.Reason_REASON_LIMIT_EXCEEDED)
	if harness.WantReason(t, failure(compose()), corev1.Reason_REASON_LIMIT_EXCEEDED); w.count(t, running) != 1 {
		t.Errorf("%d attempts are running", w.count(t, running))
	}
	w.Disable(t, "alpha", hold)
	err = w.enableOn(t, hold, tool.Terms{})
	if harness.WantReason(t, err, corev1.Reason_REASON_LIMIT_EXCEEDED); !strings.Contains(err.Error(), "over 63 MiB") {
		t.Errorf("the refusal names no cause: %v", err)
	}
	w.Disable(t, "alpha", echo)
	w.Enable(t, "alpha", hold)
	w.StartAttempt(t, "alpha")
}

func TestAWorkspaceHasAQuotaOfOpenAttempts(t *testing.T) {
	o := unswept("--max-open-attempts=2")
	o.Services = []harness.Service{harness.Catalog, harness.Policy}
	w := bare(t, o)
	compose := func() error {
		return failure(w.Worker("alpha").Attempts.ComposeAttempt(t.Context(), &policyv1.ComposeAttemptRequest{Workspace: "alpha"}))
	}
	err := failure(sessionsAs(w.Worker("alpha")).OpenSession(t.Context(), &policyv1.OpenSessionRequest{Workspace: "alpha"}))
	if harness.WantReason(t, err, corev1.Reason_REASON_INVALID_REQUEST); !strings.Contains(err.Error(), "--gateway-url") {
		t.Errorf("with no gateway, a session is refused with %v", err)
	}
	first, second := w.StartAttempt(t, "alpha"), w.StartAttempt(t, "alpha")
	harness.WantReason(t, compose(), corev1.Reason_REASON_LIMIT_EXCEEDED)
	w.StartAttempt(t, "beta")

	first.Cancel(t)
	w.sql(t, "UPDATE policy.attempts SET deadline = now() WHERE id = $1", second.ID)
	composed := 0
	for _, done := range []<-chan error{inBackground(compose), inBackground(compose), inBackground(compose), inBackground(compose)} {
		if <-done == nil {
			composed++
		}
	}
	if composed != 2 {
		t.Errorf("there was room for %d attempts, want 2", composed)
	}
}

// BenchmarkApply2000Tools also reports how long the plan's transaction, and so its lock, lasted.
func BenchmarkApply2000Tools(b *testing.B) {
	s := harness.Start(b, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	conn, err := pgx.Connect(b.Context(), s.Database.SuperuserURL())
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close(b.Context())
	_, err = conn.Exec(b.Context(), `CREATE TABLE policy.held (ms float8);
		CREATE FUNCTION policy.timed() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
			BEGIN INSERT INTO policy.held SELECT 1000 * extract(epoch FROM clock_timestamp() - now()); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER timed AFTER INSERT ON policy.applied_plans INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION policy.timed()`)
	for i := 0; err == nil && b.Loop(); i++ {
		b.StopTimer()
		plan := planOfTools(b, s, fmt.Sprint("many", i), 2000)
		b.StartTimer()
		harness.Ask(b, s.Reviewer("alpha").Workspaces.ApplyCommands, plan)
	}
	var held float64
	if err := cmp.Or(err, conn.QueryRow(b.Context(), "SELECT avg(ms) FROM policy.held").Scan(&held)); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(held, "locked-ms/op")
}
