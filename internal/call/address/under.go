package address

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxDecodings is how many times a chain of proxies is thought to decode a path.
const maxDecodings = 4

// SameOrigin reports whether two URLs that passed a check of this package have one host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Hostname() == b.Hostname() && cmp.Or(a.Port(), "443") == cmp.Or(b.Port(), "443")
}

// Under reports whether every server would take an escaped path to be base, or
// something below it. The base is escaped too, and has no slash at its end.
func Under(base, path string) bool {
	roots, segments := strings.Split(base, "/"), strings.Split(path, "/")
	if len(segments) < len(roots) {
		return false
	}
	for i, root := range roots {
		if unescape(root) != unescape(segments[i]) {
			return false
		}
	}
	return !climbs(path)
}

// climbs looks for ".." as the most lenient server would: decoded again and
// again, with look-alike dots folded, a backslash for a slash, and each segment
// cut at a semicolon, a NUL or the like.
func climbs(path string) bool {
	for range maxDecodings {
		path = unescape(path)
	}
	if unescape(path) != path {
		return true
	}
	for segment := range strings.FieldsFuncSeq(norm.NFKC.String(path), func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		if strings.Map(withoutBlanks, segment) == ".." {
			return true
		}
	}
	return false
}

func withoutBlanks(r rune) rune {
	if r <= ' ' {
		return -1
	}
	return r
}

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// unescape leaves a stray percent sign as it is, where url.PathUnescape gives up.
func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(found string) string {
		b, _ := strconv.ParseUint(found[1:], 16, 8)
		return string([]byte{byte(b)})
	})
}
