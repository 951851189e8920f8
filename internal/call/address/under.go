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

// Under reports whether even a lenient server would take an escaped path to be base,
// or something below it. The base is escaped too, and has no slash at its end.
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
	path = norm.NFKC.String(overlong.Replace(path))
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		if strings.Map(withoutBlanks, segment) == ".." {
			return true
		}
	}
	return false
}

// overlong are dots and slashes in overlong UTF-8, which some servers decode.
var overlong = strings.NewReplacer(
	"\xc0\xae", ".", "\xe0\x80\xae", ".", "\xf0\x80\x80\xae", ".",
	"\xc0\xaf", "/", "\xe0\x80\xaf", "/", "\xf0\x80\x80\xaf", "/",
	"\xc1\x9c", "/", "\xe0\x81\x9c", "/", "\xf0\x80\x81\x9c", "/",
)

func withoutBlanks(r rune) rune {
	if r <= ' ' {
		return -1
	}
	return r
}

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}|%[uU][0-9A-Fa-f]{4}`)

// unescape leaves a stray percent sign as it is, where url.PathUnescape gives up.
// It also reads %u002e, as IIS and Jetty do.
func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(found string) string {
		n, _ := strconv.ParseUint(strings.TrimLeft(found, "%uU"), 16, 16)
		if len(found) > len("%2e") {
			return string(rune(n))
		}
		return string([]byte{byte(n)})
	})
}
