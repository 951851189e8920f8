package tool

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func sized(bytes int) string { return `{"a":"` + strings.Repeat("x", bytes-8) + `"}` }

func TestTheArgumentsDigestIsPinnedAndIgnoresSpelling(t *testing.T) {
	const want = "sha256:a94f77f44efe815b00e6f56502be797a7b5501c9f6fecdb5d45af72ffca183de"
	for _, text := range []string{
		`{"a":1.50,"n":9007199254740993,"text":"é\n"}`,
		"{\r\n  \"text\": \"\\u00e9\\u000a\",\r\n  \"n\": 9007199254740993, \"a\": 1.50\r\n}\r\n",
	} {
		arguments, err := ParseArguments(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := arguments.Digest("notes/main/echo"); err != nil || got.String() != want {
			t.Errorf("%s has the digest %s, %v", text, got, err)
		}
	}
}

func TestArgumentsAreTakenUpToTheirLimits(t *testing.T) {
	for text, want := range map[string]string{"": "{}", nested(MaxArgumentDepth): nested(MaxArgumentDepth), sized(MaxArgumentBytes): sized(MaxArgumentBytes)} {
		if got, err := ParseArguments(text); err != nil || string(got) != want {
			t.Errorf("%.80s gave %.80s, %v", text, got, err)
		}
	}
	if _, err := ParseArguments(sized(MaxArgumentBytes + 1)); fault.ReasonOf(err) != corev1.Reason_REASON_LIMIT_EXCEEDED {
		t.Errorf("one byte too many gave %v", err)
	}
}

var notArguments = []string{
	" ", "null", "[]", `"{}"`, "{", "{} {}", "{}x", `{"a":1,"a":1}`, `{"a":{"b":1,"\u0062":2}}`, "{\"a\":\"\xff\"}", `{"a":"\ud800"}`,
	"{\"a\":\"\x00\"}", nested(MaxArgumentDepth + 1),
}

func TestArgumentsAreOneUnambiguousObject(t *testing.T) {
	for _, text := range notArguments {
		if got, err := ParseArguments(text); fault.ReasonOf(err) != corev1.Reason_REASON_INVALID_ARGUMENTS {
			t.Errorf("%.80q gave %.80q, %v", text, got, err)
		}
	}
}

func TestARefusalOfArgumentsIsShortHoweverLongTheirKeys(t *testing.T) {
	key := `"` + strings.Repeat("k", 100_000) + `"`
	if _, err := ParseArguments("{" + key + ":1," + key + ":2}"); err == nil || len(err.Error()) > MaxMessageBytes {
		t.Errorf("got %.100v", err)
	}
}

func FuzzParseArguments(f *testing.F) {
	for _, text := range append(notArguments, `{"b":[1.0,"\u0000"], "a":{}}`) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		arguments, err := ParseArguments(text)
		if err != nil {
			if !fault.Is(err) || !utf8.ValidString(err.Error()) {
				t.Errorf("a caller cannot be told %q", err)
			}
			return
		}
		// Policy parses what the adapter parsed, and must find the same text.
		if again, err := ParseArguments(string(arguments)); err != nil || again != arguments {
			t.Errorf("%s became %s, %v", arguments, again, err)
		}
		if _, err := arguments.Digest("id"); err != nil || arguments[0] != '{' || Storable(string(arguments), MaxArgumentBytes) != string(arguments) {
			t.Errorf("%q cannot be recorded: %v", arguments, err)
		}
	})
}

func TestAKeyIsShortPrintableASCII(t *testing.T) {
	for key, valid := range map[string]bool{
		"k": true, "! ~": true, strings.Repeat("k", MaxKeyBytes): true,
		"": false, "k\n": false, "\x7f": false, "é": false, "\xff": false, strings.Repeat("k", MaxKeyBytes+1): false,
	} {
		if err := CheckKey(key); (err == nil) != valid {
			t.Errorf("%q: %v", key, err)
		}
	}
}
