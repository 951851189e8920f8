package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheConsoleOverHTTP(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withGitHub())
	w.provideGitHub(t)
	t.Run("links", w.testLinks)
	t.Run("safety", w.testSafety)
	t.Run("decisions", w.testDecisions)
	t.Run("roles", func(t *testing.T) { w.testRoles(t, func(c *harness.Client) user { return w.visitorAs(t, c) }) })
	t.Run("a call can be decided while the catalog is away", func(t *testing.T) {
		v, op := w.visitorAs(t, w.Reviewer("alpha")), ask(t, w.attempt(t, "alpha", "dana"), echo, `{}`)
		w.Process(harness.Catalog, 0).Kill(t)
		page := v.get(t, "/calls/"+op.GetId()).want(t, http.StatusOK, "could not be read from the catalog")
		v.post(t, page.URL, "call", page.field("call"), "do", "approve").want(t, http.StatusOK, "Approved")
	})
}

// withGitHub leaves a lost comment for a person to reconcile.
func withGitHub() harness.Options {
	return harness.Options{Services: []harness.Service{harness.GitHub}, Flags: map[harness.Service][]string{
		harness.GitHub: {"--reconcile-interval=0", "--write-interval=0"}, harness.Policy: {"--sweep-interval=1s"},
	}}
}

