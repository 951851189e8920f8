package console_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestSigningInThroughAProvider(t *testing.T) {
	t.Parallel()
	w, p := newWorldWithProvider(t, harness.Options{Replicas: map[harness.Service]int{harness.Console: 2}})
	op := ask(t, w.attempt(t, "alpha", "dana"), echo, `{}`)
	signedOut := func(t *testing.T, v *visitor) { t.Helper(); v.staying().get(t, "/").want(t, http.StatusSeeOther) }

	t.Run("a link survives the sign-in, and the audit names the person and the console", func(t *testing.T) {
		v, path := w.visitor(t), "/calls/"+op.GetId()+"?back=%2F%3Ftool%3Dx"
		if page := v.logIn(t, v.get(t, path), "kim").want(t, http.StatusOK, "kim@example.org"); page.URL != w.origin+path {
			t.Fatalf("arrived at %s", page.URL)
		}
		// Another replica takes the session.
		v.origin = w.Process(harness.Console, 1).WebURL
		v.post(t, "/calls/"+op.GetId(), "call", shown(op), "do", "approve").want(t, http.StatusOK, "Approved")
		event := w.AuditEvents(t, &policyv1.ReadAuditRequest{OperationId: op.GetId(), Action: "operation.approved"})[0]
		if event.GetActor() != "kim@example.org" || event.GetDetail()["via"] != harness.Console.ID() {
			t.Errorf("the audit has %v", event)
		}
	})

	t.Run("each grant holds in its own workspaces, until it is removed", func(t *testing.T) {
		v, inBeta := w.visitor(t), ask(t, w.attempt(t, "beta", "dana"), echo, `{}`)
		v.logIn(t, v.get(t, "/"), "kim").want(t, http.StatusOK, inBeta.GetId())
		v.post(t, "/calls/"+inBeta.GetId(), "call", shown(inBeta), "do", "approve").want(t, http.StatusForbidden)
		w.wantState(t, inBeta, awaiting)
		w.EditPeople(t, func([]access.Grant) []access.Grant { return people[2:] })
		defer func() {
			w.EditPeople(t, func([]access.Grant) []access.Grant { return people })
			harness.Eventually(t, "the grant to return", func() bool { return v.get(t, "/").Status == http.StatusOK })
		}()
		harness.Eventually(t, "the removal", func() bool { return v.get(t, "/").Status == http.StatusForbidden })
	})

	t.Run("one group among hundreds grants a role", func(t *testing.T) {
		v := w.visitor(t)
		v.logIn(t, v.get(t, "/switches"), "sam").want(t, http.StatusOK, `value="suspend"`)
	})

	t.Run("someone with no grant is told whom to ask", func(t *testing.T) {
		v := w.visitor(t)
		v.logIn(t, v.get(t, "/"), "newcomer").want(t, http.StatusForbidden, "newcomer@example.org", "#lumen-help")
	})

	t.Run("an unverified address grants nothing", func(t *testing.T) {
		v := w.visitor(t)
		v.logIn(t, v.get(t, "/"), "impostor").want(t, http.StatusForbidden, "oidc:impostor", "no verified e-mail address")
	})

	t.Run("a sign-in finishes at any replica, but only in the browser that began it", func(t *testing.T) {
		v, other := w.visitor(t), w.visitor(t)
		back := v.callback(t, v.get(t, "/"), "kim")
		other.get(t, "/")
		other.get(t, back).want(t, http.StatusBadRequest, "another browser")
		signedOut(t, other)
		v.get(t, strings.Replace(back, w.origin, w.Process(harness.Console, 1).WebURL, 1)).want(t, http.StatusOK, "Inbox")
	})

	// The provider is asked with one parameter of another sign-in's.
	for _, parameter := range []string{"code_challenge", "nonce"} {
		t.Run("a code is bound to its "+parameter, func(t *testing.T) {
			v := w.visitor(t)
			begin := func() *url.URL { return must(url.Parse(v.staying().get(t, "/").header.Get("Location"))) }
			first, second := begin(), begin()
			query := first.Query()
			if query.Set(parameter, second.Query().Get(parameter)); query.Get("code_challenge_method") != "S256" {
				t.Fatalf("the provider is asked with %v", query)
			}
			first.RawQuery = query.Encode()
			v.logIn(t, v.get(t, first.String()), "kim").want(t, http.StatusForbidden, "did not confirm")
			signedOut(t, v)
		})
	}

	t.Run("UserInfo must be of the token's subject", func(t *testing.T) {
		p.otherSubject.Store(true)
		defer p.otherSubject.Store(false)
		v := w.visitor(t)
		v.logIn(t, v.get(t, "/"), "sam").want(t, http.StatusForbidden, "did not confirm")
	})

	t.Run("a sign-in leads nowhere else", func(t *testing.T) {
		for _, next := range []string{"//other.invalid/", "https://other.invalid/", `/\other.invalid`, "@other.invalid",
			".other.invalid"} {
			v := w.visitor(t)
			back := v.callback(t, v.get(t, "/signin?next="+url.QueryEscape(next)), "kim")
			if to := v.staying().get(t, back).header.Get("Location"); !strings.HasPrefix(to, w.origin+"/") {
				t.Errorf("next=%s leads to %s", next, to)
			}
		}
	})

	t.Run("no token or secret reaches the log", func(t *testing.T) {
		wantNoText(t, w.Process(harness.Console, 0).Log(), clientSecret, "eyJ")
	})
}

