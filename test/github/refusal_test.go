package github_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// fullBody is 32,000 bytes in 12,800 characters of one to four bytes each.
func fullBody() string { return strings.Repeat("aé語🙂", 3200) }

func TestBadCommentsAreRejectedAndNothingIsSent(t *testing.T) {
	s := start(t, options{})
	s.sim.AddIssue(githubsim.Issue{Repository: "acme/secrets", Number: 1})
	to := func(repository string) string {
		return arguments{Repository: repository, Issue: 1, Body: "Hi."}.String()
	}
	const invalid = corev1.Reason_REASON_INVALID_ARGUMENTS
	for name, c := range map[string]struct {
		arguments string
		want      corev1.Reason
	}{
		"32,001 bytes":     {on(1, fullBody()+"!"), corev1.Reason_REASON_LIMIT_EXCEEDED},
		"a marker":         {on(1, "See\n<!-- lumen:operation 0123456789abcdef -->"), invalid},
		"a respelt marker": {on(1, "<!--LUMEN:operation"), invalid},
		"a blank body":     {on(1, " \n"), invalid},
		"no body":          {on(1, ""), invalid},
		"issue 0":          {on(0, "Hi."), invalid},
		"issue -1":         {on(-1, "Hi."), invalid},
		"issue 1.5":        {`{"repository":"acme/widgets","issue":1.5,"body":"Hi."}`, invalid},
		"issue as text":    {`{"repository":"acme/widgets","issue":"1","body":"Hi."}`, invalid},
		"a token":          {`{"repository":"acme/widgets","issue":1,"body":"Hi.","token":"x"}`, invalid},
		"two repositories": {`{"repository":"acme/widgets","repository":"acme/secrets","issue":1,"body":"Hi."}`, invalid},
		"no owner":         {to("widgets"), invalid},
		"a path":           {to("acme/widgets/../secrets"), invalid},
		"dots":             {to("acme/.."), invalid},
		"a query":          {to("acme/widgets?"), invalid},
		"an unlisted name": {to("acme/secrets"), corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED},
		"a longer name":    {to("acme/widgets2"), corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := s.attempt.TryCall(t.Context(), comment, c.arguments, name)
			harness.WantReason(t, err, c.want)
		})
	}
	_, err := s.attempt.TryCall(t.Context(), read, arguments{Repository: "acme/secrets", Issue: 1}.String(), "read")
	harness.WantReason(t, err, corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED)
	s.wantRequests(t, 0)

	s.wantOneComment(t, s.attempt.CallApproved(t, comment, on(1, fullBody())), 1, fullBody())
}

