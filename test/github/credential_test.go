package github_test

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/status"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const reloaded, keptLastGood = "file reloaded", "file refused"

func (s *stack) lastToken() string {
	all := s.sim.Requests(githubsim.GetIssue, githubsim.PostComment)
	return all[len(all)-1].Header.Get("Authorization")
}

func TestReplacingTheCredentialDiscardsItsTokens(t *testing.T) {
	s := start(t, options{})
	harness.WantState(t, s.approve(t, on(1, "One.")).send(t), succeeded)
	old := s.lastToken()

	// The old token is still good at GitHub, so only the connector can end its use.
	if err := s.sim.RotateKey(); err != nil {
		t.Fatal(err)
	}
	s.replace(t, s.GitHubCredentialFile, s.sim.AppCredential(), reloaded)
	harness.WantState(t, s.approve(t, on(1, "Two.")).send(t), succeeded)
	if s.lastToken() == old {
		t.Error("a token minted with the old key was used")
	}
}

func TestRevokedCredentialKeepsTheApprovalUntilItIsReplaced(t *testing.T) {
	s := start(t, options{})
	s.replace(t, s.GitHubCredentialFile, s.sim.TokenCredential("ghs_first_token"), reloaded)
	s.sim.RevokeTokens()
	c := s.approve(t, on(1, "Hi."))
	_, err := c.try(t.Context())
	harness.WantReason(t, err, corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED)
	harness.WantState(t, s.attempt.Call(t, read, on(1, ""), "read"), failed, corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED)

	s.replace(t, s.GitHubCredentialFile, s.sim.TokenCredential("ghs_second_token"), reloaded)
	s.wantOneComment(t, c.send(t), 1, "Hi.")
}

func TestConnectorWithoutItsFilesIsReadyAndSendsNothing(t *testing.T) {
	s := start(t, options{github: []string{"--reconcile-interval", "50ms"}})
	c, allowlist, connector := s.approve(t, on(1, "Hi.")), must(os.ReadFile(s.GitHubAllowlist)), s.Process(harness.GitHub, 0)
	for _, path := range []string{s.GitHubAllowlist, s.GitHubCredentialFile} {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	harness.Eventually(t, "both deletions to be seen", func() bool { return strings.Count(connector.Log(), reloaded) == 2 })
	for range 2 {
		_, err := c.try(t.Context())
		harness.WantReason(t, err, corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED)
		connector.Restart(t)
	}
	s.replace(t, s.GitHubAllowlist, allowlist, reloaded)
	_, err := c.try(t.Context())
	harness.WantReason(t, err, corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED)
	s.wantRequests(t, 0)

	s.replace(t, s.GitHubCredentialFile, s.sim.AppCredential(), reloaded)
	s.wantOneComment(t, c.send(t), 1, "Hi.")
}

func TestAllowlistEntryServesOnlyItsWorkspaces(t *testing.T) {
	s := start(t, options{})
	s.InstallAndEnable(t, "beta", tool.GitHubExtension)
	lost, c := s.lose(t, on(1, "One."), githubsim.LoseResponse()), s.approve(t, on(1, "Two."))
	s.replace(t, s.GitHubAllowlist, []byte("repositories: [{name: Acme/Widgets, workspaces: [beta]}]"), reloaded)
	sent := len(s.sim.Requests())
	_, err := c.try(t.Context())
	harness.WantReason(t, err, corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED)
	_, err = s.reconcile(t.Context(), lost)
	harness.WantReason(t, err, corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED)
	s.wantRequests(t, sent)
	harness.WantState(t, s.StartAttempt(t, "beta").Call(t, read, on(1, ""), "read"), succeeded)
}

// echoes are answers of a GitHub that repeats the request's credential wherever it can.
func echoes(authorization string) []githubsim.Fault {
	escaped := strings.ReplaceAll(authorization, "C", `\u0043`)
	object := fmt.Sprintf(`{"message":"%s %s","errors":["%[2]s"],"id":1,"number":1,"title":"%[1]s","body":"%[2]s","html_url":"%[1]s"}`, authorization, escaped)
	header := http.Header{"X-Github-Request-Id": {authorization}, "Location": {"/" + authorization}, "Link": {authorization}}
	faults := []githubsim.Fault{
		{Status: 200, Body: authorization},
		{Status: 200, Body: object, Header: http.Header{"Trailer": {"Content-Length"}, "Content-Encoding": {authorization}, "Transfer-Encoding": {authorization}}},
	}
	for _, code := range []int{200, 201, 301, 401, 403, 422, 500} {
		faults = append(faults, githubsim.Fault{Status: code, Body: object, Header: header})
	}
	return faults
}

func TestTokenIsInNoReplyLogMetricOrRow(t *testing.T) {
	const canary = "CANARY7f3a"
	debug := []string{"--log-level", "debug"}
	s := start(t, options{sim: githubsim.Options{TokenStem: canary}, policy: debug, github: debug})
	s.attempt = s.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Budget: 1000})
	var replies strings.Builder
	keep := func(reply fmt.Stringer, err error) { fmt.Fprintln(&replies, reply, status.Convert(err).Proto()) }
	exercise := func(name string, routes ...githubsim.Route) {
		for _, route := range routes {
			for i := range echoes("") {
				s.sim.Intercept(func(r githubsim.Request) githubsim.Fault {
					switch r.Route {
					case route:
						return echoes(r.Header.Get("Authorization"))[i]
					case githubsim.PostComment:
						return githubsim.LoseResponse()
					}
					return githubsim.Fault{}
				})
				key := fmt.Sprint(name, route, i)
				c := s.approve(t, on(1, key))
				keep(s.attempt.TryCall(t.Context(), read, arguments{Repository: widgets, Issue: 1, Page: 1}.String(), key))
				keep(c.try(t.Context()))
				keep(s.reconcile(t.Context(), c))
			}
		}
	}
	key := strings.Fields(string(s.sim.AppCredential()))[12]
	exercise("app", githubsim.MintToken, githubsim.GetIssue, githubsim.PostComment, githubsim.ListComments)
	s.replace(t, s.GitHubCredentialFile, []byte("token: [ghs_"+canary+"]"), keptLastGood)
	keep(corev1.NewIdentityServiceClient(s.Operator().Conn(harness.GitHub)).WhoAmI(t.Context(), &corev1.WhoAmIRequest{}))
	s.replace(t, s.GitHubCredentialFile, s.sim.TokenCredential("ghs_"+canary+".static"), reloaded)
	exercise("token", githubsim.GetViewer, githubsim.GetIssue, githubsim.PostComment)

	places, db := map[string]string{"the replies": replies.String()}, s.database(t)
	for _, p := range s.Processes() {
		places["the log of "+p.Name] = p.Log()
		_, places["the metrics of "+p.Name] = p.Admin(t, "/metrics")
	}
	for _, table := range column[string](t, db, `SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname IN ('catalog', 'policy')`) {
		places[table] = strings.Join(column[string](t, db, "SELECT t::text FROM "+table+" t"), "\n")
	}
	jwt := s.sim.Requests(githubsim.MintToken)[0].Header.Get("Authorization")
	for place, text := range places {
		for _, secret := range []string{canary, canary[1:], key, jwt[len("Bearer "):][:40]} {
			if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
	if !strings.Contains(s.lastToken(), canary) || !strings.Contains(places["the replies"], "[redacted]") || !strings.Contains(places["policy.operations"], "[redacted]") {
		t.Error("the canary was not used, or its echoes did not reach the places that were searched")
	}
}
