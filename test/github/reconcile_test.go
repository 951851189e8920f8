package github_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestCallThatArrivesManyTimesPostsOnce(t *testing.T) {
	s := start(t, options{connectors: 2})
	c := s.approve(t, on(1, "Hi."))
	var deliveries sync.WaitGroup
	for i := range 8 {
		at := s.attempt.At(s.Process(harness.GitHub, i%2))
		deliveries.Go(func() {
			if op, err := c.via(at).try(t.Context()); op.GetState() != succeeded && op.GetState() != dispatched {
				t.Errorf("got %v, %v", op, err)
			}
		})
	}
	deliveries.Wait()
	s.wantOneComment(t, c.send(t), 1, "Hi.")
	s.wantRequests(t, 1, githubsim.PostComment)
}

func TestRetryAfterALostResponseReturnsTheOneComment(t *testing.T) {
	s := start(t, options{})
	for range 250 {
		s.sim.AddComment(widgets, 1, githubsim.Visitor(), "+1")
	}
	for body, fault := range map[string]githubsim.Fault{
		"Dropped.": githubsim.LoseResponse(), "Stored, then 500.": {After: true, Status: 500}, "Garbled.": {After: true, Status: 201, Body: `{"id":`},
	} {
		c := s.lose(t, on(1, body), fault)
		s.wantOneComment(t, c.send(t), 1, body)
	}
	s.wantRequests(t, 3, githubsim.PostComment)
	s.wantRequests(t, 9, githubsim.ListComments)
}

func TestAmbiguousCommentBlocksItsTwinUntilItIsReconciled(t *testing.T) {
	s := start(t, options{})
	c := s.lose(t, on(1, "Hi."), githubsim.LoseResponse())
	op, err := s.StartAttempt(t, "alpha").TryCall(t.Context(), comment, `{"repository":"ACME/widgets","issue":1.0,"body":"Hi."}`, "twin")
	if err != nil {
		harness.WantReason(t, err, corev1.Reason_REASON_TWIN_UNRESOLVED)
	} else {
		harness.WantState(t, op, refused, corev1.Reason_REASON_TWIN_UNRESOLVED)
	}
	if out := s.Operator().MustCLI(t, "operation", "reconcile", c.GetId(), "--workspace", "alpha"); !strings.Contains(out, "found by its marker") {
		t.Errorf("the CLI printed:\n%s", out)
	}
	s.wantOneComment(t, s.Operation(t, c.GetId()), 1, "Hi.")
	s.wantRequests(t, 1, githubsim.PostComment)
}

func TestNothingIsPostedAgainBeforeTheSettleTime(t *testing.T) {
	s := start(t, options{policy: []string{"--comment-settle", "10m"}})
	c := s.lose(t, on(1, "Hi."), githubsim.LoseRequest())
	harness.WantState(t, c.send(t), ambiguous)
	response := must(s.reconcile(t.Context(), c))
	harness.WantState(t, response.GetOperation(), ambiguous)
	if !strings.Contains(response.GetMessage(), "Reconcile again from") {
		t.Errorf("the message is %q", response.GetMessage())
	}

	s.sim.AddComment(widgets, 1, githubsim.Bot(), s.lastPosted())
	s.wantOneComment(t, c.send(t), 1, "Hi.")
	s.wantRequests(t, 1, githubsim.PostComment)
}

func (s *stack) lastPosted() string {
	posts := s.sim.Requests(githubsim.PostComment)
	var sent arguments
	if err := json.Unmarshal([]byte(posts[len(posts)-1].Body), &sent); err != nil {
		panic(err)
	}
	return sent.Body
}

func TestAbsentCommentIsPostedAgainOnlyByTheWorkersRetry(t *testing.T) {
	s := start(t, quickSettle())
	reconciled := s.lose(t, on(1, "Hi."), githubsim.LoseRequest())
	s.sim.AddComment(widgets, 1, githubsim.Visitor(), s.lastPosted())
	s.sim.AddComment(widgets, 1, githubsim.User{ID: 7, Login: githubsim.BotLogin, Type: "Bot"}, s.lastPosted())
	retried := s.lose(t, on(2, "Hi."), githubsim.Refuse(502, "Bad Gateway"))
	revoked := s.lose(t, on(3, "Hi."), githubsim.LoseRequest())

	s.awaitAbsent(t, reconciled)
	s.wantRequests(t, 3, githubsim.PostComment)
	s.wantOneComment(t, reconciled.send(t), 1, "Hi.")

	harness.Eventually(t, "a retry to post", func() bool { return retried.send(t).GetState() != ambiguous })
	s.wantOneComment(t, retried.send(t), 2, "Hi.")

	s.Disable(t, "alpha", comment)
	harness.Eventually(t, "a retry to be stopped", func() bool { return revoked.send(t).GetState() != ambiguous })
	if op := s.Operation(t, revoked.GetId()); op.GetState() != refused && op.GetState() != failed {
		t.Errorf("after the tool was disabled: %v", op)
	}
	s.wantRequests(t, 5, githubsim.PostComment)
}

