package connector

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/services/github/internal/auth"
	"github.com/lumen/lumen/services/github/internal/marker"
	"github.com/lumen/lumen/services/github/internal/rest"
)

func TestTokensAreNarrowedAndReused(t *testing.T) {
	f := start(t, githubsim.Options{})
	for range 2 {
		f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
		must(f.find())
	}
	var asked []string
	for _, r := range f.sim.Requests(githubsim.MintToken) {
		asked = append(asked, r.Body)
	}
	want := `{"repositories":["widgets"],"permissions":{"issues":"write"}} {"repositories":["widgets"],"permissions":{"issues":"read"}}`
	if got := strings.Join(asked, " "); got != want {
		t.Errorf("asked for %s", got)
	}
}

func (f *fixture) find() (*rest.Comment, error) {
	return f.adapter.github.find(f.t.Context(), "alpha", must(parseArguments(hello)).issue, must(marker.New(secret)))
}

// The stand-in still honours the first token, so only its stated expiry can prompt a second.
func TestTokenIsReplacedBeforeItExpires(t *testing.T) {
	f := start(t, githubsim.Options{})
	now := time.Now().UTC()
	f.sim.TokenCredential("ghs_short_lived")
	f.sim.Once(githubsim.MintToken, githubsim.Fault{
		Status: 201, Header: http.Header{"Date": {now.Format(http.TimeFormat)}},
		Body: `{"token":"ghs_short_lived","expires_at":"` + now.Add(time.Second).Format(time.RFC3339) + `"}`,
	})
	must(f.find())
	time.Sleep(900 * time.Millisecond)
	must(f.find())
	f.wantRequests(githubsim.MintToken, 2)
}

func TestRevokedTokenIsMintedAgain(t *testing.T) {
	f := start(t, githubsim.Options{})
	f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
	f.sim.RevokeTokens()
	f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
	f.wantRequests(githubsim.MintToken, 2)
	f.wantRequests(githubsim.PostComment, 2)
}

func TestBothCredentialsFindTheirOwnCommentOnBothKindsOfServer(t *testing.T) {
	for name, c := range map[string]struct{ enterprise, token bool }{
		"app": {}, "token": {token: true}, "enterprise app": {enterprise: true}, "enterprise token": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, githubsim.Options{Enterprise: c.enterprise})
			if c.token {
				f.session = must(auth.Parse(f.sim.TokenCredential("ghs_0123456789")))
			}
			for range 100 {
				f.sim.AddComment(widgets, 7, githubsim.Visitor(), must(marker.New(secret)).Append("Hello."))
			}
			f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
			if found, want := must(f.find()), f.sim.Comments(widgets, 7)[100]; found == nil || found.ID != want.ID {
				t.Errorf("found %v, want %v", found, want)
			}
			f.wantRequests(githubsim.Unknown, 0)
		})
	}
}

func TestScanFailsRatherThanGuess(t *testing.T) {
	for name, c := range map[string]struct {
		route  githubsim.Route
		answer githubsim.Fault
		want   string
	}{
		"unknown identity":   {githubsim.GetViewer, githubsim.Fault{Status: 200, Body: `{"data":null,"errors":[{}]}`}, "GITHUB_FORBIDDEN"},
		"null page":          {githubsim.ListComments, githubsim.Fault{Status: 200, Body: "null"}, "UPSTREAM_MALFORMED"},
		"page of no comment": {githubsim.ListComments, githubsim.Fault{Status: 200, Body: "[{}]"}, "UPSTREAM_MALFORMED"},
		"not a list":         {githubsim.ListComments, githubsim.Fault{Status: 200, Body: `{"id":1}`}, "UPSTREAM_MALFORMED"},
		"lost page":          {githubsim.ListComments, githubsim.LoseRequest(), "RESPONSE_LOST"},
		"deleted issue":      {githubsim.ListComments, githubsim.Refuse(410, "This issue was deleted"), "ISSUE_NOT_FOUND"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, githubsim.Options{})
			f.session = must(auth.Parse(f.sim.TokenCredential("ghs_0123456789")))
			f.sim.Once(c.route, c.answer)
			_, err := f.find()
			wantReason(t, err, c.want)
		})
	}
}

func TestTokensThatKeepExpiringAreNotMintedWithoutEnd(t *testing.T) {
	f := start(t, githubsim.Options{TokenLife: -time.Second})
	_, err := f.connect()
	wantReason(t, err, "GITHUB_CREDENTIAL_REJECTED")
	f.wantRequests(githubsim.MintToken, 2)
}
