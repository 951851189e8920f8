//go:build browser

package console_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func (w browsing) testReviewing(t *testing.T) {
	b, plugin := w.tabAs(t, w.Reviewer("alpha")), w.server.Plugin("wiki")
	plugin.Files = map[string]string{"skills/guide/run.sh": "true"}
	w.Import(t, plugin)
	wantEnabled := func(t *testing.T, want ...string) {
		t.Helper()
		if got := w.enabled(t, "wiki"); !slices.Equal(got, want) {
			t.Fatalf("%v are enabled, want %v", got, want)
		}
	}

	t.Run("a version is read, and installed", func(t *testing.T) {
		b.press(t, "Catalog")
		version := b.press(t, "wiki").want(t, http.StatusOK, "skills/guide/run.sh", "mcp.example.com")
		b.press(t, "SKILL.md").want(t, http.StatusOK, "Use the tools with care.")
		b.visit(t, version.URL)
		b.press(t, "wiki/main/send").want(t, http.StatusOK, "Sends a note.", "Input schema")
		b.visit(t, version.URL)
		b.press(t, "Preview install").want(t, http.StatusOK, "(new host)", "Use the tools with care.")
		b.press(t, "Install exactly this").want(t, http.StatusOK, "Installed wiki in alpha")
		wantEnabled(t)
	})

	t.Run("several tools are enabled at once, each on its own terms", func(t *testing.T) {
		b.click(t, "[data-tick-all]")
		b.click(t, "[name=read_only][value='wiki/main/echo']")
		// This sends nothing, and so loses no tick.
		b.click(t, "[value=enable]")
		b.click(t, "[name=side_effects]")
		b.press(t, "Enable ticked").want(t, http.StatusOK, "Enabled 2 tools")
		wantEnabled(t, "wiki/main/echo", "wiki/main/send")
		op := ask(t, w.attempt(t, "alpha", "dana"), "wiki/main/echo", `{}`)
		b.open(t, "/calls/"+op.GetId(), "Read-only\nYes")
		if ask(t, w.attempt(t, "alpha", "dana"), "wiki/main/send", `{}`).GetReadOnly() {
			t.Error("the other tool is read-only too")
		}
	})

	t.Run("a stale page is refused, and shows what changed", func(t *testing.T) {
		b.open(t, "/extensions/alpha/wiki")
		w.Disable(t, "alpha", "wiki/main/send")
		b.click(t, "[data-tick-all]")
		b.click(t, "[name=side_effects]")
		b.press(t, "Enable ticked").want(t, http.StatusConflict, "wiki/main/send was disabled.")
		wantEnabled(t, "wiki/main/echo")
	})

	t.Run("an upgrade shows its diff, and is bound to it", func(t *testing.T) {
		plugin.Version, plugin.Skills = "2.0.0", map[string]string{"guide": "Use the tools freely.\n"}
		upgrade := w.Import(t, plugin).GetVersionDigest()
		b.open(t, "/install?workspace=alpha&version="+upgrade, "This disables the 1 tool")
		wantText(t, b.text(t, ".diff .bad"), "with care")
		wantText(t, b.text(t, ".diff .good"), "freely")
		w.Enable(t, "alpha", "wiki/main/send")
		b.press(t, "Upgrade exactly this").want(t, http.StatusConflict, "wiki/main/send was enabled.")
		wantEnabled(t, "wiki/main/echo", "wiki/main/send")
		b.press(t, "Upgrade exactly this").want(t, http.StatusOK)
		if got := w.Installation(t, "alpha", "wiki").GetVersionDigest(); got != upgrade {
			t.Errorf("%s is installed", got)
		}
	})

	t.Run("several tools are disabled at once", func(t *testing.T) {
		w.Enable(t, "alpha", "wiki/main/echo")
		w.Enable(t, "alpha", "wiki/main/send")
		b.open(t, "/extensions/alpha/wiki")
		b.click(t, "[data-tick-all]")
		b.press(t, "Disable ticked").want(t, http.StatusOK, "Disabled 2 tools")
		wantEnabled(t)
	})

	t.Run("drift is shown as before and after", func(t *testing.T) {
		w.drift(t, "worded", harness.MCPTool{Name: "echo", Description: "Once said this."})
		w.drift(t, "typed", harness.MCPTool{
			Name: "echo", Description: "Answers with its arguments.", Schema: `{"type":"object","maxProperties":77}`,
		})
		b.press(t, "Drift").want(t, http.StatusOK, "Calls go on", "Calls are refused")
		wantText(t, b.text(t, ".sides .bad"), "Once said this.")
		wantText(t, b.text(t, ".sides .good"), "Answers with its arguments.")
		wantText(t, b.text(t, ".sides"), "maxProperties")
	})
}

// drift enables a tool that was reviewed as other than its server lists it, and calls it.
func (w *world) drift(t testing.TB, extension string, reviewed harness.MCPTool) {
	plugin := w.server.Plugin(extension)
	plugin.Servers[0].Tools = []harness.MCPTool{reviewed}
	w.Provide(t, "alpha", plugin)
	w.GrantStanding(t, "alpha", plugin.ToolID(reviewed.Name), 1)
	w.attempt(t, "alpha", "dana").Call(t, plugin.ToolID(reviewed.Name), `{}`, rand.Text())
	harness.Eventually(t, "the drift", func() bool {
		found := harness.Ask(t, w.Auditor().Installations.ListDrift, &policyv1.ListDriftRequest{}).GetDrifts()
		return slices.ContainsFunc(found, func(d *policyv1.Drift) bool { return d.GetToolId() == plugin.ToolID(reviewed.Name) })
	})
}

