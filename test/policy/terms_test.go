package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// enableOn enables a tool of alpha on some terms.
func (w *world) enableOn(t *testing.T, id string, terms tool.Terms) error {
	t.Helper()
	req, err := harness.EnableRequest(w.Installation(t, "alpha", tool.Extension(id)), id)
	if err != nil {
		t.Fatal(err)
	}
	req.ReadOnly, req.Timeout, req.Connection = terms.ReadOnly, terms.TimeoutProto(), terms.Connection
	return failure(w.Reviewer("alpha").Installations.EnableTool(t.Context(), req))
}

func (w *world) mustEnableOn(t *testing.T, id string, terms tool.Terms) {
	t.Helper()
	if err := w.enableOn(t, id, terms); err != nil {
		t.Fatal(err)
	}
}

// wantTerms checks a tool's terms as a reviewer sees them, and as a new attempt does.
func (w *world) wantTerms(t *testing.T, workspace, id string, want tool.Terms) {
	t.Helper()
	tools := w.Installation(t, workspace, tool.Extension(id)).GetTools()
	installed := tools[slices.IndexFunc(tools, func(t *policyv1.InstalledTool) bool { return t.GetTool().GetId() == id })]
	a := w.StartAttempt(t, workspace)
	frozen := a.Manifest.GetTools()[slices.Index(toolIDs(a), id)]
	if tool.TermsOf(installed) != want || tool.TermsOf(frozen) != want {
		t.Fatalf("%s is enabled on %+v and frozen on %+v, want %+v", id, tool.TermsOf(installed), tool.TermsOf(frozen), want)
	}
}

func TestTheReadOnlyMarkIsTheReviewersWord(t *testing.T) {
	w, readOnly := provided(t, harness.Options{}), tool.Terms{ReadOnly: true}

	t.Run("changing it ends all that the old policy version had", func(t *testing.T) {
		w.wantTerms(t, "alpha", echo, tool.Terms{})
		a := w.StartAttempt(t, "alpha")
		waiting, other := a.Call(t, echo, hello, "k1"), a.Call(t, hold, "{}", "k2")
		w.GrantStanding(t, "alpha", echo, 5)

		w.mustEnableOn(t, echo, readOnly)
		w.wantTerms(t, "alpha", echo, readOnly)
		harness.WantState(t, w.Operation(t, waiting.GetId()), refused, corev1.Reason_REASON_TOOL_REVOKED)
		harness.WantState(t, w.Operation(t, other.GetId()), awaiting)
		harness.WantReason(t, refusal(t, a, echo, hello, "k3"), corev1.Reason_REASON_TOOL_REVOKED)
		again := w.StartAttempt(t, "alpha").Call(t, echo, hello, "k1")
		if harness.WantState(t, again, awaiting); again.GetPolicyVersion() <= waiting.GetPolicyVersion() {
			t.Errorf("the policy version stayed at %d", again.GetPolicyVersion())
		}
		w.wantCalls(t, 0)
		events := w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "tool.enabled", ToolId: echo})
		if len(events) != 2 || events[0].GetDetail()["read_only"] != "" || events[1].GetDetail()["read_only"] != "true" {
			t.Errorf("audited %v", events)
		}
		harness.WantReason(t, w.enableOn(t, echo, readOnly), corev1.Reason_REASON_ALREADY_DONE)
	})

	t.Run("a comment cannot have it", func(t *testing.T) {
		w.Install(t, "alpha", tool.GitHubExtension)
		harness.WantReason(t, w.enableOn(t, tool.CreateIssueComment, readOnly), corev1.Reason_REASON_INVALID_REQUEST)
	})

	t.Run("it does not outlive a replica that knows nothing of it", func(t *testing.T) {
		w.mustEnableOn(t, hold, readOnly)
		w.wantOldReplicasToKeepAndEnd(t, "alpha", hold, readOnly)
	})
}

