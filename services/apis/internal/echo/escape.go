package echo

import (
	"bytes"
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// starts holds each byte that next may read as other than itself.
const starts = "%\\&\r\n"

// maxEntityBytes bounds an HTML character reference.
const maxEntityBytes = 10

// unescape undoes one layer of escapes, wherever they are. The libraries'
// decoders refuse a text that is not wholly theirs, and do not say where each
// byte came from. The result is shorter than text, or is text.
func unescape(text []byte) []byte {
	if !bytes.ContainsAny(text, starts) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for len(text) > 0 {
		meaning, width := next(text)
		plain, text = append(plain, meaning...), text[width:]
	}
	return plain
}

// next reads what text starts with: an escape of a URL, JSON or HTML, a line
// break, which base64 may have anywhere, or one byte that stands for itself.
func next(text []byte) (meaning []byte, width int) {
	switch text[0] {
	case '\r', '\n':
		return nil, 1
	case '%':
		if b, ok := hex(text, 1, 2); ok {
			return []byte{byte(b)}, 3
		}
	case '\\':
		return backslash(text)
	case '&':
		entity := text[:1+bytes.IndexByte(text[:min(len(text), maxEntityBytes)], ';')]
		if plain := html.UnescapeString(string(entity)); utf8.RuneCountInString(plain) == 1 && len(plain) < len(entity) {
			return []byte(plain), len(entity)
		}
	}
	return text[:1], 1
}

func backslash(text []byte) (meaning []byte, width int) {
	if r, ok := unicodeEscape(text); ok {
		if low, ok := unicodeEscape(text[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf8.AppendRune(nil, utf16.DecodeRune(r, low)), 12
		}
		return utf8.AppendRune(nil, r), 6
	}
	if len(text) > 1 {
		if i := strings.IndexByte(`\/"'nrt`, text[1]); i >= 0 {
			return escaped[i : i+1], 2
		}
	}
	return text[:1], 1
}

var escaped = []byte("\\/\"'\n\r\t")

func unicodeEscape(text []byte) (rune, bool) {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0, false
	}
	return hex(text, 2, 4)
}

func hex(text []byte, at, digits int) (rune, bool) {
	if len(text) < at+digits || len(bytes.Trim(text[at:at+digits], "0123456789abcdefABCDEF")) > 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[at:at+digits]), 16, 16)
	return rune(n), err == nil
}
