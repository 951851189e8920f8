//go:build browser

package console_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/printable"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	// hostileName would become an element in text, and an attribute in a quoted value.
	hostileName = `"' data-planted='1'><i data-planted>`
	markdown    = "[x](javascript:0)"
	// hidden reverses a line, takes no room, and carries a letter unseen.
	hidden = "\u202e\u200b\U000e0041"
)

// hostile returns text that names its field.
func hostile(field string) string { return markdown + field + hostileName + hidden }

// wantOnlyText checks that no text became markup or a link, and that no character is hidden.
func (b *tab) wantOnlyText(t *testing.T) {
	t.Helper()
	page := call[string](t, b, `() => document.documentElement.outerHTML`)
	if at := strings.IndexFunc(page, printable.Hidden); at >= 0 {
		t.Errorf("a character is hidden in %+q", page[max(at-200, 0):at+4])
	}
	if planted := call[[]string](t, b, `() => [
		...document.querySelectorAll("[data-planted]"), ...[...document.links].filter((a) => a.origin !== location.origin),
	].map((e) => e.outerHTML)`); len(planted) > 0 {
		t.Errorf("text became %q", planted)
	}
}

// wantAccessible has axe-core check the page in both colour schemes, and sees that it fits a phone.
func (b *tab) wantAccessible(t *testing.T) {
	t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Fatalf("%v; run make test-console, which installs it", err)
	}
	run(t, b, chromedp.Evaluate[chromedp.Void](string(axe)))
	violations := func(scheme string, rules ...string) []string {
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}))
		return call[[]string](t, b, `async (rules) => {
			const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, ...(rules.length && { runOnly: rules }) });
			return violations.filter((v) => ["serious", "critical"].includes(v.impact)).map((v) => v.id + ": " + v.nodes[0].html);
		}`, append([]string{}, rules...))
	}
	if found := violations("light"); len(found) > 0 {
		t.Errorf("axe-core finds %q", found)
	}
	b.becomePhone(t)
	defer func() { run(t, b, chromedp.ResetViewport()) }()
	if found := violations("dark", "color-contrast", "link-in-text-block", "scrollable-region-focusable"); len(found) > 0 {
		t.Errorf("on a dark phone, axe-core finds %q", found)
	}
	if width := call[int](t, b, `() => document.documentElement.scrollWidth`); width > 375 {
		t.Errorf("on a phone, the page is %d pixels wide", width)
	}
}

// planted is a page, and the fields whose text it must show.
type planted struct{ name, path, fields string }

// plantHostileText fills each field that a package, an agent, a server or a person writes.
func (w *world) plantHostileText(t *testing.T) []planted {
	reviewer, operator := w.Reviewer("alpha"), w.Operator()
	schema := fmt.Sprintf(`{"type":"object","description":%s}`, quote(hostile("schema")))
	say := harness.MCPTool{Name: "say", Title: hostile("title"), Description: hostile("description"), Schema: schema}
	w.server.SetTool(say)
	fail := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, errors.New(hostile("error"))
	}
	w.server.SetTool(harness.MCPTool{Name: "fail", Handler: fail})
	w.server.SetTool(harness.MCPTool{Name: "moved", Description: hostile("drift")})
	plugin := w.server.Plugin("odd")
	plugin.Files = map[string]string{
		"plugin.json": fmt.Sprintf(`{"$schema":"https://agent-plugins.org/schemas/1.0.0/plugin.schema.json",
			"name":"odd","version":%s,"description":%s,"license":%s}`,
			quote(hostile("version")), quote(hostile("about")), quote(hostile("licence"))),
		"skills/guide/SKILL.md": fmt.Sprintf("---\nname: guide\ndescription: %+q\n---\n%s", hostile("skill"), hostile("body")),
		"dropped" + hostileName: "",
	}
	version := w.Provide(t, "alpha", plugin).GetVersionDigest()
	w.drift(t, "drifted", harness.MCPTool{Name: "moved", Description: "Stays put."})

	a := w.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{
		Workspace: "alpha", OnBehalfOf: hostile("user"), Task: hostile("task"),
	})
	arguments := fmt.Sprintf(`{%s:%s}`, quote(hostile("name")), quote(hostile("value")))
	waiting, refused := ask(t, a, "odd/main/say", "%s", arguments), ask(t, a, "odd/main/say", `{}`)
	harness.Ask(t, reviewer.Approvals.DenyOperation, &policyv1.DenyOperationRequest{
		Workspace: "alpha", OperationId: refused.GetId(), Note: hostile("denial"),
	})
	answered, failed := a.CallApproved(t, echo, `{"text":`+quote(hostile("result"))+`}`), a.CallApproved(t, "odd/main/fail", `{}`)
	lost, twin := lose(t, a)
	twinned := ask(t, a, send, "%s", twin)
	harness.Ask(t, reviewer.Approvals.GrantStandingApproval, &policyv1.GrantStandingApprovalRequest{
		Workspace: "alpha", ToolId: "odd/main/say", DefinitionDigest: waiting.GetDefinitionDigest(),
		MaxCalls: 1, Ttl: durationpb.New(time.Hour), Note: hostile("standing"), ArgumentsSchemaJson: schema,
	})
	harness.Ask(t, operator.Switches.Suspend, &policyv1.SuspendRequest{
		Kind: policyv1.SwitchKind_SWITCH_KIND_HOST, Target: "old.example.com", Note: hostile("suspension"),
	})
	sheet := url.Values{"call": {waiting.GetId(), refused.GetId(), twinned.GetId()}}
	filters := url.Values{"state": {hostile("filter")}, "tool": {hostile("tool")}}
	return []planted{
		{"inbox", "/", "user name value"},
		{"grouped inbox", "/?group=user", "user"},
		{"waiting call", "/calls/" + waiting.GetId(), "user task description name value"},
		{"allow", "/calls/" + waiting.GetId() + "/allow", "name value"},
		{"set", "/review?" + sheet.Encode(), "user task description value"},
		{"denied call", "/calls/" + refused.GetId(), "denial"},
		{"answered call", "/calls/" + answered.GetId(), "result"},
		{"failed call", "/calls/" + failed.GetId(), "error"},
		{"ambiguous call", "/calls/" + lost.GetId(), "user"},
		{"calls", "/calls", "user"},
		{"refused filters", "/calls?" + filters.Encode(), "filter"},
		{"audit", "/audit", "user denial standing"},
		{"attempts", "/attempts", "user task"},
		{"attempt", "/attempts/" + a.ID, "user task"},
		{"standing", "/standing", "standing schema"},
		{"suspensions", "/switches", "suspension"},
		{"drift", "/drift", "drift"},
		{"catalog", "/catalog", ""},
		{"extensions", "/extensions", ""},
		{"extension", "/extensions/alpha/odd", "description"},
		{"version", "/catalog/" + version, "version about licence skill dropped"},
		{"tool", "/catalog/" + version + "/tool?id=odd/main/say", "title description schema"},
		{"file", "/catalog/" + version + "/file?path=guide/SKILL.md", "body"},
		{"install", "/install?workspace=beta&version=" + version, "description schema body"},
	}
}