// wantOldReplicasToKeepAndEnd runs the statements with which the first release freezes, disables and enables a tool.
func (w *world) wantOldReplicasToKeepAndEnd(t *testing.T, workspace, id string, terms tool.Terms) {
	t.Helper()
	composed := harness.Ask(t, w.Worker(workspace).Attempts.ComposeAttempt, &policyv1.ComposeAttemptRequest{Workspace: workspace})
	a := &harness.Attempt{ID: composed.GetAttempt().GetId(), Workspace: workspace, Worker: w.Worker(workspace)}
	w.sql(t, "INSERT INTO policy.manifests VALUES ($1, '[]')", a.ID)
	w.sql(t, `INSERT INTO policy.manifest_tools SELECT $1, t.tool_id, t.kind, t.host, t.installation_id, t.version_digest,
		t.definition_digest, t.policy_version FROM policy.tools t WHERE t.workspace = $2 AND t.tool_id = $3`, a.ID, workspace, id)
	w.sql(t, "UPDATE policy.attempts SET manifest_digest = id WHERE id = $1", a.ID)
	if frozen := a.Restart(t).Manifest.GetTools(); len(frozen) != 1 || tool.TermsOf(frozen[0]) != terms {
		t.Fatalf("an old replica froze %v, want %+v", frozen, terms)
	}

	const theTool = ", policy_version = policy_version + 1 WHERE workspace = $1 AND tool_id = $2"
	w.sql(t, "UPDATE policy.tools SET enabled = false"+theTool, workspace, id)
	w.sql(t, "UPDATE policy.tools SET enabled = true, kind = $3"+theTool, workspace, id, string(tool.KindOfID(id)))
	w.wantTerms(t, workspace, id, tool.Terms{})
}

func TestAConnectionIsPartOfAToolsAuthority(t *testing.T) {
	const locked, public = "api/openapi:locked", "api/openapi:open"
	w := provided(t, harness.Options{})
	installAPI(t, w)
	bound := tool.Terms{Timeout: 90 * time.Second, Connection: "billing"}

	t.Run("only an OpenAPI tool takes one", func(t *testing.T) {
		w.Install(t, "alpha", tool.GitHubExtension)
		for _, id := range []string{echo, tool.ReadIssue, tool.CreateIssueComment} {
			harness.WantReason(t, w.enableOn(t, id, tool.Terms{Connection: "billing"}), corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED)
		}
	})

	t.Run("it is frozen and audited, and egress cannot send the call", func(t *testing.T) {
		w.mustEnableOn(t, locked, bound)
		w.mustEnableOn(t, public, bound)
		w.wantTerms(t, "alpha", locked, bound)
		w.GrantStanding(t, "alpha", public, 1)
		_, err := w.Worker("alpha").Egress.CallTool(t.Context(), &egressv1.CallToolRequest{Call: &corev1.ToolCall{
			Workspace: "alpha", Capability: w.StartAttempt(t, "alpha").Capability, ToolId: public, ArgumentsJson: "{}", IdempotencyKey: "k",
		}})
		harness.WantReason(t, err, corev1.Reason_REASON_ROLE_DENIED)
		detail := w.AuditEvents(t, &policyv1.ReadAuditRequest{Action: "tool.enabled", ToolId: locked})[0].GetDetail()
		if detail["connection"] != "billing" || detail["timeout"] != "1m30s" {
			t.Errorf("audited %v", detail)
		}
	})

	t.Run("a suspension takes its tools from attempts, and lets nobody bind it", func(t *testing.T) {
		operator := w.Operator()
		out := operator.MustCLI(t, "suspend", "connection", "billing", "--reason", "leaked", "--json")
		if got := toolIDs(w.StartAttempt(t, "alpha")); !slices.Equal(got, []string{echo, hold}) || !strings.Contains(out, `"tools": "2"`) {
			t.Errorf("an attempt has %v after %s", got, out)
		}
		harness.WantReason(t, w.enableOn(t, locked, tool.Terms{Connection: "billing"}), corev1.Reason_REASON_SUSPENDED)
		operator.MustCLI(t, "resume", "connection", "billing", "--reason", "rotated")
		w.wantTerms(t, "alpha", locked, bound)
	})

	t.Run("it does not outlive a disable, by any replica", func(t *testing.T) {
		w.wantOldReplicasToKeepAndEnd(t, "alpha", public, bound)
		w.Disable(t, "alpha", locked)
		harness.WantReason(t, w.enableOn(t, locked, tool.Terms{}), corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED)
	})
}
