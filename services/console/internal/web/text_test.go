package web

import (
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/platform/printable"
)

func FuzzMarkedTextHasNoMarkupAndLosesNothing(f *testing.F) {
	f.Add("<mark>U+202E</mark> \"'&amp; \u202e\r\n\U000e0041\x00")
	mark := regexp.MustCompile(`<mark>U\+([0-9A-F]+)</mark>`)
	f.Fuzz(func(t *testing.T, text string) {
		marked := string(markHidden(text))
		if strings.ContainsAny(mark.ReplaceAllString(marked, ""), `<>"'`) || strings.ContainsFunc(marked, printable.Hidden) {
			t.Fatalf("got %q", marked)
		}
		var back strings.Builder
		marks := mark.FindAllStringSubmatch(marked, -1)
		for i, part := range mark.Split(marked, -1) {
			if back.WriteString(html.UnescapeString(part)); i < len(marks) {
				code, _ := strconv.ParseInt(marks[i][1], 16, 32)
				fmt.Fprintf(&back, "%c", code)
			}
		}
		if utf8.ValidString(text) && back.String() != text {
			t.Errorf("%q reads back as %q", marked, back.String())
		}
	})
}