func TestFailedScanLeavesTheCommentUnresolved(t *testing.T) {
	s := start(t, quickSettle())
	for range 150 {
		s.sim.AddComment(widgets, 1, githubsim.Visitor(), "+1")
	}
	c := s.lose(t, on(1, "Hi."), githubsim.LoseResponse())
	// Once this later comment is judged absent, the first is past its settle time too.
	s.awaitAbsent(t, s.lose(t, on(2, "Hi."), githubsim.LoseRequest()))

	elsewhere := must(githubsim.Start(githubsim.Options{}))
	defer elsewhere.Close()
	for want, pages := range map[corev1.Reason][]githubsim.Fault{
		corev1.Reason_REASON_UPSTREAM_ERROR:    {{}, githubsim.Refuse(500, "Server Error")},
		corev1.Reason_REASON_RESPONSE_LOST:     {{}, githubsim.LoseResponse()},
		corev1.Reason_REASON_UPSTREAM_REDIRECT: {{Header: http.Header{"Link": {"<" + elsewhere.URL() + `/page2>; rel="next"`}}}},
	} {
		s.sim.Once(githubsim.ListComments, pages...)
		_, err := s.reconcile(t.Context(), c)
		harness.WantReason(t, err, want)
		s.sim.Once(githubsim.ListComments, pages...)
		harness.WantState(t, c.send(t), ambiguous)
	}
	if got := elsewhere.Requests(); len(got) > 0 {
		t.Errorf("another origin received %v", got)
	}

	// Deleting 51 comments after the first page is read moves the app's onto that page.
	var once sync.Once
	s.sim.Intercept(func(r githubsim.Request) githubsim.Fault {
		if strings.HasSuffix(r.URI, "page=2") {
			once.Do(func() {
				for _, early := range s.sim.Comments(widgets, 1)[:51] {
					s.sim.DeleteComment(widgets, 1, early.ID)
				}
			})
		}
		return githubsim.Fault{}
	})
	s.wantOneComment(t, c.send(t), 1, "Hi.")
	s.wantRequests(t, 2, githubsim.PostComment)
}

func TestBackgroundSettlesCommentsOfAnEndedAttemptAndNeverPosts(t *testing.T) {
	s := start(t, quickSettle())
	stored, absent := s.lose(t, on(1, "Hi."), githubsim.LoseResponse()), s.lose(t, on(2, "Hi."), githubsim.LoseRequest())
	harness.Ask(t, s.attempt.Worker.Attempts.EndAttempt, &policyv1.EndAttemptRequest{Workspace: "alpha", AttemptId: s.attempt.ID})
	s.attempt = s.StartAttempt(t, "alpha")
	live := s.lose(t, on(3, "Hi."), githubsim.LoseRequest())

	s.sim.Once(githubsim.ListComments, githubsim.Refuse(500, "Server Error"))
	s.Process(harness.GitHub, 0).Restart(t, "--reconcile-interval", "100ms")
	s.wantOneComment(t, s.AwaitState(t, stored.GetId(), succeeded), 1, "Hi.")
	harness.WantState(t, s.AwaitState(t, absent.GetId(), failed), failed, corev1.Reason_REASON_COMMENT_ABSENT)
	s.AwaitState(t, live.GetId(), approved)
	s.wantRequests(t, 3, githubsim.PostComment)
}

func TestReconcileIsForTheWorkspacesOwnAmbiguousComments(t *testing.T) {
	s := start(t, options{})
	c := s.lose(t, on(1, "Hi."), githubsim.LoseResponse())
	for _, try := range []struct {
		as            *harness.Client
		workspace, id string
		want          corev1.Reason
	}{
		{s.Worker("alpha"), "alpha", c.GetId(), corev1.Reason_REASON_ROLE_DENIED},
		{s.Reviewer("beta"), "alpha", c.GetId(), corev1.Reason_REASON_WORKSPACE_DENIED},
		{s.Reviewer("beta"), "beta", c.GetId(), corev1.Reason_REASON_NOT_FOUND},
		{s.Reviewer("beta"), "beta", "", corev1.Reason_REASON_INVALID_REQUEST},
	} {
		_, err := try.as.GitHub.Reconcile(t.Context(), &githubv1.ReconcileRequest{Workspace: try.workspace, OperationId: try.id})
		harness.WantReason(t, err, try.want)
	}
	harness.WantState(t, must(s.reconcile(t.Context(), s.approve(t, on(2, "Hi.")))).GetOperation(), approved)
	s.wantRequests(t, 0, githubsim.ListComments)
	s.wantRequests(t, 1, githubsim.PostComment)
}

func TestCommentCancelledInFlightIsAmbiguousAndThenFound(t *testing.T) {
	s := start(t, options{github: []string{"--call-timeout", "2m"}})
	c := s.approve(t, on(1, "Hi."))
	s.sim.Once(githubsim.PostComment, githubsim.Fault{After: true, Stall: true})
	var delivery sync.WaitGroup
	defer delivery.Wait()
	delivery.Go(func() { _, _ = c.try(t.Context()) })
	harness.Eventually(t, "the comment to be stored", func() bool { return len(s.sim.Comments(widgets, 1)) == 1 })
	s.attempt.Cancel(t)
	harness.WantState(t, s.AwaitState(t, c.GetId(), ambiguous), ambiguous, corev1.Reason_REASON_ATTEMPT_CANCELLED)
	s.wantOneComment(t, must(s.reconcile(t.Context(), c)).GetOperation(), 1, "Hi.")
}
