package chaos

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// browser is a reviewer at the console, whose every request goes to any replica.
type browser struct {
	*run
	client *http.Client
}

func (r *run) signIn(workspace string) *browser {
	jar, _ := cookiejar.New(nil)
	b := &browser{r, &http.Client{Jar: jar, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	links := policyv1.NewSignInServiceClient(r.stack.Reviewer(workspace).Conn(harness.Policy))
	token := harness.Ask(r.t, links.IssueSignInLink, &policyv1.IssueSignInLinkRequest{}).GetToken()
	if status, _ := b.request(r.t.Context(), http.MethodPost, "/signin/link", url.Values{"token": {token}}); status != http.StatusSeeOther {
		r.t.Fatalf("signing in gave %d", status)
	}
	return b
}

// request returns the status, which is 0 for no answer, and the page's hidden fields.
func (b *browser) request(ctx context.Context, method, path string, form url.Values) (int, url.Values) {
	replica := b.stack.Process(harness.Console, rand.IntN(2))
	req, err := http.NewRequestWithContext(ctx, method, replica.WebURL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := b.client.Do(req)
	if err != nil {
		return 0, nil
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusInternalServerError {
		b.t.Errorf("the console answered %s %s with an internal error", method, path)
	}
	page, err := html.Parse(res.Body)
	if err != nil {
		return 0, nil
	}
	hidden := url.Values{}
	for node := range page.Descendants() {
		attributes := map[string]string{}
		for _, a := range node.Attr {
			attributes[a.Key] = a.Val
		}
		if attributes["type"] == "hidden" {
			hidden.Set(attributes["name"], attributes["value"])
		}
	}
	return res.StatusCode, hidden
}

// decide opens a call's page and presses a button. It reports whether the console said that it was done.
func (b *browser) decide(ctx context.Context, op *corev1.Operation, button string) bool {
	status, form := b.request(ctx, http.MethodGet, "/calls/"+op.GetId(), nil)
	if status != http.StatusOK {
		return false
	}
	form.Set("do", button)
	form.Set("reason", "chaos")
	if status, _ = b.request(ctx, http.MethodPost, "/calls/"+op.GetId(), form); status == http.StatusSeeOther {
		b.count("console: " + button)
	}
	return status == http.StatusSeeOther
}