func (w *world) testLinks(t *testing.T) {
	reviewer := w.Reviewer("alpha")

	t.Run("a link works once, as its context's identity, and leads to the page that was asked for", func(t *testing.T) {
		var opened struct{ URL string }
		check(t, json.Unmarshal([]byte(reviewer.MustCLI(t, "console", "open", "--json")), &opened))
		v := w.visitor(t)
		v.get(t, "/drift?workspace=alpha").want(t, http.StatusUnauthorized, "lumen console open")
		// A preview in a chat spends nothing.
		w.visitor(t).get(t, opened.URL).want(t, http.StatusOK)
		if page := v.follow(t, opened.URL).want(t, http.StatusOK, reviewer.ID); page.URL != w.origin+"/drift?workspace=alpha" {
			t.Errorf("arrived at %s", page.URL)
		}
		w.visitor(t).follow(t, opened.URL).want(t, http.StatusNotFound, "has been used")
		v.post(t, "/signout").want(t, http.StatusOK, "signed out")
		v.get(t, "/").want(t, http.StatusUnauthorized)
	})

	t.Run("of racing browsers one gets in", func(t *testing.T) {
		token := must(url.Parse(w.link(t, reviewer))).Query().Get("token")
		var in atomic.Int32
		var racing sync.WaitGroup
		for range 8 {
			racing.Go(func() {
				if w.visitor(t).send(t, http.MethodPost, "/signin/link", values("token", token)).Status == http.StatusOK {
					in.Add(1)
				}
			})
		}
		if racing.Wait(); in.Load() != 1 {
			t.Errorf("%d got in", in.Load())
		}
	})

	t.Run("a link ends after a minute", func(t *testing.T) {
		link := w.link(t, reviewer)
		w.sql(t, "UPDATE sign_in_links SET expires_at = expires_at - interval '60s' RETURNING identity")
		w.visitor(t).follow(t, link).want(t, http.StatusNotFound, "more than a minute old")
	})

	t.Run("a worker gets none, and a session cannot get another", func(t *testing.T) {
		_, err := policyv1.NewSignInServiceClient(w.Worker("alpha").Conn(harness.Policy)).IssueSignInLink(t.Context(),
			&policyv1.IssueSignInLinkRequest{})
		harness.WantReason(t, err, corev1.Reason_REASON_ROLE_DENIED)
		asPerson := access.OnBehalf(t.Context(), access.Person{Identity: reviewer.ID})
		_, err = policyv1.NewSignInServiceClient(w.AsService(harness.Console).Conn(harness.Policy)).IssueSignInLink(asPerson, &policyv1.IssueSignInLinkRequest{})
		harness.WantReason(t, err, corev1.Reason_REASON_ROLE_DENIED)
	})
}
