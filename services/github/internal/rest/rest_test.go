package rest

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
)

func TestBaseURLIsHTTPSWithNothingButAHostAndAPath(t *testing.T) {
	for text, want := range map[string]string{
		"https://git.example/api/v3/": "https://git.example/api/v3", "https://git.example:8443": "https://git.example:8443",
		"http://git.example": "", "git.example": "", "https://x:secret@git.example": "", "https://git.example?a=b": "", "https://git.example#a": "", "https:///api": "",
	} {
		var got string
		if u, err := ParseBaseURL(text); err == nil {
			got = u.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func exampleClient() *Client { return &Client{base: &url.URL{Scheme: "https", Host: "git.example"}} }

func TestNextPageIsOnTheOriginOrAnError(t *testing.T) {
	for header, want := range map[string]string{
		``: "last",
		`<https://git.example/a?page=1>; rel="prev"`:                                                                     "last",
		`<https://git.example/a?p=1>; rel="prev", <https://git.example/b?p=3,4>; rel="next"`:                             "https://git.example/b?p=3,4",
		`<https://GIT.example:443/repositories/1>;rel=next`:                                                              "https://GIT.example:443/repositories/1",
		`<https://other.example/a>; rel="next"`:                                                                          "UPSTREAM_REDIRECT",
		`<https://git.example:8443/a>; rel="next"`:                                                                       "UPSTREAM_REDIRECT",
		`<http://git.example:443/a>; rel="next"`:                                                                         "UPSTREAM_REDIRECT",
		`<https://git.example@other.example/a>; rel="next"`:                                                              "UPSTREAM_REDIRECT",
		`<https://git.example/a>; rel="prev", https://git.example/b; rel="next"`:                                         "UPSTREAM_MALFORMED",
		`<https://git.example/a>; rel="last next"`:                                                                       "https://git.example/a",
		`<https://docs.example/x>; rel="deprecation"; type="text/html"`:                                                  "last",
		`<https://docs.example/x>; rel="alternate successor-version"; type=text/html, <https://git.example/b>; REL=Next`: "https://git.example/b",
		`<https://git.example/a>; title="x, <y>; rel=\"next\""; rel="prev"; rel="next"`:                                  "last",
		`<https://git.example/a>; results="true"; crossorigin; rel="next"; cursor="0:1",`:                                "https://git.example/a",
		`<https://git.example/a>; rel="next`:                                                                             "UPSTREAM_MALFORMED",
	} {
		got := "last"
		if next, err := exampleClient().nextPage(http.Header{"Link": {header}}, 0); err != nil {
			got = fault.Name(fault.ReasonOf(err))
		} else if next != nil {
			got = next.url
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", header, got, want)
		}
	}
}

func FuzzNextPage(f *testing.F) {
	f.Add(`<https://git.example/a?p=1>; rel="prev", <https://git.example/b>; rel="next"`)
	f.Fuzz(func(t *testing.T, header string) {
		if next, _ := exampleClient().nextPage(http.Header{"Link": {header}}, 0); next != nil {
			if u, err := url.Parse(next.url); err != nil || address(u) != "git.example:443" {
				t.Fatalf("would fetch %q", next.url)
			}
		}
	})
}

func TestWaitIsWhatGitHubStatesByItsOwnClock(t *testing.T) {
	now := time.Now()
	theirs := now.Add(-20 * time.Minute).Truncate(time.Second)
	reset := strconv.FormatInt(theirs.Unix()+90, 10)
	for want, header := range map[time.Duration]http.Header{
		0:                {"X-Ratelimit-Remaining": {"12"}, "X-Ratelimit-Reset": {reset}, "Retry-After": {"-5"}},
		time.Second:      {"Retry-After": {"0"}},
		7 * time.Second:  {"Retry-After": {"7"}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}},
		90 * time.Second: {"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}, "Date": {theirs.UTC().Format(http.TimeFormat)}},
		time.Hour:        {"Retry-After": {"4000000000"}},
	} {
		if got, _ := statedWait(header, now); got != want {
			t.Errorf("%v: got %s, want %s", header, got, want)
		}
	}
}

func TestUnstatedWaitDoublesUntilARequestSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := &throttle{accounts: map[string]pause{}}
		for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
			limits.refused("acme", nil)
			if got := limits.refused("acme", nil); got != want {
				t.Fatalf("waits %s, want %s", got, want)
			}
			if limits.check("acme") == nil || limits.check("other") != nil {
				t.Fatal("the pause must hold for its account alone")
			}
			time.Sleep(want + time.Second)
			if err := limits.check("acme"); err != nil {
				t.Fatal(err)
			}
		}
		limits.succeeded("acme", nil)
		if got := limits.refused("acme", nil); got != time.Minute {
			t.Errorf("after a success it waits %s", got)
		}
	})
}
