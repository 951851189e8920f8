package github_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestIssueIsReadWithoutApprovalAndMarkedUntrusted(t *testing.T) {
	s := start(t, options{sim: githubsim.Options{Enterprise: true}})
	s.sim.AddIssue(githubsim.Issue{Repository: widgets, Number: 7, Title: "Crash", Body: "On start.", Labels: []string{"bug"}})
	only := s.sim.AddComment(widgets, 7, githubsim.Visitor(), "Same here.")
	planning := s.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Planning: true, Budget: 1})

	op := planning.Call(t, read, on(7, ""), "one")
	harness.WantState(t, op, succeeded)
	if !op.GetResult().GetUntrusted() || op.GetResult().GetEvidenceEligible() {
		t.Errorf("the result is not marked untrusted: %v", op.GetResult())
	}
	url, _, _ := strings.Cut(only.URL, "#")
	want := `{"repository":"acme/widgets","issue":7,"url":"` + url + `","title":"Crash","body":"On start.","author":"visitor","state":"open","locked":false,"labels":["bug"],"created_at":"`
	if got := op.GetResult().GetJson(); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, `"comment_count":1}`) {
		t.Errorf("got %s", got)
	}

	if op, err := planning.TryCall(t.Context(), read, on(7, ""), "two"); fault.ReasonOf(err) != corev1.Reason_REASON_BUDGET_EXHAUSTED && op.GetReason() != corev1.Reason_REASON_BUDGET_EXHAUSTED {
		t.Errorf("past the budget: %v, %v", op, err)
	}
	s.wantRequests(t, 1, githubsim.GetIssue)
	s.wantRequests(t, tokenProbe, githubsim.ListComments)
}

// tokenProbe is the one request that shows GitHub to know a new token.
const tokenProbe = 1

func TestCommentsAreReadInBoundedPages(t *testing.T) {
	s := start(t, options{})
	var want []string
	for i := range 65 {
		want = append(want, s.sim.AddComment(widgets, 1, githubsim.Visitor(), fmt.Sprint("Comment ", i)).Body)
	}
	var got []string
	for page := 1; page != 0; {
		var result struct {
			Comments []struct {
				Body string `json:"body"`
			} `json:"comments"`
			Next int `json:"next_comments_page"`
		}
		op := s.attempt.Call(t, read, arguments{Repository: widgets, Issue: 1, Page: page}.String(), fmt.Sprint(page))
		if err := json.Unmarshal([]byte(op.GetResult().GetJson()), &result); err != nil {
			t.Fatal(op, err)
		}
		for _, c := range result.Comments {
			got = append(got, c.Body)
		}
		page = result.Next
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	s.wantRequests(t, tokenProbe+3, githubsim.ListComments)

	_, err := s.attempt.TryCall(t.Context(), read, arguments{Repository: widgets, Issue: 1, Page: 1, PerPage: 101}.String(), "wide")
	harness.WantReason(t, err, corev1.Reason_REASON_INVALID_ARGUMENTS)

	for range 20 {
		s.sim.AddComment(widgets, 2, githubsim.Visitor(), strings.Repeat("🙂", 65536))
	}
	harness.WantState(t, s.attempt.Call(t, read, arguments{Repository: widgets, Issue: 2, Page: 1}.String(), "large"), failed, corev1.Reason_REASON_UPSTREAM_TOO_LARGE)
	harness.WantState(t, s.attempt.Call(t, read, arguments{Repository: widgets, Issue: 2, Page: 1, PerPage: 2}.String(), "fewer"), succeeded)
}

func TestLostReadFailsAndIsNeverAmbiguous(t *testing.T) {
	s := start(t, options{})
	s.sim.Once(githubsim.GetIssue, githubsim.LoseResponse(), githubsim.Refuse(502, "Bad Gateway"))
	harness.WantState(t, s.attempt.Call(t, read, on(1, ""), "lost"), failed, corev1.Reason_REASON_RESPONSE_LOST)
	harness.WantState(t, s.attempt.Call(t, read, on(1, ""), "error"), failed, corev1.Reason_REASON_UPSTREAM_ERROR)
	s.wantRequests(t, 2, githubsim.GetIssue)
}