func (w browsing) testInvestigating(t *testing.T) {
	b, a := w.tabAs(t, w.Auditor()), w.attempt(t, "alpha", "noor")
	sent, waiting := a.CallApproved(t, echo, `{"say":"hello"}`), ask(t, w.attempt(t, "alpha", "ines"), send, `{}`)

	t.Run("each filter narrows calls and events, and is in the address", func(t *testing.T) {
		for _, path := range []string{"/calls", "/audit"} {
			b.open(t, path)
			b.fill(t, "[name=user]", "ines")
			b.choose(t, "state", "awaiting-approval")
			page := b.press(t, "Filter")
			if page.URL != w.origin+path+"?state=awaiting-approval&user=ines" || b.count(t, "[data-row]") != 1 {
				t.Errorf("%s has %s", page.URL, b.text(t, "table"))
			}
			for filter, matches := range map[string]bool{
				"workspace=alpha": true, "tool=" + send: true, "host=mcp.example.com": true, "since=1h": true, "until=2999-01-01": true,
				"workspace=beta": false, "tool=" + echo: false, "host=other.example.com": false, "since=2999-01-01": false, "until=1h": false,
			} {
				b.visit(t, page.URL+"&"+filter)
				if found := b.count(t, "[href='/calls/"+waiting.GetId()+"']") == 1; found != matches {
					t.Errorf("%s with %s has the call: %t", path, filter, found)
				}
			}
		}
	})

	t.Run("a call's story is a timeline, with a proof that its events are sealed", func(t *testing.T) {
		harness.Eventually(t, "the seal", func() bool {
			b.open(t, "/calls/"+sent.GetId())
			return b.count(t, "#seal.good") == 1
		})
		const steps = "Version imported\nInstalled\nTool enabled\nAttempt composed\nAwaiting approval\nApproved\nDispatched\nSucceeded"
		wantText(t, b.text(t, ".timeline strong"), steps)
		wantText(t, b.text(t, "#seal"), "Sealed and proved: 4 events")
		b.click(t, "#proof summary")
		story := harness.Ask(t, w.Auditor().Audit.ExplainOperation, &policyv1.ExplainOperationRequest{OperationId: sent.GetId()})
		wantText(t, b.text(t, "#proof"), "operation.succeeded", fmt.Sprint("leaf ", story.GetInclusions()[3].GetLeaf()))

		w.sql(t, `UPDATE operations SET arguments = '{"say":"goodbye"}' WHERE id = $1 RETURNING id`, sent.GetId())
		b.open(t, "/calls/"+sent.GetId())
		wantText(t, b.text(t, "#seal.bad"), "not those that were sealed")
	})

	t.Run("the chart counts calls by outcome", func(t *testing.T) {
		want := w.sql(t, "SELECT count(*) || ' succeeded' FROM operations WHERE state = 'SUCCEEDED' AND workspace = 'alpha'")
		harness.Eventually(t, want, func() bool {
			b.open(t, "/calls?workspace=alpha")
			return b.text(t, ".legend.succeeded") == want
		})
		if bar := b.find(t, "rect.succeeded", ""); bar.Height < 1 || bar.Width < 1 {
			t.Errorf("the bar is %v", bar)
		}
	})
}

func (w browsing) testStopping(t *testing.T) {
	b := w.tabAs(t, w.Operator())

	t.Run("a host is suspended from one of its calls, and resumed", func(t *testing.T) {
		op := ask(t, w.attempt(t, "alpha", "dana"), echo, `{}`)
		b.open(t, "/calls/"+op.GetId())
		b.press(t, "its host")
		b.fill(t, "[name=reason]", "a breach")
		b.load(t, b.find(t, "[value=suspend]", "").click()).want(t, http.StatusOK, "Suspended host mcp.example.com", "a breach")
		w.wantState(t, op, corev1.OperationState_OPERATION_STATE_REFUSED)
		b.fill(t, ".inline [name=reason]", "mended")
		b.press(t, "Resume").want(t, http.StatusOK, "Nothing is suspended")
		ask(t, w.attempt(t, "alpha", "dana"), echo, `{}`)
	})

	t.Run("an attempt is cancelled", func(t *testing.T) {
		op := ask(t, w.attempt(t, "alpha", "runaway"), echo, `{}`)
		b.open(t, "/attempts?user=runaway")
		b.press(t, "tidy up")
		b.press(t, "Cancel the attempt").want(t, http.StatusOK, "has stopped")
		w.wantState(t, op, corev1.OperationState_OPERATION_STATE_CANCELLED)
	})

	t.Run("a standing approval is revoked", func(t *testing.T) {
		w.GrantStanding(t, "beta", send, 10)
		b.open(t, "/standing?tool="+send, "10 of 10 calls left")
		b.press(t, "Revoke").want(t, http.StatusOK, "Revoked the standing approval")
		ask(t, w.attempt(t, "beta", "dana"), send, `{}`)
	})
}
