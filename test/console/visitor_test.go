package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

// user is someone who is signed in, through a browser or without one.
type user interface {
	get(t testing.TB, path string) reply
	// post sends fields, with the session's token, as a form of the console would.
	post(t testing.TB, path string, fields ...string) reply
}

type reply struct {
	Status    int
	Body, URL string
	header    http.Header
}

func (r reply) want(t testing.TB, status int, parts ...string) reply {
	t.Helper()
	if r.Status != status {
		_, main, _ := strings.Cut(r.Body, "<main")
		t.Fatalf("%s gave %d, want %d:\n%.2000s", r.URL, r.Status, status, main)
	}
	wantText(t, r.Body, parts...)
	return r
}

// field returns the value of a page's first input with a name.
func (r reply) field(name string) string {
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(r.Body)
	if found == nil {
		return ""
	}
	return found[1]
}

// visitor is an HTTP client with cookies.
type visitor struct {
	*http.Client
	origin string
}

func (w *world) visitor(t testing.TB) *visitor {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return &visitor{&http.Client{Jar: must(cookiejar.New(nil)), Transport: transport}, w.origin}
}

func (w *world) visitorAs(t testing.TB, c *harness.Client) *visitor {
	v := w.visitor(t)
	v.follow(t, w.link(t, c)).want(t, http.StatusOK)
	return v
}

// follow opens a one-time link, and presses its button.
func (v *visitor) follow(t testing.TB, link string) reply {
	page := v.get(t, link).want(t, http.StatusOK)
	return v.send(t, http.MethodPost, "/signin/link", values("token", page.field("token"), "next", page.field("next")))
}

func values(fields ...string) url.Values {
	all := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		all.Add(fields[i], fields[i+1])
	}
	return all
}

func (v *visitor) send(t testing.TB, method, address string, form url.Values, headers ...string) reply {
	t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.origin + address
	}
	request := must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.Do(request)
	check(t, err)
	defer response.Body.Close()
	return reply{response.StatusCode, string(must(io.ReadAll(response.Body))), response.Request.URL.String(), response.Header}
}

func (v *visitor) get(t testing.TB, path string) reply {
	t.Helper()
	return v.send(t, http.MethodGet, path, nil)
}

func (v *visitor) csrf(t testing.TB) string { return v.get(t, "/signin").field("csrf") }

func (v *visitor) post(t testing.TB, path string, fields ...string) reply {
	t.Helper()
	return v.send(t, http.MethodPost, path, values(append(fields, "csrf", v.csrf(t))...))
}

// staying returns the same visitor, who follows no redirect.
func (v *visitor) staying() *visitor {
	client := *v.Client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{&client, v.origin}
}
