package connector

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/services/github/internal/auth"
)

func (f *fixture) connectRead() (dispatch.Request, error) {
	call := callOf(`{"repository":"acme/widgets","issue":7}`)
	call.ToolID = tool.ReadIssue
	request := must(f.adapter.Prepare(call))
	f.t.Cleanup(request.Close)
	return request, request.Connect(f.t.Context())
}

func TestANewTokenIsWaitedForBeforeBegin(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			f := start(t, githubsim.Options{TokenLag: 700 * time.Millisecond, TokenLagStatus: status})
			f.wantOutcome(must(f.connectRead()).Send(t.Context(), grant()), "SUCCEEDED")
			f.wantRequests(githubsim.GetIssue, 1)
			f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
			f.wantRequests(githubsim.PostComment, 1)
			f.wantRequests(githubsim.MintToken, 2) // one to read and one to write

			probes := len(f.sim.Requests(githubsim.ListComments))
			f.wantOutcome(must(f.connectRead()).Send(t.Context(), grant()), "SUCCEEDED")
			f.wantRequests(githubsim.ListComments, probes)
		})
	}
}

func TestATokenThatNeverWorksLeavesAReadUnbegun(t *testing.T) {
	f := start(t, githubsim.Options{TokenLag: time.Hour})
	_, err := f.connectRead()
	wantReason(t, err, "GITHUB_CREDENTIAL_REJECTED")
	f.wantRequests(githubsim.GetIssue, 0)
	f.wantRequests(githubsim.MintToken, 1)
}

func TestAVersionThatGitHubDoesNotServeIsNotAMissingIssue(t *testing.T) {
	for name, c := range map[string]struct {
		version string
		token   bool
	}{"retired": {"2022-11-28", false}, "retired, with a token": {"2022-11-28", true}, "unknown": {"1999-01-01", false}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, githubsim.Options{RetiredVersion: "2022-11-28"})
			if c.token {
				f.session = must(auth.Parse(f.sim.TokenCredential("ghs_0123456789")))
			}
			f.adapter.github.Client.APIVersion = c.version
			_, err := f.connect()
			if wantReason(t, err, "UPSTREAM_ERROR"); err == nil || !strings.Contains(err.Error(), "--api-version") {
				t.Errorf("got %v", err)
			}
			f.adapter.github.Client.APIVersion = "2026-03-10"
			f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
		})
	}
}

func TestAScanReadsPastADeprecationNotice(t *testing.T) {
	f := start(t, githubsim.Options{Deprecated: true})
	for range 100 {
		f.sim.AddComment(widgets, 7, githubsim.Visitor(), "Hello.")
	}
	f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
	if must(f.find()) == nil {
		t.Error("the comment on the second page was not found")
	}
}
