package adapter_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
)

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestATokenIsReplacedBeforeItExpires(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(oauth)
	f.issueBy(answering(http.StatusOK, `{"access_token":"brief","expires_in":"1"}`))
	f.want("c0", "")
	f.issueBy(answering(http.StatusOK, `{"access_token":"with-no-expiry"}`))
	time.Sleep(800 * time.Millisecond)
	f.want("c0", "")
	f.want("c0", "")
	if got := f.last().Header.Get("Authorization"); got != "Bearer with-no-expiry" || len(f.received("/token")) != 2 {
		t.Errorf("sent %s after %d token requests", got, len(f.received("/token")))
	}
}

func TestAnIssuerThatWantsTheSecretInTheFormGetsItThere(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(oauth)
	f.issueBy(func(w http.ResponseWriter, r *http.Request) {
		if r.PostForm.Get("client_secret") != "the-secret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"access_token":"t"}`)
	})
	f.want("c0", "")
}

func TestCallersShareOneFailedFetchAndNothingIsSent(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		reason string
	}{
		"refused":     {answering(http.StatusUnauthorized, `{"error":"invalid_client"}`), "CREDENTIAL_REJECTED"},
		"down":        {answering(http.StatusServiceUnavailable, "<html>"), "UPSTREAM_ERROR"},
		"throttled":   {answering(http.StatusTooManyRequests, ""), "RATE_LIMITED"},
		"moved":       {answering(http.StatusTemporaryRedirect, ""), "UPSTREAM_REDIRECT"},
		"no token":    {answering(http.StatusOK, `{}`), "UPSTREAM_MALFORMED"},
		"a new line":  {answering(http.StatusOK, `{"access_token":"a\r\nHost: b"}`), "UPSTREAM_MALFORMED"},
		"not a reply": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "RESPONSE_LOST"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, true, []string{public})
			f.connect(oauth)
			f.issueBy(c.answer)
			var callers sync.WaitGroup
			for range 12 {
				callers.Go(func() {
					if why := fault.From(f.send(callOf("c0"))); fault.Name(why.Reason) != c.reason || why.Metadata[fault.RetryAfter] == "" {
						t.Errorf("got %+v", why)
					}
				})
			}
			callers.Wait()
			// A fetch tries the secret in the header and then in the form, and a slow machine may outlast a pause.
			if got := len(f.received("/token")); got > 8 || len(f.received("/v2/items"))+len(f.received("/elsewhere")) > 0 {
				t.Errorf("%d token requests, and %d calls", got, len(f.received("/v2/items")))
			}
		})
	}
}

func TestACallerWhoLeavesDuringAFetchFailsNobodyElse(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(oauth)
	ctx, cancel := context.WithCancel(t.Context())
	f.issueBy(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	request, err := f.adapter.Prepare(callOf("c0"))
	f.check(err)
	defer request.Close()
	if err := request.Connect(ctx); fault.Name(fault.ReasonOf(err)) != "CANCELLED" {
		t.Errorf("got %v", err)
	}
	f.issueBy(nil)
	f.want("c0", "")
}

func TestAnIssuerIsToldTheAudienceOrResourceOnlyIfThereIsOne(t *testing.T) {
	f := start(t, true, []string{public})
	for i, c := range []struct{ keys, form string }{
		{"", "grant_type=client_credentials&scope=a+b"},
		{"audience: billing,", "audience=billing&grant_type=client_credentials&scope=a+b"},
		{"resource: 'urn:billing',", "grant_type=client_credentials&resource=urn%3Abilling&scope=a+b"},
	} {
		f.connect(strings.Replace(oauth, "scopes:", c.keys+" scopes:", 1))
		if f.want("c0", ""); f.received("/token")[i].PostForm.Encode() != c.form {
			t.Errorf("%q: asked with %s", c.keys, f.received("/token")[i].PostForm.Encode())
		}
	}
}
