//go:build browser

package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/lumen/lumen/test/harness"
)

// logIn fills in the provider's form.
func (b *tab) logIn(t *testing.T, name string) reply {
	t.Helper()
	b.await(t, "label", "Password")
	b.fill(t, "[name=username]", name)
	b.fill(t, "[name=password]", password)
	return b.press(t, "Login")
}

func (b *tab) endSession() { must(chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{})) }

// otherSite serves a page at another port. Browsers send it the console's cookies, as they would not a stranger.
func otherSite(t *testing.T, page string, args ...any) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<!doctype html>"+page, args...)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSigningInInChromium(t *testing.T) {
	t.Parallel()
	stack, _ := newWorldWithProvider(t, harness.Options{})
	w := browsing{stack, startChromium(t)}
	b, op := w.tab(t), ask(t, w.attempt(t, "alpha", "dana"), echo, `{}`)
	path := "/calls/" + op.GetId()

	t.Run("a link survives the sign-in, and no script can read the session", func(t *testing.T) {
		b.visit(t, w.origin+path)
		if page := b.logIn(t, "kim").want(t, http.StatusOK, "kim@example.org"); page.URL != w.origin+path {
			t.Errorf("arrived at %s", page.URL)
		}
		wantNoText(t, call[string](t, b, `() => document.cookie`), "lumen")
	})

	t.Run("another origin cannot post a decision, even with the session's token", func(t *testing.T) {
		b.visit(t, otherSite(t, `<form method="post" action="%s"><input name="call" value="%s"><input name="csrf" value="%s">
			<button name="do" value="approve">Send</button></form>`, w.origin+path, shown(op), b.get(t, path).field("csrf")))
		b.press(t, "Send").want(t, http.StatusForbidden, "nothing was changed")
		w.wantState(t, op, awaiting)
	})

	t.Run("another origin cannot swap the session for a link's", func(t *testing.T) {
		link := w.link(t, w.Auditor())
		b.visit(t, otherSite(t, `<a href="%s">Look</a>`, html.EscapeString(link)))
		b.press(t, "Look")
		b.open(t, "/")
		wantText(t, b.text(t, ".person"), "kim@example.org")
		w.visitor(t).follow(t, link).want(t, http.StatusOK)
	})

	t.Run("another origin cannot frame a page", func(t *testing.T) {
		// This window is expected to complain.
		ctx, cancel := chromedp.NewContext(w.chromium)
		defer cancel()
		messages := chromedp.Console(ctx)
		(&tab{ctx: ctx}).visit(t,
			otherSite(t, `<iframe src="%s/signin"></iframe><script>onload = () => console.log("loaded")</script>`, w.origin))
		for message, err := range messages {
			if check(t, err); strings.Contains(message.Text, "frame-ancestors") {
				break
			} else if message.Text == "loaded" {
				t.Fatal("the page was framed")
			}
		}
	})

	t.Run("a session that ends says so, and a filter still leads through the provider", func(t *testing.T) {
		b.open(t, "/")
		b.endSession()
		b.await(t, "#toast", "Your session has ended")
		b.fill(t, "[name=user]", "dana")
		b.click(t, ".apply button")
		if page := b.logIn(t, "kim"); page.URL != w.origin+"/?user=dana" {
			t.Errorf("arrived at %s", page.URL)
		}
	})

	t.Run("a decision after the session's end changes nothing, and leads back to its call", func(t *testing.T) {
		b.open(t, path)
		b.endSession()
		b.press(t, "Approve").want(t, http.StatusUnauthorized, "nothing was changed")
		b.press(t, "Continue with")
		b.logIn(t, "kim").want(t, http.StatusOK, op.GetId())
		w.wantState(t, op, awaiting)
		b.press(t, "Sign out").want(t, http.StatusOK, "You have signed out")
	})

	t.Run("someone with no grant is told whom to ask", func(t *testing.T) {
		b.visit(t, w.origin)
		b.logIn(t, hostileName).want(t, http.StatusForbidden, "#lumen-help")
		wantText(t, b.text(t, "main"), hostileName)
		b.wantOnlyText(t)
		b.wantAccessible(t)
	})
}