func TestEveryPageInChromium(t *testing.T) {
	t.Parallel()
	w := browsing{newWorld(t, harness.Options{}), startChromium(t)}
	b := w.tabAs(t, w.NewIdentity(t, "people/kim", "reviewer", "alpha", "beta"))

	t.Run("with nothing to show, it says what to do next, and is accessible", func(t *testing.T) {
		for path, next := range map[string]string{
			"/": "New calls appear here", "/calls": "enable it", "/standing": "Allow calls like this", "/switches": "disable a tool",
			"/attempts": "lumen mcp", "/?tool=none": "Clear the filters", "/review": "Go to the inbox", "/nowhere": "Go to the inbox",
			"/signin": "lumen console open",
		} {
			b.get(t, path)
			wantText(t, b.text(t, "main"), next)
			b.wantAccessible(t)
		}
	})

	for _, p := range w.plantHostileText(t) {
		t.Run("hostile text stays text, and the page is accessible: "+p.name, func(t *testing.T) {
			if page := b.get(t, p.path); page.Status != http.StatusBadRequest {
				page.want(t, http.StatusOK)
			}
			call[chromedp.Void](t, b, `() => document.querySelectorAll("details").forEach((d) => d.open = true)`)
			call[chromedp.Void](t, b, `() => document.getElementById("technical")?.click()`)
			// Where text is quoted, its own quotation marks are escaped.
			shown := strings.ReplaceAll(b.text(t, "main"), `\"`, `"`)
			for field := range strings.FieldsSeq(p.fields) {
				wantText(t, strings.ReplaceAll(shown, `\\"`, `"`), field+hostileName)
			}
			b.wantOnlyText(t)
			b.wantAccessible(t)
		})
	}

	t.Run("a hidden character is a mark that no text can imitate", func(t *testing.T) {
		op := ask(t, w.attempt(t, "alpha", rand.Text()), echo, `{"to":%s,"fake":"U+2066"}`, quote("a"+hidden+"b"))
		b.open(t, "/calls/"+op.GetId())
		if marks := b.text(t, ".outline mark"); marks != "U+202E\nU+200B\nU+E0041" {
			t.Errorf("the marks are %q", marks)
		}
	})

	t.Run("what only an operator sees", func(t *testing.T) {
		operator := w.tabAs(t, w.Operator())
		operator.open(t, "/audit", "suspension"+hostileName)
		operator.wantOnlyText(t)
		operator.open(t, "/switches", "Resume")
		operator.wantOnlyText(t)
		operator.wantAccessible(t)
	})
}
