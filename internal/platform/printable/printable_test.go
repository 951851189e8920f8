package printable_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/platform/printable"
)

func TestHiddenCharactersAreShown(t *testing.T) {
	for _, c := range []struct{ name, in, line, block string }{
		{"ordinary text", `héllo 世界 \n`, `héllo 世界 \n`, `héllo 世界 \n`},
		{"a terminal escape", "\x1b[2J", `\u001b[2J`, `\u001b[2J`},
		{"an 8-bit control", "\u009b2J\x7f", `\u009b2J\u007f`, `\u009b2J\u007f`},
		{"layout", "a\tb\nc\r\n", `a\tb\nc\r\n`, "a\tb\nc\r\n"},
		{"an overwritten line", "bad\rgood", `bad\rgood`, `bad\rgood`},
		{"bidi", "a\u202eb\u2066", `a\u202eb\u2066`, `a\u202eb\u2066`},
		{"zero width", "a\u200b\ufeff\u3164", `a\u200b\ufeff\u3164`, `a\u200b\ufeff\u3164`},
		{"tags", "\U000e0041", `\U000e0041`, `\U000e0041`},
		{"a line separator", "\u2028", `\u2028`, `\u2028`},
		{"an emoji", "⚠\ufe0f", "⚠\ufe0f", "⚠\ufe0f"},
		{"a run of selectors", "⚠\ufe0f\ufe0e\ufe01", "⚠\ufe0f" + `\ufe0e\ufe01`, "⚠\ufe0f" + `\ufe0e\ufe01`},
		{"bytes that are not UTF-8", "\x9b\xff", `\x9b\xff`, `\x9b\xff`},
	} {
		if got := printable.Line(c.in); got != c.line {
			t.Errorf("%s: Line = %q, want %q", c.name, got, c.line)
		}
		if got := printable.Block(c.in); got != c.block {
			t.Errorf("%s: Block = %q, want %q", c.name, got, c.block)
		}
	}
}

func FuzzEscapedTextHidesNothing(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b]0;x\a", "a\r\nb\r", "\U000e0041\u202e", "\xff\ufe0f", "\\\u200b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		line, block := printable.Line(s), printable.Block(s)
		if strings.ContainsAny(line, "\t\r\n") || strings.Contains(strings.ReplaceAll(block, "\r\n", ""), "\r") {
			t.Fatalf("%q keeps a control: %q, %q", s, line, block)
		}
		if both := line + block; !utf8.ValidString(both) || strings.ContainsFunc(both, printable.Hidden) {
			t.Fatalf("%q keeps a hidden character: %q", s, both)
		}
		if again := printable.Line(line); again != line {
			t.Fatalf("escaping twice changes %q to %q", line, again)
		}

		s = strings.ToValidUTF8(s, "?")
		text, err := json.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		shown := printable.JSON(string(text))
		var back string
		if err := json.Unmarshal([]byte(shown), &back); err != nil || back != s || strings.ContainsFunc(shown, printable.Hidden) {
			t.Fatalf("%q is shown as %s, which reads as %q (%v)", s, shown, back, err)
		}
	})
}
