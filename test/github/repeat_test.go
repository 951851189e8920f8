package github_test

import (
	"testing"

	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestAKeyThatWasSentIsNotRefusedWhenTheAdaptersRulesChange(t *testing.T) {
	s := start(t, options{})
	posted := s.approve(t, `{"repository":"ACME/widgets","issue":1,"body":"One."}`)
	harness.WantState(t, posted.send(t), succeeded)
	lost, unsent := s.lose(t, on(1, "Two."), githubsim.LoseResponse()), s.approve(t, on(1, "Three."))
	s.replace(t, s.GitHubAllowlist, []byte("repositories: [{name: acme/other, workspaces: [alpha]}]"), reloaded)

	s.wantOneComment(t, posted.send(t), 1, "One.")
	harness.WantState(t, lost.send(t), ambiguous)
	_, err := unsent.try(t.Context())
	harness.WantReason(t, err, corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED)
	_, err = s.attempt.TryCall(t.Context(), comment, "{}", posted.GetIdempotencyKey())
	harness.WantReason(t, err, corev1.Reason_REASON_ARGUMENTS_MISMATCH)
	s.wantRequests(t, 2, githubsim.PostComment)
}
