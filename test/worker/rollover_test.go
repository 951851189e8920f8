package worker_test

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

// watching connects a client, and returns its tools/list_changed notifications.
func watching(t *testing.T, served *bridgetest.Bridge, revision string) (*mcp.ClientSession, <-chan struct{}) {
	changed := make(chan struct{}, 1024)
	return connect(t, overHTTP(served), revision, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
	}), changed
}

func (f *fixture) awaitAttempt(t *testing.T, id string, state policyv1.AttemptState) {
	t.Helper()
	harness.Eventually(t, "attempt "+id+" is "+state.String(), func() bool {
		return slices.ContainsFunc(f.attempts(t), func(a *policyv1.Attempt) bool { return a.GetId() == id && a.GetState() == state })
	})
}

func TestRolloverFollowsTheEnabledToolsAndKeepsAWaitingCall(t *testing.T) {
	f := setUp(t, nil)
	f.Disable(t, "alpha", slow)
	sandbox := t.TempDir()
	next, served := f.pending(t), bridgetest.Serve(t, f.Worker("alpha"), "--rollover", "--skills", sandbox, "--task", "edit", "--budget", "9")
	older, olderChanged := watching(t, served, withSessions)
	newer, newerChanged := watching(t, served, sessionless)
	ctx, giveUp := context.WithCancel(t.Context())
	ask(ctx, t, older, echo, hello)
	op := next()
	giveUp()

	f.Provide(t, "alpha", harness.Plugin{Name: "extra", Skills: map[string]string{"guide": "New.\n"}})
	f.Disable(t, "alpha", broken)
	f.Enable(t, "alpha", slow)
	for session, changed := range map[*mcp.ClientSession]<-chan struct{}{older: olderChanged, newer: newerChanged} {
		for receive(t, changed); !slices.Equal(names(t, session), []string{"notes__main__echo", "notes__main__slow"}); {
			receive(t, changed)
		}
	}
	wantText(t, skillFiles(t, sandbox)["extra/guide/SKILL.md"], "New.")
	if latest := f.attempts(t)[0]; latest.GetId() == served.AttemptID || latest.GetTask() != "edit" || latest.GetBudget() != 9 {
		t.Errorf("the latest attempt is %v", latest)
	}

	f.Approve(t, op)
	wantText(t, ask(t.Context(), t, newer, echo, hello)("succeeded"), "hello")
	f.awaitAttempt(t, served.AttemptID, policyv1.AttemptState_ATTEMPT_STATE_ENDED)
	f.wantSent(t, 1)
}

func TestRolloverOutlivesTheDeadline(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", echo, 1)
	served := bridgetest.Serve(t, f.Worker("alpha"), "--rollover", "--timeout", "5s")
	session, changed := watching(t, served, withSessions)
	receive(t, changed)
	ask(t.Context(), t, session, echo, hello)("succeeded")
	if op := f.operations(t)[0]; op.GetAttemptId() == served.AttemptID {
		t.Errorf("the call went to the first attempt: %v", op)
	}
}

func TestRolloverIsNoWayRoundACancellationOrASpentBudget(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", echo, 100)
	serve := func(args ...string) (*bridgetest.Bridge, *mcp.ClientSession, <-chan struct{}) {
		served := bridgetest.Serve(t, f.Worker("alpha"), args...)
		session, changed := watching(t, served, withSessions)
		return served, session, changed
	}
	cancelled, ofCancelled, _ := serve("--rollover")
	_, ofSpent, _ := serve("--rollover", "--budget", "1")
	_, ofFixed, _ := serve()
	witness, ofWitness, changed := serve("--rollover")
	f.cancel(t, cancelled.AttemptID)
	ask(t.Context(), t, ofSpent, echo, hello)("succeeded")
	ask(t.Context(), t, ofWitness, slow, "{}")
	f.pending(t)()

	// While the witness rolls over twice, each of the others has had its turn.
	f.Disable(t, "alpha", broken)
	receive(t, changed)
	f.Enable(t, "alpha", broken)
	for len(names(t, ofWitness)) != 3 {
		receive(t, changed)
	}
	wantText(t, ask(t.Context(), t, ofCancelled, echo, hello)("stopped"), "ATTEMPT_CANCELLED")
	wantText(t, ask(t.Context(), t, ofSpent, echo, hello)("refused"), "BUDGET_EXHAUSTED", "Do not try again")
	wantText(t, ask(t.Context(), t, ofFixed, broken, "{}")("refused"), "TOOL_REVOKED")
	all := f.attempts(t)
	if len(all) != 6 {
		t.Fatalf("want four attempts and the witness's two more, got %v", all)
	}

	// A reviewer who cancels the attempt of a waiting call stops its successor too.
	f.cancel(t, witness.AttemptID)
	f.awaitAttempt(t, all[0].GetId(), policyv1.AttemptState_ATTEMPT_STATE_CANCELLED)
	ask(t.Context(), t, ofWitness, echo, hello)("stopped")
	f.wantSent(t, 1)
}

