package ledger_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// oneLane is a replica in which every workspace shares a lane.
type oneLane struct {
	*ledger.Lanes
	t       testing.TB
	metrics *prometheus.Registry
}

func startLane(w *workspace) *oneLane {
	l := &oneLane{t: w.t, metrics: prometheus.NewRegistry()}
	l.Lanes = ledger.StartLanes(1, w.Ledger, slog.New(slog.DiscardHandler), l.metrics)
	w.t.Cleanup(l.Stop)
	return l
}

func (l *oneLane) submit(ctx context.Context, a *ledger.Admission) <-chan ledger.Reply {
	done := make(chan ledger.Reply, 1)
	l.Submit(&ledger.Step{Admission: a, Caller: ctx, Done: func(r ledger.Reply) { done <- r }})
	return done
}

func (l *oneLane) want(done <-chan ledger.Reply, want string) ledger.Reply {
	l.t.Helper()
	r := <-done
	if got := describe(r.Answer); got != want {
		l.t.Fatalf("the answer is %q (%v), want %q", got, r.Refusal, want)
	}
	return r
}

func (l *oneLane) ask(a *ledger.Admission, want string) {
	l.t.Helper()
	l.want(l.submit(l.t.Context(), a), want)
}

// delays counts the times that a step was put off for a cause.
func (l *oneLane) delays(cause ledger.Delay) (n float64) {
	for _, family := range must(l.metrics.Gather()) {
		for _, m := range family.GetMetric() {
			if len(m.GetLabel()) == 1 && m.GetLabel()[0].GetValue() == string(cause) {
				n += m.GetCounter().GetValue()
			}
		}
	}
	return n
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// hold runs a statement in a transaction that lasts until it is released.
func hold(t *testing.T, statement string, args ...any) (release func()) {
	tx := must(superuser.Begin(t.Context()))
	release = func() { _ = tx.Rollback(context.Background()) }
	t.Cleanup(release)
	must(tx.Exec(t.Context(), statement, args...))
	return release
}

// holdLocks takes workspaces' locks as a replica of the release before does.
func holdLocks(t *testing.T, workspaces ...string) (release func()) {
	return hold(t, "SELECT lock_workspaces($1)", pg.Column(workspaces, pg.LockKey))
}

func waitingForLocks(t *testing.T) (n int) {
	const query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	must(0, superuser.QueryRow(t.Context(), query).Scan(&n))
	return n
}

func textOf(bytes int) tool.Arguments {
	return tool.Arguments(`{"a":"` + strings.Repeat("x", bytes) + `"}`)
}

func TestAContendedWorkspacesStepsStepAside(t *testing.T) {
	w, bystander := newWorkspace(t), newWorkspace(t)
	w.grantStanding(10, "")
	lane := startLane(w)
	release := holdLocks(t, w.name)
	gone, leave := context.WithCancel(t.Context())
	held, dropped := lane.submit(t.Context(), w.begin("held", "{}")), lane.submit(gone, w.begin("dropped", "{}"))
	eventually(t, "the steps to step aside", func() bool { return lane.delays(ledger.Contended) >= 2 })

	lane.ask(bystander.check("key", "{}"), "AWAITING_APPROVAL")
	leave()
	lane.want(dropped, "CANCELLED")
	if len(held) > 0 {
		t.Fatal("a step was answered without its workspace's lock")
	}
	release()
	if r := lane.want(held, "granted"); r.Waited <= 0 {
		t.Errorf("it waited for %s", r.Waited)
	}
	lane.ask(w.begin("dropped", "{}"), "granted")
}

func TestASmallStepDoesNotWaitForALargeOne(t *testing.T) {
	w, bystander := newWorkspace(t), newWorkspace(t)
	lane := startLane(w)
	// The large step's commit stalls as it writes its attempt's counters.
	release := hold(t, "SELECT FROM attempts WHERE id = $1 FOR UPDATE", w.attempt)
	large := lane.submit(t.Context(), w.check("large", textOf(size.SmallStep)))
	eventually(t, "the large commit to stall", func() bool { return waitingForLocks(t) > 0 })
	lane.ask(bystander.check("small", "{}"), "AWAITING_APPROVAL")
	lane.ask(bystander.check("large", textOf(size.SmallStep)), "AWAITING_APPROVAL")
	release()
	lane.want(large, "AWAITING_APPROVAL")
}

func TestNoSchemaIsAppliedInABatch(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(1, `{"required":["b"]}`)
	w.grantStanding(1, `{"required":["a"]}`)
	w.grantStanding(1, `{"maxProperties":1}`)
	w.grantStanding(9, `not a schema`)
	w.admit("unchecked", w.begin("1", `{"a":1}`))

	lane := startLane(w)
	var answers []<-chan ledger.Reply
	for i, arguments := range []tool.Arguments{`{"a":1}`, textOf(size.SmallStep), `{"a":3}`} {
		answers = append(answers, lane.submit(t.Context(), w.begin(fmt.Sprint(i), arguments)))
	}
	counts := map[string]int{}
	for _, done := range answers {
		counts[describe((<-done).Answer)]++
	}
	if counts["granted"] != 2 || counts["AWAITING_APPROVAL"] != 1 {
		t.Errorf("two approvals covered %v", counts)
	}
	before := lane.delays(ledger.Unchecked)
	if lane.ask(w.begin("b", `{"b":1}`), "granted"); lane.delays(ledger.Unchecked) != before {
		t.Error("a small call under a known approval took two batches")
	}
}

func TestArgumentsAreChargedWhileTheyAreCheckedAndARepeatIsNotCheckedAgain(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(10, `{"required":["a"]}`)
	lane, memory := startLane(w), budget.New(1<<20)
	lane.ask(w.check("first", textOf(10_000)), "APPROVED")

	memory.Open(w.name).Record(1 << 20)
	full := budget.With(t.Context(), memory.Open(w.name))
	if r := lane.want(lane.submit(full, w.begin("other", textOf(10_001))), "BUSY"); r.Refusal.Metadata[fault.RetryAfter] == "" {
		t.Errorf("%v has no time to retry", r.Refusal)
	}
	lane.want(lane.submit(full, w.begin("first", textOf(10_000))), "granted")
}

func TestALargeResultIsReadOutsideTheBatchAndChargedFor(t *testing.T) {
	w := newWorkspace(t)
	w.grantStanding(10, "")
	result, begin, repeat := string(textOf(100_000)), w.begin("key", "{}"), w.check("key", "{}")
	w.admit("granted", begin)
	outcome := finish(begin, rule.Succeeded, nil)
	outcome.Result = result
	w.report(outcome)
	w.admit("SUCCEEDED", repeat)
	r := repeat.Answer.Operation
	if r.Result != "" || r.ResultBytes != int64(len(result)) {
		t.Fatalf("the batch read %d of %d bytes", len(r.Result), r.ResultBytes)
	}

	memory := budget.New(1 << 20)
	other, ctx := memory.Open(w.name), budget.With(t.Context(), memory.Open(w.name))
	other.Record(1 << 20)
	if err := w.LoadResult(ctx, r); fault.ReasonOf(err) != corev1.Reason_REASON_BUSY || r.Result != "" {
		t.Fatalf("without room it read %d bytes: %v", len(r.Result), err)
	}
	other.Close()
	if err := w.LoadResult(ctx, r); err != nil || r.Result != result {
		t.Fatalf("with room it read %d bytes: %v", len(r.Result), err)
	}
}

func TestAWorkspaceHasAQuotaOfWaitingCalls(t *testing.T) {
	w, bystander := newWorkspace(t), newWorkspace(t)
	w.MaxWaiting = 2
	read := w.calling(lookUp)
	read.grantStanding(10, "")
	first := w.check("1", "{}")
	w.admit("AWAITING_APPROVAL AWAITING_APPROVAL BUSY AWAITING_APPROVAL",
		first, w.withAttempt(5).check("2", "{}"), w.check("3", "{}"), bystander.check("1", "{}"))
	w.admit("BUSY AWAITING_APPROVAL granted", w.check("3", "{}"), w.check("1", "{}"), read.begin("4", "{}"))
	must(w.Deny(t.Context(), w.review(first)))
	w.admit("AWAITING_APPROVAL", w.check("3", "{}"))

	w.admit("APPROVED APPROVED", read.check("5", "{}"), read.check("6", "{}"))
	w.admit("BUSY granted granted", read.check("7", "{}"), read.begin("5", "{}"), read.begin("8", "{}"))
	w.admit("APPROVED", read.check("7", "{}"))
}
