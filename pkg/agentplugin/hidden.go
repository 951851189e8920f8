package agentplugin

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/platform/printable"
)

// noteHidden reports characters that a model reads and a reviewer does not see,
// and whether there were any.
func (f *findings) noteHidden(path string, text []byte, withLine bool) bool {
	count, first := 0, 0
	var previous rune
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if (r < ' ' || r > '~') && hides(previous, r, text[i+size:]) {
			if count++; count == 1 {
				first = i
			}
		}
		previous, i = r, i+size
	}
	if count == 0 {
		return false
	}
	where := ""
	if withLine {
		where = fmt.Sprintf(" at line %d", lineAt(text, first))
	}
	f.note(codeHidden, path, "%d in all, the first%s: %s", count, where, quote(excerpt(text[first:])))
	return true
}

// hides spares the joiner and the selector that make up an emoji, and adds the
// carriage return that overwrites a line.
func hides(previous, r rune, rest []byte) bool {
	const joiner = 0x200d
	next, _ := utf8.DecodeRune(rest)
	switch {
	case r == '\r':
		return next != '\n'
	case r == joiner:
		return len(rest) == 0 || !unicode.Is(unicode.So, next) || !isEmojiPart(previous)
	case isEmojiSelector(r):
		return isEmojiSelector(previous)
	}
	return printable.Hidden(r)
}

func isEmojiSelector(r rune) bool { return r == 0xfe0e || r == 0xfe0f }

func isEmojiPart(r rune) bool {
	return r > unicode.MaxASCII && (unicode.In(r, unicode.So, unicode.Sk) || isEmojiSelector(r))
}

// excerpt stops at a line's end, since another field's text may follow.
func excerpt(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte("\n"))
	end := 0
	for range 8 {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return string(text[:end])
}
