//go:build browser

package console_test

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func row(op *corev1.Operation) string { return "[data-call=" + op.GetId() + "]" }

func (b *tab) wantRows(t *testing.T, calls ...*corev1.Operation) {
	t.Helper()
	shown := call[[]string](t, b, `() => [...document.querySelectorAll("[data-call]")].map((e) => e.dataset.call)`)
	if !slices.EqualFunc(shown, calls, func(id string, op *corev1.Operation) bool { return id == op.GetId() }) {
		t.Fatalf("the page has %v, want %v", shown, calls)
	}
}

func (w browsing) testDeciding(t *testing.T) {
	reviewer := w.NewIdentity(t, "people/kim", "reviewer", "alpha", "beta")
	b := w.tabAs(t, reviewer)

	t.Run("the inbox is oldest first, and filters and groups", func(t *testing.T) {
		dana, omar := w.attempt(t, "alpha", "dana"), w.attempt(t, "beta", "omar")
		first, second, third := ask(t, dana, echo, `{"ticket":1}`), ask(t, omar, send, `{"to":{"id":"x"}}`), ask(t, dana, echo, `{}`)
		b.open(t, "/", "3 waiting", "ticket 1", `to.id "x"`)
		b.wantRows(t, first, second, third)
		b.choose(t, "group", "user")
		if page := b.press(t, "Filter"); page.URL != w.origin+"/?group=user" {
			t.Errorf("the filters lead to %s", page.URL)
		}
		b.wantRows(t, first, third, second)
		b.press(t, "Show only these")
		b.wantRows(t, first, third)
		b.press(t, "Clear")
		b.choose(t, "workspace", "beta")
		b.fill(t, "[name=tool]", send)
		b.press(t, "Filter")
		b.wantRows(t, second)
	})

	t.Run("the inbox is live, and nothing moves", func(t *testing.T) {
		a := w.attempt(t, "alpha", "live")
		b.open(t, "/?user=live")
		first := ask(t, a, echo, `{"n":1}`)
		b.await(t, row(first), echo)
		second := ask(t, a, echo, `{"n":2}`)
		b.await(t, row(second), echo)
		b.click(t, row(first)+" input")
		b.click(t, row(second)+" input")
		before := b.find(t, row(second), "")

		w.Deny(t, first)
		third := ask(t, a, echo, `{"n":3}`)
		b.await(t, row(first), "Denied by")
		b.await(t, row(third), echo)
		if after := b.find(t, row(second), ""); after != before {
			t.Errorf("a call moved from %v to %v", before, after)
		}
		b.wantRows(t, first, second, third)
		b.press(t, "Review ticked")
		b.wantRows(t, second)
	})

	t.Run("a call shows what a decision needs, and is approved with a reason", func(t *testing.T) {
		const arguments = `{"body":"Hello,\nworld","amount":1250,"cc":["a","b"]}`
		a := w.attempt(t, "alpha", "mei")
		op := ask(t, a, send, arguments)
		b.open(t, "/?user=mei")
		b.press(t, send)
		wantText(t, b.text(t, "main"), "mei", "tidy up", w.Worker("alpha").ID, "Sends a note.", "mcp.example.com",
			"Credential\nNone", "Read-only\nNot marked", "m left", "Hello,\nworld", "amount\n1250", "[1]\nb")
		b.fill(t, "[name=reason]", "checked with Mei")
		if page := b.press(t, "Approve").want(t, http.StatusOK, "Approved "+send); page.URL != w.origin+"/?user=mei" {
			t.Errorf("the decision led to %s", page.URL)
		}
		event := w.AuditEvents(t, &policyv1.ReadAuditRequest{OperationId: op.GetId(), Action: "operation.approved"})[0]
		if event.GetActor() != reviewer.ID || event.GetDetail()["note"] != "checked with Mei" {
			t.Errorf("the audit has %v", event)
		}
		harness.WantState(t, a.Call(t, send, arguments, op.GetIdempotencyKey()), succeeded)
	})

	t.Run("by keyboard alone", func(t *testing.T) {
		a := w.attempt(t, "alpha", "keys")
		first, second := ask(t, a, echo, `{"n":1}`), ask(t, a, echo, `{"text":%q}`, strings.Repeat("line\n", 100))
		b.open(t, "/?user=keys")
		b.keys(t, "jj")
		b.load(t, typing(enter))
		b.settle(t)
		// The first keys only page down through the arguments.
		presses := 0
		for ; b.count(t, ".chosen") == 0 && presses < 20; presses++ {
			b.keys(t, "d")
		}
		if b.keys(t, enter); presses < 2 {
			t.Fatal("a key skipped the arguments")
		}
		w.wantState(t, second, awaiting)
		b.keys(t, "too long")
		b.load(t, typing(enter)).want(t, http.StatusOK, "Denied")
		wantText(t, w.wantState(t, second, denied).GetMessage(), "too long")

		b.keys(t, "jx")
		b.load(t, typing("r"))
		b.settle(t)
		b.keys(t, "a")
		b.load(t, typing(enter)).want(t, http.StatusOK, "Approved 1 call")
		w.wantState(t, first, approved)
	})

	t.Run("Enter in the reason chooses nothing", func(t *testing.T) {
		op := ask(t, w.attempt(t, "alpha", "enter"), echo, `{}`)
		b.open(t, "/calls/"+op.GetId())
		b.fill(t, "[name=reason]", "not this one")
		b.keys(t, enter)
		b.press(t, "Deny").want(t, http.StatusOK, "Denied")
		approvals := &policyv1.ReadAuditRequest{OperationId: op.GetId(), Action: "operation.approved"}
		if events := w.AuditEvents(t, approvals); len(events) > 0 {
			t.Errorf("the call was approved first: %v", events)
		}
	})

	t.Run("a ticked set is shown whole, and only what stays ticked is decided", func(t *testing.T) {
		a := w.attempt(t, "alpha", "set")
		_, arguments := lose(t, a)
		long := ask(t, a, echo, `{"text":"%sEND"}`, strings.Repeat("word ", 600))
		unticked, twin := ask(t, a, echo, `{"n":2}`), ask(t, a, send, "%s", arguments)
		b.open(t, "/?user=set", "Has a twin")
		b.click(t, "[data-tick-all]")
		b.press(t, "Review ticked").want(t, http.StatusOK, "word END", "This call has a twin")
		b.click(t, row(unticked)+" input")
		b.press(t, "Approve ticked").want(t, http.StatusOK, "Approved 1 call")
		w.wantState(t, long, approved)
		b.wantRows(t, unticked, twin)
	})

	t.Run("a call that someone else decides says so", func(t *testing.T) {
		op := ask(t, w.attempt(t, "alpha", "late"), echo, `{}`)
		b.open(t, "/calls/"+op.GetId())
		before := b.find(t, "[value=deny]", "")
		w.Approve(t, op)
		b.await(t, "[data-fate]", "Approved by")
		if after := b.find(t, "[value=deny]", ""); after != before || b.count(t, "[data-choice]:enabled") > 0 {
			t.Errorf("the buttons still work, or moved from %v to %v", before, after)
		}
	})

	t.Run("allowing calls like one pins the chosen arguments, and offers those that wait", func(t *testing.T) {
		a := w.attempt(t, "beta", "allow")
		const arguments = `{"folder":%q,"query":%q}`
		first, other, second := ask(t, a, echo, arguments, "public", "a"), ask(t, a, echo, arguments, "secret", "a"),
			ask(t, a, echo, arguments, "public", "b")
		b.open(t, "/calls/"+first.GetId())
		b.press(t, "Allow calls like this")
		b.click(t, "[name=pin][value='1']")
		b.press(t, "Allow, and").want(t, http.StatusOK)
		b.wantRows(t, first, second)
		b.press(t, "Approve ticked").want(t, http.StatusOK, "Approved 2 calls")
		w.wantState(t, second, approved)
		w.wantState(t, other, awaiting)
		harness.WantState(t, a.Call(t, echo, `{"folder":"public","query":"new"}`, rand.Text()), succeeded)
		ask(t, a, echo, arguments, "secret", "new")
		ask(t, a, echo, `{"folder":"public","delete":true}`)
	})

	t.Run("on a phone", func(t *testing.T) {
		op, phone := ask(t, w.attempt(t, "alpha", "phone"), echo, `{"text":%q}`, strings.Repeat("x", 300)), w.tabAs(t, reviewer)
		phone.becomePhone(t)
		phone.open(t, "/?user=phone")
		phone.press(t, echo)
		if button := phone.find(t, "[value=approve]", ""); button.Height < 40 || button.X+button.Width > 375 {
			t.Errorf("the button is at %v", button)
		}
		phone.press(t, "Approve")
		w.wantState(t, op, approved)
	})

	t.Run("without script", func(t *testing.T) {
		op, plain := ask(t, w.attempt(t, "alpha", "plain"), echo, `{}`), w.tab(t)
		must(chromedp.Call(plain.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
		plain.visit(t, w.link(t, reviewer))
		plain.press(t, "Continue")
		plain.click(t, row(op)+" input")
		plain.press(t, "Review ticked")
		plain.press(t, "Approve ticked")
		w.wantState(t, op, approved)
	})
}

func (w browsing) testSettling(t *testing.T) {
	b, a := w.tabAs(t, w.Reviewer("alpha")), w.attempt(t, "alpha", "settle")
	lost, _ := lose(t, a)
	b.press(t, "Ambiguous")
	b.press(t, send).want(t, http.StatusOK, lost.GetId(), "may have taken effect")
	b.fill(t, "[name=reason]", "the note arrived")
	b.press(t, "It took effect").want(t, http.StatusOK, "the note arrived")
	w.wantState(t, lost, succeeded)

	comment := w.loseComment(t, a)
	b.open(t, "/calls/"+comment.GetId(), "GitHub connector")
	b.press(t, "Look for the comment").want(t, http.StatusOK, "The call is succeeded")
	w.wantState(t, comment, succeeded)
}
