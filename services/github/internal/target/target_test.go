package target

import (
	"flag"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMalformedRepositoriesAreRefused(t *testing.T) {
	for _, text := range []string{
		"", "acme", "acme/", "/widgets", "acme/widgets/issues", "acme/.", "acme/..", "../widgets", "acme/*", "*/*",
		"acme/widgets\n", " acme/widgets", "acme/widgets?x=1", "acme/widgets#7", "acme/wid%2Fgets", "acme/widgets.git",
		"https://github.com/acme/widgets", "-acme/widgets", "ac.me/widgets",
		"acme/\u212Ait", // The Kelvin sign lower-cases to k.
		strings.Repeat("a", 40) + "/b", "a/" + strings.Repeat("b", 101),
	} {
		if got, err := ParseRepository(text); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}

func TestRepositoriesAreComparedWithoutCase(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[A-Za-z0-9][A-Za-z0-9_-]{0,38}/[A-Za-z0-9._-]{0,99}[0-9_-]`).Draw(t, "name")
		got, err := ParseRepository(text)
		upper, _ := ParseRepository(strings.ToUpper(text))
		if err != nil || got != upper || got.String() != strings.ToLower(text) {
			t.Fatalf("got %s and %s, error %v", got, upper, err)
		}
	})
}

func FuzzParseRepository(f *testing.F) {
	f.Add("Acme/Widgets.js")
	f.Add("acme/..")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseRepository(text)
		if err != nil {
			return
		}
		want := "/repos/" + r.String()
		if u, err := url.Parse(want); err != nil || path.Clean(u.EscapedPath()) != want || strings.Count(want, "/") != 3 {
			t.Fatalf("%q is not two plain path segments", r)
		}
	})
}