// hangUpDuringSend makes a call to slow, and leaves once it has arrived.
func (f *fixture) hangUpDuringSend(t *testing.T, client rawClient) *corev1.Operation {
	t.Helper()
	ctx, hangUp := context.WithCancel(t.Context())
	gone := later(t, func() (rawReply, error) { return client.try(ctx, rawCall("1", "slow", "{}")) })
	receive(t, f.arrived)
	op := f.operations(t)[0]
	hangUp()
	_, _ = gone()
	return op
}

func TestACallThatIsUncollectedAtTheDeadlineIsNotSentAgain(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", slow, 100)
	served := bridgetest.Serve(t, f.Worker("alpha"), "--rollover", "--timeout", "6s", "--wait", "1s")
	client := newRaw(t, served)
	op := f.hangUpDuringSend(t, client)
	wantText(t, client.post(t, rawCall("2", "echo", hello)).body, `"lumen/outcome":"pending"`)
	harness.Eventually(t, "the bridge has rolled over", func() bool { return len(f.attempts(t)) > 1 })
	f.release()
	// By its second rollover, the bridge has seen the first attempt expire.
	harness.Eventually(t, "the bridge has rolled over again", func() bool { return len(f.attempts(t)) > 2 })

	wantText(t, client.collect(t, rawCall("3", "slow", "{}")), "at last", op.GetId())
	wantText(t, client.collect(t, rawCall("4", "echo", hello)), "Nothing was sent", "You may try again")
	f.wantSent(t, 1)
}

func TestAResumedBridgeJoinsTheCallsOfTheAttemptsThatItHadReplaced(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", slow, 100)
	served := bridgetest.Serve(t, f.Worker("alpha"), "--rollover")
	_, changed := watching(t, served, withSessions)
	op := f.hangUpDuringSend(t, newRaw(t, served))
	f.Disable(t, "alpha", broken)
	receive(t, changed)
	f.release()
	_, _ = served.Stop(syscall.SIGTERM)

	client := newRaw(t, bridgetest.Serve(t, f.Worker("alpha"), "--resume", f.attempts(t)[0].GetId()))
	wantText(t, client.post(t, rawCall("2", "slow", "{}")).body, "at last", op.GetId())
	f.wantSent(t, 1)
	client.post(t, rawCall("3", "slow", "{}"))
	f.wantSent(t, 2)
}

func TestTheAgentIsToldWhenARolloverHasEndedItsSessionWithAServer(t *testing.T) {
	f := setUp(t, nil)
	f.GrantStanding(t, "alpha", echo, 100)
	served := bridgetest.Serve(t, f.Worker("alpha"), "--rollover")
	_, changed := watching(t, served, withSessions)
	client := newRaw(t, served)
	told := func() bool {
		return strings.Contains(client.post(t, rawCall("1", "echo", hello)).body, "began a new session")
	}
	before := told()
	f.Provide(t, "alpha", harness.Plugin{Name: "extra", Skills: map[string]string{"guide": "New.\n"}})
	receive(t, changed)
	if after, later := told(), told(); before || !after || later {
		t.Errorf("told before the rollover: %v, after it: %v, and later: %v", before, after, later)
	}
	f.wantSent(t, 3)
}