func (w *world) testSafety(t *testing.T) {
	v, attempt := w.visitorAs(t, w.Reviewer("alpha")), w.attempt(t, "alpha", "dana")
	op := ask(t, attempt, echo, `{}`)
	path := "/calls/" + op.GetId()
	approve := func(csrf string) url.Values { return values("call", shown(op), "do", "approve", "csrf", csrf) }

	t.Run("only a form of this session and origin changes anything", func(t *testing.T) {
		own := approve(v.csrf(t))
		v.send(t, http.MethodPost, path, approve("")).want(t, http.StatusForbidden, "nothing was changed")
		v.send(t, http.MethodPost, path, approve(w.visitorAs(t, w.Reviewer("alpha")).csrf(t))).want(t, http.StatusForbidden)
		v.send(t, http.MethodPost, path, own, "Sec-Fetch-Site", "same-site").want(t, http.StatusForbidden)
		v.send(t, http.MethodPost, path, own, "Origin", "http://127.0.0.1:1").want(t, http.StatusForbidden)
		v.send(t, http.MethodPost, path+"?"+own.Encode(), nil).want(t, http.StatusForbidden)
		v.get(t, path+"?"+own.Encode()).want(t, http.StatusOK)
		w.visitor(t).send(t, http.MethodPost, path, own).want(t, http.StatusUnauthorized, "nothing was changed")
		w.wantState(t, op, awaiting)
	})

	t.Run("every answer forbids inline script and framing", func(t *testing.T) {
		for _, page := range []reply{v.get(t, "/"), v.get(t, "/nowhere"), v.get(t, "/static/keys.js"), w.visitor(t).get(t, "/")} {
			policy := page.header.Get("Content-Security-Policy")
			wantText(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'self'")
			wantNoText(t, policy, "unsafe")
			wantText(t, page.header.Get("X-Content-Type-Options"), "nosniff")
		}
	})

	t.Run("the session's cookie is HttpOnly and SameSite, and expires", func(t *testing.T) {
		token := must(url.Parse(w.link(t, w.Auditor()))).Query().Get("token")
		set := w.visitor(t).staying().send(t, http.MethodPost, "/signin/link", values("token", token)).header.Get("Set-Cookie")
		wantText(t, set, "HttpOnly", "SameSite=Lax", "Max-Age=3600")
	})

	t.Run("no page changes anything, or holds a capability or a credential", func(t *testing.T) {
		last := func() string { return w.sql(t, "SELECT max(id)::text FROM audit") }
		pages, before := w.pages(t, op), last()
		for _, path := range pages {
			wantNoText(t, v.get(t, path).want(t, http.StatusOK).Body, attempt.Capability, "PRIVATE KEY")
		}
		if after := last(); after != before {
			t.Errorf("reading wrote the audit events after %s, up to %s", before, after)
		}
	})

	t.Run("bad input gets its cause, never an internal error", func(t *testing.T) {
		for path, want := range map[string]string{
			"/calls?since=yesterday":                  "is not a time",
			"/calls?state=lost":                       "is not one of",
			"/audit?state=denied&action=tool.enabled": "not both",
			"/?page=%21":                              "start again",
			"/?group=colour":                          "what to group by",
			"/?user=%ff":                              "not text",
			"/calls/%00":                              "not text",
			"/catalog/nonsense":                       "igest",
			"/fates":                                  "1 to 100 calls",
			"/fates?" + many():                        "1 to 100 calls",
			"/review?" + many():                       "At most 100 calls",
		} {
			v.get(t, path).want(t, http.StatusBadRequest, want)
		}
		v.post(t, path, "call", shown(op), "do", "approve", "reason", strings.Repeat("x", 1<<20)).
			want(t, http.StatusBadRequest, "bytes")
		v.post(t, path, "call", shown(op), "do", "deny").want(t, http.StatusBadRequest, "needs a reason")
		w.wantState(t, op, awaiting)
	})
}

// many names more calls than can be decided together.
func many() string {
	ids := url.Values{}
	for i := range 101 {
		ids.Add("call", strings.Repeat("a", i+1))
	}
	return ids.Encode()
}

func (w *world) testDecisions(t *testing.T) {
	v, attempt := w.visitorAs(t, w.Reviewer("alpha")), w.attempt(t, "alpha", "dana")

	t.Run("each call of a set is bound to its own digest", func(t *testing.T) {
		good, swapped, late := ask(t, attempt, echo, `{"n":1}`), ask(t, attempt, echo, `{"n":2}`), ask(t, attempt, echo, `{"n":3}`)
		w.Deny(t, late)
		other := strings.Replace(shown(swapped), swapped.GetArgumentsDigest(), good.GetArgumentsDigest(), 1)
		v.post(t, "/review?call="+late.GetId(), "call", other, "call", shown(good), "call", shown(late), "do", "approve").
			want(t, http.StatusConflict, "Approved 1 of 3 calls", "Denied by "+w.Reviewer("alpha").ID)
		w.wantState(t, good, approved)
		w.wantState(t, swapped, awaiting)
	})

	t.Run("a twin that appears after the page was read must be seen", func(t *testing.T) {
		arguments := `{"text":"` + loseMe + `"}`
		second := ask(t, attempt, send, "%s", arguments)
		page := v.get(t, "/calls/"+second.GetId())
		harness.WantState(t, attempt.CallApproved(t, send, arguments), ambiguous)
		page = v.post(t, page.URL, "call", page.field("call"), "do", "approve").want(t, http.StatusConflict, "This call has a twin")
		w.wantState(t, second, awaiting)
		wantNoText(t, v.get(t, "/review?call="+second.GetId()).Body, " checked")
		v.post(t, page.URL, "call", page.field("call"), "do", "approve").want(t, http.StatusOK)
	})

	t.Run("a sheet offers only the calls whose arguments fit on it", func(t *testing.T) {
		var ids []string
		for i := range 3 {
			ids = append(ids, ask(t, attempt, echo, `{"n":%d,"text":"%s END"}`, i, strings.Repeat("x", 600_000)).GetId())
		}
		page := v.get(t, "/review?"+url.Values{"call": ids}.Encode()).want(t, http.StatusOK, "1 more call did not fit")
		if wantNoText(t, page.Body, `value="alpha `+ids[2]); strings.Count(page.Body, " END") != 2 {
			t.Error("the arguments were cut")
		}
		if inbox := v.get(t, "/").want(t, http.StatusOK, "600.0 kB in all"); len(inbox.Body) > 100_000 {
			t.Errorf("the inbox is %d bytes", len(inbox.Body))
		}

		// Many such pages at once are served or told to wait, and someone else's is served.
		other := w.visitorAs(t, w.Reviewer("beta"))
		var loads sync.WaitGroup
		for range 40 {
			loads.Go(func() {
				if got := v.get(t, page.URL); got.Status != http.StatusOK && got.header.Get("Retry-After") == "" {
					t.Errorf("a page gave %d: %.3000s", got.Status, got.Body)
				}
			})
		}
		other.get(t, "/").want(t, http.StatusOK)
		loads.Wait()
	})

	t.Run("a standing approval names the call whose arguments it pins, so that an erasure finds it", func(t *testing.T) {
		op := ask(t, attempt, echo, `{"address":"1 High Street"}`)
		v.post(t, "/calls/"+op.GetId()+"/allow", "pin", "0", "calls", "1", "lasts", "1h").want(t, http.StatusOK, op.GetId())
		wantText(t, w.sql(t, "SELECT arguments_schema FROM standing_approvals WHERE made_from = $1", op.GetId()), "High Street")
	})

	t.Run("tools are enabled all together or not at all", func(t *testing.T) {
		w.Install(t, "alpha", w.Import(t, w.server.Plugin("both")).GetVersionDigest())
		harness.Ask(t, w.Operator().Switches.Suspend, &policyv1.SuspendRequest{
			Kind: policyv1.SwitchKind_SWITCH_KIND_TOOL, Target: "both/main/send", Note: "test",
		})
		page := v.get(t, "/extensions/alpha/both")
		fields := append(seenOn(page), "tool", "both/main/echo", "tool", "both/main/send", "do", "enable")
		v.post(t, page.URL, fields...).want(t, http.StatusBadRequest, "may change things outside Lumen")
		v.post(t, page.URL, append(fields, "side_effects", "on")...).want(t, http.StatusConflict, "suspended")
		if got := w.enabled(t, "both"); got != nil {
			t.Errorf("%v are enabled", got)
		}
	})
}

// seenOn returns the fields in which a page carries what it showed of an installation.
func seenOn(page reply) (fields []string) {
	for _, name := range []string{"installation_version", "version_digest", "diff_digest"} {
		fields = append(fields, name, page.field(name))
	}
	return fields
}
