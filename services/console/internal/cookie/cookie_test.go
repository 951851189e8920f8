package cookie

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func named(secret, host, name string) Named[string] {
	jar, err := NewJar(strings.Repeat(secret, minKeyBytes), &url.URL{Scheme: "https", Host: host})
	if err != nil {
		panic(err)
	}
	return Named[string]{jar, name, time.Hour}
}

var session = named("k", "lumen.example.com", "session")

func set(t testing.TB, value string) *http.Cookie {
	w := httptest.NewRecorder()
	if err := session.Set(w, value); err != nil {
		t.Fatal(err)
	}
	return w.Result().Cookies()[0]
}

func get(n Named[string], value string) (string, bool) {
	return n.Get(&http.Request{Header: http.Header{"Cookie": {"__Host-lumen_" + n.Name + "=" + value}}})
}

func TestACookieOpensOnlyUnderItsKeyOriginAndName(t *testing.T) {
	c := set(t, "kim")
	if got, _ := get(session, c.Value); got != "kim" || c.Name != "__Host-lumen_session" || !c.Secure || !c.HttpOnly {
		t.Fatalf("%v holds %q", c, got)
	}
	for what, other := range map[string]Named[string]{
		"key":    named("x", "lumen.example.com", "session"),
		"origin": named("k", "other.example.com", "session"),
		"name":   named("k", "lumen.example.com", "next"),
	} {
		if _, ok := get(other, c.Value); ok {
			t.Errorf("it opens under another %s", what)
		}
	}
}

func TestACookieEndsEvenIfItsBrowserKeepsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := set(t, "kim")
		time.Sleep(time.Hour - time.Second)
		_, before := get(session, c.Value)
		time.Sleep(time.Second)
		if _, after := get(session, c.Value); !before || after {
			t.Errorf("it opens before its end: %t, and after: %t", before, after)
		}
	})
}

func TestAValueThatABrowserWouldDropIsRefused(t *testing.T) {
	if err := session.Set(httptest.NewRecorder(), strings.Repeat("x", maxBytes)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzNoCookieOpensAsAnotherValue(f *testing.F) {
	f.Add(set(f, "kim").Value)
	f.Fuzz(func(t *testing.T, value string) {
		if got, ok := get(session, value); ok && got != "kim" {
			t.Errorf("it opens as %q", got)
		}
	})
}
