// Package printable makes untrusted text safe to show. Whatever could move a
// cursor, reorder a line or hide from its reader becomes a visible escape.
package printable

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Hidden reports whether r acts on text, or carries data, without being seen:
// a control, a bidi mark, a tag, a zero-width character or a variation
// selector. Tabs, line ends and the two selectors of emoji are ordinary text.
func Hidden(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r'
	}
	return !emojiSelector(r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func emojiSelector(r rune) bool { return r == 0xfe0e || r == 0xfe0f }

// hiddenAfter adds the emoji selectors that select nothing, since a run of
// them can spell a message.
func hiddenAfter(previous, r rune) bool {
	return Hidden(r) || emojiSelector(r) && !unicode.IsSymbol(previous)
}

// Line returns s as one line, with tabs, line ends, hidden characters and
// bytes that are not UTF-8 written as Go escapes.
func Line(s string) string { return escape(s, false) }

// Block is Line, but keeps tabs and line ends, CRLF included.
func Block(s string) string { return escape(s, true) }

func escape(s string, layout bool) string {
	var b strings.Builder
	b.Grow(len(s))
	var previous rune
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
			r = 0
		case layout && (r == '\t' || r == '\n' || strings.HasPrefix(s, "\r\n")):
			b.WriteRune(r)
		case r == '\t':
			b.WriteString(`\t`)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case !hiddenAfter(previous, r):
			b.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
		previous, s = r, s[size:]
	}
	return b.String()
}

// JSON returns JSON text with its hidden characters written as \u escapes. The
// value stays the same, as valid JSON holds them only inside strings.
func JSON(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	var previous rune
	for _, r := range text {
		if hiddenAfter(previous, r) {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		} else {
			b.WriteRune(r)
		}
		previous = r
	}
	return b.String()
}
