package console_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

var listings = []string{
	"/", "/?group=workspace", "/?group=tool", "/?group=user", "/calls", "/calls?state=ambiguous", "/audit", "/catalog",
	"/extensions", "/drift", "/standing", "/attempts",
}

// pages returns every page, given a call in alpha: the listings, then those of one thing.
func (w *world) pages(t testing.TB, op *corev1.Operation) []string {
	return slices.Concat(listings, []string{"/switches"}, w.pagesOfAlpha(t, op))
}

// pagesOfAlpha returns the pages of things that belong to alpha alone.
func (w *world) pagesOfAlpha(t testing.TB, op *corev1.Operation) []string {
	private := w.server.Plugin("private")
	private.Workspace = "alpha"
	version := w.Import(t, private).GetVersionDigest()
	return []string{
		"/calls/" + op.GetId(), "/calls/" + op.GetId() + "/allow", "/review?call=" + op.GetId(), "/attempts/" + op.GetAttemptId(),
		"/catalog/" + version, "/catalog/" + version + "/tool?id=private/main/echo", "/catalog/" + version + "/file?path=guide/SKILL.md",
		"/install?workspace=alpha&version=" + version, "/extensions/alpha/notes",
	}
}

// action is something that a form does in alpha.
type action struct {
	name string
	// button is part of a page that offers it.
	button string
	// roles are those that may do it.
	roles   string
	prepare func(t *testing.T) form
}

// form is what to post where, and a check of whether it has taken effect.
type form struct {
	path   string
	fields []string
	done   func() bool
}

func (w *world) provideGitHub(t *testing.T) {
	w.InstallAndEnable(t, "alpha", tool.GitHubExtension)
	w.GitHubSim.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 7})
}

func (w *world) actions(t *testing.T) []action {
	attempt := w.attempt(t, "alpha", "dana")
	onCall := func(t *testing.T, op *corev1.Operation, path, do string) form {
		return form{path + op.GetId(), []string{"call", shown(op), "do", do, "reason", "because"},
			func() bool { return w.Operation(t, op.GetId()).GetState() != op.GetState() }}
	}
	decide := func(path, do string) func(*testing.T) form {
		return func(t *testing.T) form { return onCall(t, ask(t, attempt, echo, `{"id":%q}`, rand.Text()), path, do) }
	}
	newVersion := func(t *testing.T) (name, version string) {
		name = "x" + strings.ToLower(rand.Text())
		return name, w.Import(t, w.server.Plugin(name)).GetVersionDigest()
	}
	changeTools := func(do string, install func(testing.TB, string, string) *policyv1.Installation) func(*testing.T) form {
		return func(t *testing.T) form {
			name, version := newVersion(t)
			in, before := install(t, "alpha", version), len(w.enabled(t, name))
			return form{"/extensions/alpha/" + name, []string{
				"installation_version", fmt.Sprint(in.GetInstallationVersion()), "version_digest", version,
				"diff_digest", in.GetDiffDigest(), "tool", name + "/main/echo", "tool", name + "/main/send", "side_effects", "on", "do", do,
			}, func() bool { return len(w.enabled(t, name)) == 2-before }}
		}
	}
	changes := func(query string, args ...any) func() bool {
		before := w.sql(t, query, args...)
		return func() bool { return w.sql(t, query, args...) != before }
	}
	flip := func(do string) func(*testing.T) form {
		return func(t *testing.T) form {
			host := strings.ToLower(rand.Text()) + ".example.com"
			if do == "resume" {
				harness.Ask(t, w.Operator().Switches.Suspend, &policyv1.SuspendRequest{
					Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: host, Note: "because",
				})
			}
			return form{"/switches", []string{"do", do, "kind", "host", "target", host, "reason", "because"},
				changes("SELECT count(*)::text FROM switches")}
		}
	}
	return []action{
		{"approve", `value="approve"`, "reviewer", decide("/calls/", "approve")},
		{"deny", `value="deny"`, "reviewer operator", decide("/calls/", "deny")},
		{"approve a set", "Approve ticked", "reviewer", decide("/review?call=", "approve")},
		{"deny a set", "Deny ticked", "reviewer operator", decide("/review?call=", "deny")},
		{"resolve", "It did not", "reviewer", func(t *testing.T) form {
			op, _ := lose(t, attempt)
			return onCall(t, op, "/calls/", "failed")
		}},
		{"reconcile", "Look for the comment", "reviewer operator", func(t *testing.T) form {
			return onCall(t, w.loseComment(t, attempt), "/calls/", "reconcile")
		}},
		{"allow calls like this", "Allow, and", "reviewer", func(t *testing.T) form {
			op := ask(t, attempt, echo, `{"id":%q}`, rand.Text())
			return form{"/calls/" + op.GetId() + "/allow", []string{"pin", "0", "calls", "5", "lasts", "1h"},
				changes("SELECT count(*)::text FROM standing_approvals")}
		}},
		{"revoke a standing approval", ">Revoke<", "reviewer operator", func(t *testing.T) form {
			name, version := newVersion(t)
			w.InstallAndEnable(t, "alpha", version)
			id := w.GrantStanding(t, "alpha", name+"/main/send", 1).GetId()
			return form{"/standing", []string{"workspace", "alpha", "id", id},
				changes("SELECT revoked::text FROM standing_approvals WHERE id = $1", id)}
		}},
		{"install", "exactly this", "reviewer", func(t *testing.T) form {
			_, version := newVersion(t)
			preview := harness.Ask(t, w.Auditor().Installations.PreviewInstall,
				&policyv1.PreviewInstallRequest{Workspace: "alpha", VersionDigest: version})
			return form{"/install?workspace=alpha&version=" + version,
				[]string{"installation_version", "0", "diff_digest", preview.GetDiff().GetDigest()},
				changes("SELECT count(*)::text FROM installations")}
		}},
		{"enable", "Enable ticked", "reviewer", changeTools("enable", w.Install)},
		{"disable", "Disable ticked", "reviewer operator", changeTools("disable", w.InstallAndEnable)},
		{"cancel an attempt", "Cancel the attempt", "reviewer operator", func(t *testing.T) form {
			id := w.attempt(t, "alpha", "dana").ID
			return form{"/attempts/" + id, []string{"workspace", "alpha"}, changes("SELECT state FROM attempts WHERE id = $1", id)}
		}},
		{"suspend", `value="suspend"`, "operator", flip("suspend")},
		{"resume", `value="resume"`, "operator", flip("resume")},
	}
}

