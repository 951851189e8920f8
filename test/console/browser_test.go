//go:build browser

package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/lumen/lumen/test/harness"
)

const (
	// stepTimeout only ends a step that hangs.
	stepTimeout = 90 * time.Second
	enter       = "\r"
)

// startChromium starts the one on PATH, which can look up no name.
func startChromium(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	chromium, _ := chromedp.NewContext(allocator)
	if err := chromedp.Do(chromium); err != nil {
		t.Fatalf("Chromium did not start; is it on PATH? %v", err)
	}
	return chromium
}

// browsing is a world with a Chromium.
type browsing struct {
	*world
	chromium context.Context
}

// tab is a window with cookies of its own.
type tab struct {
	ctx    context.Context
	origin string
}

// tab fails its test if a script throws, or a page breaks its Content-Security-Policy.
func (w browsing) tab(t testing.TB) *tab {
	ctx, cancel := chromedp.NewContext(w.chromium, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true))
	var mu sync.Mutex
	var complaints []string
	check(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, string(must(json.Marshal(e.ExceptionDetails))))
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				complaints = append(complaints, e.Entry.Text)
			}
		}
	}))
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		if len(complaints) > 0 {
			t.Errorf("the browser complained: %q", complaints)
		}
	})
	must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	return &tab{ctx, w.origin}
}

func (w browsing) tabAs(t testing.TB, c *harness.Client) *tab {
	b := w.tab(t)
	b.visit(t, w.link(t, c))
	b.await(t, "h1", "Inbox")
	return b
}

func run[T any](t testing.TB, b *tab, action chromedp.Action[T]) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	check(t, err)
	return value
}

// call runs a script's function in the page.
func call[T any](t testing.TB, b *tab, function string, args ...any) T {
	t.Helper()
	return run(t, b, calling[T](function, args...))
}

func calling[T any](function string, args ...any) chromedp.Action[T] {
	expression := fmt.Sprintf("(%s)(...%s)", function, must(json.Marshal(append([]any{}, args...))))
	return chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise)
}

// visit sets out for an address that leads on by itself.
func (b *tab) visit(t testing.TB, address string) {
	t.Helper()
	run(t, b, chromedp.Navigate(address))
}

// load returns the page to which a step leads.
func (b *tab) load(t testing.TB, step chromedp.Action[chromedp.Void]) reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	check(t, err)
	return reply{
		Status: int(response.Status), URL: response.URL, Body: call[string](t, b, `() => document.documentElement.outerHTML`),
	}
}

func (b *tab) get(t testing.TB, path string) reply {
	t.Helper()
	return b.load(t, chromedp.Navigate(b.origin+path))
}

func (b *tab) open(t testing.TB, path string, parts ...string) {
	t.Helper()
	b.get(t, path).want(t, http.StatusOK)
	wantText(t, b.text(t, "main"), parts...)
}

// post sends a form that the page may not offer, as someone could from the developer tools.
func (b *tab) post(t testing.TB, path string, fields ...string) reply {
	t.Helper()
	return b.load(t, calling[chromedp.Void](`(action, fields) => {
		const form = Object.assign(document.createElement("form"), { method: "post", action });
		fields.push("csrf", document.querySelector("[name=csrf]").value);
		while (fields.length) form.append(Object.assign(document.createElement("input"), { name: fields.shift(), value: fields.shift() }));
		document.body.appendChild(form).submit();
	}`, path, fields))
}

// box is where an element is in the window.
type box struct{ X, Y, Width, Height float64 }

// find scrolls to the first element that matches and holds some text, which must be what a click there would hit.
func (b *tab) find(t testing.TB, selector, text string) box {
	t.Helper()
	return call[box](t, b, `(selector, text) => {
		const element = [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text));
		if (!element) throw new Error("no " + selector + " with '" + text + "' in:\n" + document.body.innerText);
		element.scrollIntoView({ block: "center" });
		const { x, y, width, height } = element.getClientRects()[0];
		if (!element.contains(document.elementFromPoint(x + width / 2, y + height / 2))) throw new Error(selector + " is covered");
		return { X: x, Y: y, Width: width, Height: height };
	}`, selector, text)
}

func (at box) click() chromedp.Action[chromedp.Void] {
	return chromedp.MouseClickXY(at.X+at.Width/2, at.Y+at.Height/2)
}

func (b *tab) click(t testing.TB, selector string) {
	t.Helper()
	run(t, b, b.find(t, selector, "").click())
}

// press clicks a button or a link that leads to a page.
func (b *tab) press(t testing.TB, label string) reply {
	t.Helper()
	return b.load(t, b.find(t, "button, a", label).click())
}

func (b *tab) keys(t testing.TB, keys string) {
	t.Helper()
	run(t, b, typing(keys))
}

// typing sends each key with its text in one event, as a keyboard does, so that a page can keep it from being typed.
func typing(keys string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		for _, r := range keys {
			down := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: string(r), Text: string(r)}
			if down.Key == enter {
				down.Key, down.WindowsVirtualKeyCode = "Enter", int64(r)
			}
			if _, err := chromedp.Call(ctx, input.DispatchKeyEvent, down); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *tab) fill(t testing.TB, selector, text string) {
	t.Helper()
	b.click(t, selector)
	must(chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text}))
}

func (b *tab) choose(t testing.TB, name, value string) {
	t.Helper()
	run(t, b, chromedp.SetValue(chromedp.CSS("select[name='"+name+"']"), value))
}

const textOf = `(selector) => [...document.querySelectorAll(selector)].map((e) => e.innerText ?? e.textContent).join("\n")`

// text returns what a reader sees of all that matches.
func (b *tab) text(t testing.TB, selector string) string {
	t.Helper()
	return call[string](t, b, textOf, selector)
}

func (b *tab) count(t testing.TB, selector string) int {
	t.Helper()
	return call[int](t, b, `(selector) => document.querySelectorAll(selector).length`, selector)
}

// await waits, through any navigation, for a loaded page to show some text.
func (b *tab) await(t testing.TB, selector, text string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%q in %s", text, selector), func() bool {
		shown, _ := chromedp.Run(b.ctx, calling[string](`(s) => document.readyState === "complete" ? (`+textOf+`)(s) : ""`, selector))
		return strings.Contains(shown, text)
	})
}

// settle waits out the moment in which a new page takes no decision by key.
func (b *tab) settle(t testing.TB) {
	call[chromedp.Void](t, b, `() => new Promise((done) => setTimeout(done, 600))`)
}

func (b *tab) becomePhone(t testing.TB) {
	run(t, b, chromedp.EmulateViewport(375, 700, chromedp.EmulateMobile))
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	w := browsing{newWorld(t, withGitHub()), startChromium(t)}
	w.provideGitHub(t)
	t.Run("deciding", w.testDeciding)
	t.Run("settling", w.testSettling)
	t.Run("reviewing", w.testReviewing)
	t.Run("investigating", w.testInvestigating)
	t.Run("stopping", w.testStopping)
}

func TestEachRoleInChromium(t *testing.T) {
	t.Parallel()
	w := browsing{newWorld(t, withGitHub()), startChromium(t)}
	w.provideGitHub(t)
	w.testRoles(t, func(c *harness.Client) user { return w.tabAs(t, c) })
}
