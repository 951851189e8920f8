package echo_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/services/apis/internal/echo"
)

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

// escapings are how servers write text.
var escapings = map[string]func(string) string{
	"plain": func(s string) string { return s },
	"query": url.QueryEscape,
	"path":  url.PathEscape,
	"lower-case URL": func(s string) string {
		return regexp.MustCompile(`%..`).ReplaceAllStringFunc(url.QueryEscape(s), strings.ToLower)
	},
	"JSON":       inJSON,
	"PHP's JSON": func(s string) string { return strings.ReplaceAll(inJSON(s), "/", `\/`) },
	"HTML":       html.EscapeString,
	"JSON, every character": func(s string) (out string) {
		for _, unit := range utf16.Encode([]rune(s)) {
			out += fmt.Sprintf(`\u%04X`, unit)
		}
		return out
	},
}

func check(t *testing.T, property func(*rapid.T)) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

func escaping(t *rapid.T) func(string) string {
	return escapings[rapid.SampledFrom([]string{
		"plain", "query", "path", "lower-case URL", "JSON", "PHP's JSON", "HTML", "JSON, every character",
	}).Draw(t, "escaping")]
}

func secrets() *rapid.Generator[string] {
	return rapid.StringMatching(`[g-z]{4}[a-zA-Z0-9/+="'<>~:é😀_.-]{4,20}[g-z]{4}`)
}

func TestASecretIsBlankedUnderAnyThreeEscapingsAndTheRestIsKept(t *testing.T) {
	check(t, func(t *rapid.T) {
		secret, a, b, c := secrets().Draw(t, "secret"), escaping(t), escaping(t), escaping(t)
		write := func(text string) string { return a(b(c(text))) }
		got := string(echo.New(secret).Clean([]byte(write("before/" + secret + "/after"))))
		if want := write("before/") + echo.Blank + write("/after"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestASecretThatLooksEscapedIsBlankedUnderOneEscaping(t *testing.T) {
	for _, secret := range []string{`pa%41ss/"word`, `back\\slash\n"/`, `a&amp;b "c" d`, `100% su/re+x`} {
		for name, write := range escapings {
			if got := string(echo.New(secret).Clean([]byte("(" + write(secret) + ")"))); got != "("+echo.Blank+")" {
				t.Errorf("%s, %s: got %s", secret, name, got)
			}
		}
	}
}

func TestASecretIsBlankedInBase64WhereverItLies(t *testing.T) {
	check(t, func(t *rapid.T) {
		secret := secrets().Draw(t, "secret")
		alphabet := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "alphabet")
		before, after := rapid.IntRange(0, 5).Draw(t, "before"), rapid.IntRange(0, 5).Draw(t, "after")
		encoded := alphabet.EncodeToString([]byte(strings.Repeat("<", before) + secret + strings.Repeat(">", after)))
		if rapid.Bool().Draw(t, "wrapped") {
			encoded = encoded[:10] + "\r\n" + encoded[10:]
		}
		write := escaping(t)
		left, right, found := strings.Cut(string(echo.New(secret).Clean([]byte(write(encoded)))), echo.Blank)
		// What stays is the neighbours, with the few bits of the secret that share a character with them.
		if !found || len(left) > len(write(encoded[:(8*before+5)/6])) || len(right) > len(write("////////////")) {
			t.Fatalf("%s became %s…%s", encoded, left, right)
		}
	})
}

func FuzzClean(f *testing.F) {
	f.Add([]byte(`{"a":"s3cr\u0065t%2Fkey \ud83d\ude00 &amp; %zz \"`), "s3cret/key")
	f.Fuzz(func(t *testing.T, text []byte, secret string) {
		original := bytes.Clone(text)
		got := echo.New(secret).Clean(text)
		for part := range bytes.SplitSeq(got, []byte(echo.Blank)) {
			if secret != "" && bytes.Contains(part, []byte(secret)) {
				t.Fatalf("%q holds %q", got, secret)
			}
		}
		if !bytes.Equal(text, original) || !bytes.Contains(got, []byte(echo.Blank)) && !bytes.Equal(got, text) {
			t.Fatalf("%q became %q", original, got)
		}
	})
}

func BenchmarkClean(b *testing.B) {
	blanker := echo.New("sk_live_4eC39HqLyjWDarjtT1zdp7dc")
	for name, item := range map[string]string{
		"plain":   `{"id":"in_1234","total":4200,"status":"paid","customer":"Ada Lovelace"},`,
		"escaped": `{"id":"in_1234","note":"a\nb \"c\"","url":"https:\/\/example.com\/?a=%2F&b=%252F"},`,
	} {
		text := bytes.Repeat([]byte(item), 1<<20/len(item))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				blanker.Clean(text)
			}
		})
	}
}