func (w *world) loseComment(t testing.TB, a *harness.Attempt) *corev1.Operation {
	w.GitHubSim.Once(githubsim.PostComment, githubsim.LoseResponse())
	op := a.CallApproved(t, tool.CreateIssueComment,
		fmt.Sprintf(`{"repository":%q,"issue":7,"body":%q}`, harness.Repository, rand.Text()))
	harness.WantState(t, op, ambiguous)
	return op
}

// testRoles tries each page and each action as each role, and as a reviewer of another workspace.
func (w *world) testRoles(t *testing.T, signIn func(*harness.Client) user) {
	op, actions := ask(t, w.attempt(t, "alpha", "only-in-alpha"), echo, `{}`), w.actions(t)
	for _, role := range []string{"outsider", "auditor", "operator", "reviewer"} {
		u := signIn(map[string]*harness.Client{
			"outsider": w.Reviewer("beta"), "auditor": w.Auditor(), "operator": w.Operator(), "reviewer": w.Reviewer("alpha"),
		}[role])
		t.Run(role+" reads", func(t *testing.T) { w.testReading(t, u, op, role != "outsider") })
		for _, a := range actions {
			t.Run(role+" tries to "+a.name, func(t *testing.T) {
				f, may := a.prepare(t), strings.Contains(a.roles, role)
				if offered := strings.Contains(u.get(t, f.path).Body, a.button); offered != may {
					t.Errorf("the page offers it: %t, want %t", offered, may)
				}
				got := u.post(t, f.path, f.fields...)
				if may {
					got.want(t, http.StatusOK)
				} else if got.Status != http.StatusForbidden && got.Status != http.StatusNotFound {
					got.want(t, http.StatusForbidden)
				}
				if f.done() != may {
					t.Errorf("it took effect: %t, want %t", !may, may)
				}
			})
		}
	}
}

func (w *world) testReading(t *testing.T, u user, op *corev1.Operation, inAlpha bool) {
	if inAlpha {
		for _, path := range w.pages(t, op) {
			u.get(t, path).want(t, http.StatusOK)
		}
		wantText(t, u.get(t, "/?user=only-in-alpha").Body, op.GetId())
		return
	}
	for _, path := range append(listings, "/switches") {
		wantNoText(t, u.get(t, path).want(t, http.StatusOK).Body, "alpha", op.GetId(), "private")
	}
	for _, path := range listings {
		u.get(t, withAlpha(path)).want(t, http.StatusForbidden)
	}
	for _, path := range append(w.pagesOfAlpha(t, op), "/fates?call="+op.GetId()) {
		got := u.get(t, path)
		if wantNoText(t, got.Body, "only-in-alpha", "Answers with"); got.Status != http.StatusForbidden {
			got.want(t, http.StatusNotFound)
		}
	}
}

func withAlpha(path string) string {
	if strings.Contains(path, "?") {
		return path + "&workspace=alpha"
	}
	return path + "?workspace=alpha"
}