func TestNothingIsSentWithoutLiveAuthority(t *testing.T) {
	s := start(t, options{})
	run := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			s.attempt = s.StartAttempt(t, "alpha")
			test(t)
			s.wantRequests(t, 0)
		})
	}
	// A refusal is an error or, where there is an operation to show for it, its record.
	wantStopped := func(t *testing.T, c call, want corev1.Reason) {
		t.Helper()
		if op, err := c.try(t.Context()); fault.ReasonOf(err) != want && op.GetReason() != want {
			t.Fatalf("got %v, %v; want %s", op, err, want)
		}
	}
	run("not yet approved", func(t *testing.T) {
		for range 2 {
			harness.WantState(t, s.attempt.Call(t, comment, on(1, "Hi."), "key"), awaiting)
		}
	})
	run("denied", func(t *testing.T) {
		s.Deny(t, s.attempt.Call(t, comment, on(1, "Hi."), "key"))
		harness.WantState(t, s.attempt.Call(t, comment, on(1, "Hi."), "key"), corev1.OperationState_OPERATION_STATE_DENIED, corev1.Reason_REASON_APPROVAL_DENIED)
	})
	run("approved for another body or issue", func(t *testing.T) {
		c := s.approve(t, on(1, "Hi."))
		for _, c.arguments = range []string{on(1, "Hi!"), on(2, "Hi.")} {
			wantStopped(t, c, corev1.Reason_REASON_ARGUMENTS_MISMATCH)
		}
	})
	run("cancelled first", func(t *testing.T) {
		c := s.approve(t, on(1, "Hi."))
		s.attempt.Cancel(t)
		wantStopped(t, c, corev1.Reason_REASON_ATTEMPT_CANCELLED)
		harness.WantState(t, s.Operation(t, c.GetId()), corev1.OperationState_OPERATION_STATE_CANCELLED)
	})
	run("expired capability", func(t *testing.T) {
		c := s.approve(t, on(1, "Hi."))
		must(s.database(t).Exec(t.Context(), `UPDATE policy.attempts SET capability_expires_at = now() WHERE id = $1`, s.attempt.ID))
		wantStopped(t, c, corev1.Reason_REASON_CAPABILITY_EXPIRED)
		_, err := s.attempt.TryCall(t.Context(), read, on(1, ""), "read")
		harness.WantReason(t, err, corev1.Reason_REASON_CAPABILITY_EXPIRED)
	})
	run("an earlier generation's capability", func(t *testing.T) {
		c := s.approve(t, on(1, "Hi."))
		s.attempt.Restart(t)
		wantStopped(t, c, corev1.Reason_REASON_CAPABILITY_INVALID)
	})
	run("a planning attempt", func(t *testing.T) {
		planning := s.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Planning: true})
		_, err := planning.TryCall(t.Context(), comment, on(1, "Hi."), "key")
		harness.WantReason(t, err, corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
	})
	run("just installed", func(t *testing.T) {
		s.Install(t, "beta", tool.GitHubExtension)
		for _, id := range []string{read, comment} {
			_, err := s.StartAttempt(t, "beta").TryCall(t.Context(), id, on(1, ""), "key")
			harness.WantReason(t, err, corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST)
		}
	})
	run("disabled after approval", func(t *testing.T) {
		c, before := s.approve(t, on(1, "Hi.")), s.Installation(t, "alpha", tool.GitHubExtension)
		s.Disable(t, "alpha", comment)
		wantStopped(t, c, corev1.Reason_REASON_TOOL_REVOKED)
		if after := s.Installation(t, "alpha", tool.GitHubExtension); after.GetVersionDigest() != before.GetVersionDigest() || after.GetDiffDigest() != before.GetDiffDigest() {
			t.Errorf("what was accepted is no longer on show: %v", after)
		}
	})
}

func TestReviewerSeesExactlyWhatIsPosted(t *testing.T) {
	s := start(t, options{})
	const body = " <b>Two</b>\r\n\"lines\"\u200b "
	c := s.approve(t, arguments{Repository: "ACME/Widgets", Issue: 3, Body: body}.String())
	if got, want := s.Operation(t, c.GetId()).GetArgumentsJson(), `{"body":" <b>Two</b>\r\n\"lines\"`+"\u200b"+` ","issue":3,"repository":"acme/widgets"}`; got != want {
		t.Errorf("the reviewer sees %s, want %s", got, want)
	}
	stored := column[string](t, s.database(t), `SELECT marker FROM policy.operations WHERE id = $1`, c.GetId())[0]
	if strings.Contains(s.Operation(t, c.GetId()).String(), stored) {
		t.Error("the marker can be read before the comment is posted")
	}
	s.wantOneComment(t, c.send(t), 3, body)
	if got, want := s.sim.Comments(widgets, 3)[0].Body, body+"\n\n<!-- lumen:operation "+stored+" -->"; got != want {
		t.Errorf("posted %q, want %q", got, want)
	}
}

func TestEachFaultOfTheTargetHasItsOwnReason(t *testing.T) {
	s := start(t, options{})
	for _, issue := range []githubsim.Issue{{Number: 1, Locked: true}, {Number: 2, PullRequest: true}, {Number: 3, Deleted: true}, {Number: 4, Transferred: true}} {
		issue.Repository = widgets
		s.sim.AddIssue(issue)
	}
	for issue, want := range map[int]corev1.Reason{
		1: corev1.Reason_REASON_ISSUE_LOCKED, 2: corev1.Reason_REASON_IS_PULL_REQUEST, 3: corev1.Reason_REASON_ISSUE_NOT_FOUND,
		4: corev1.Reason_REASON_TARGET_MOVED, 404: corev1.Reason_REASON_ISSUE_NOT_FOUND,
	} {
		harness.WantState(t, s.approve(t, on(issue, "Hi.")).send(t), refused, want)
		if op := s.attempt.Call(t, read, on(issue, ""), on(issue, "")); issue == 1 {
			harness.WantState(t, op, succeeded)
		} else {
			harness.WantState(t, op, failed, want)
		}
	}
	s.sim.Rename(widgets)
	harness.WantState(t, s.approve(t, on(5, "Hi.")).send(t), refused, corev1.Reason_REASON_TARGET_MOVED)
	s.wantRequests(t, 0, githubsim.PostComment)
	for _, r := range s.sim.Requests() {
		if strings.HasPrefix(r.URI, "/repositories/") {
			t.Errorf("followed a redirect to %s", r.URI)
		}
	}
}

func TestErrorInAnswerToTheCommentIsRecordedAndNotRetried(t *testing.T) {
	s := start(t, options{})
	c := s.approve(t, on(1, "Hi."))
	s.sim.Intercept(func(r githubsim.Request) githubsim.Fault {
		if r.Route == githubsim.PostComment {
			s.sim.AddIssue(githubsim.Issue{Repository: widgets, Number: 1, Locked: true})
		}
		return githubsim.Fault{}
	})
	for range 2 {
		harness.WantState(t, c.send(t), failed, corev1.Reason_REASON_ISSUE_LOCKED)
	}
	s.wantRequests(t, 1, githubsim.PostComment)
}

func TestThrottledConnectorSaysWhenToRetryAndKeepsQuiet(t *testing.T) {
	for name, throttle := range map[string]func(*githubsim.Server){
		"secondary": func(sim *githubsim.Server) { sim.LimitWrites(10 * time.Minute) },
		"primary": func(sim *githubsim.Server) {
			sim.Intercept(func(r githubsim.Request) githubsim.Fault {
				if r.Route == githubsim.PostComment {
					sim.LimitRequests(0, time.Now().Add(10*time.Minute))
				}
				return githubsim.Fault{}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, options{})
			harness.WantState(t, s.approve(t, on(1, "One.")).send(t), succeeded)
			throttle(s.sim)
			second := s.approve(t, on(1, "Two."))
			wantThrottled := func() {
				_, err := second.try(t.Context())
				harness.WantReason(t, err, corev1.Reason_REASON_RATE_LIMITED)
				if wait := must(time.ParseDuration(fault.From(err).Metadata[fault.RetryAfter])); wait < 8*time.Minute || wait > 11*time.Minute {
					t.Errorf("retry in %s, want 10m", wait)
				}
				harness.WantState(t, s.Operation(t, second.GetId()), approved)
			}
			wantThrottled()
			s.wantRequests(t, 2, githubsim.PostComment)
			sent := len(s.sim.Requests())
			wantThrottled()
			s.wantRequests(t, sent)

			// GitHub stored nothing, so the one approval still posts it. A new process has forgotten the pause.
			s.sim.Intercept(nil)
			s.sim.LimitWrites(0)
			s.sim.LimitRequests(0, time.Time{})
			s.Process(harness.GitHub, 0).Restart(t)
			harness.WantState(t, second.send(t), succeeded)
			if got := s.sim.Comments(widgets, 1); len(got) != 2 {
				t.Errorf("the issue has %v", got)
			}
		})
	}
}
