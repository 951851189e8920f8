package toolsearch

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

// maxWordBytes leaves out hashes and encoded data, which nobody searches for.
const maxWordBytes = 40

var (
	// Scripts without spaces are searched by character.
	word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+|\pN+`)
	// caseChange finds the joints of getUser and of HTTPServer.
	caseChange = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
)

// stems returns the stems of a text's words, less stop words. A word such as
// GitHub counts both whole and in its parts, since people write it both ways.
func stems(text string) []string {
	var out []string
	add := func(w string) {
		if w = strings.ToLower(w); len(w) <= maxWordBytes && !english.IsStopWord(w) {
			out = append(out, english.Stem(w, true))
		}
	}
	for _, w := range word.FindAllString(text, -1) {
		add(w)
		if _, first := utf8.DecodeRuneInString(w); w[first:] == strings.ToLower(w[first:]) {
			continue
		}
		if parts := strings.Fields(caseChange.ReplaceAllString(w, "$1$3 $2$4")); len(parts) > 1 {
			for _, part := range parts {
				add(part)
			}
		}
	}
	return out
}

func head(text string, limit int) string { return text[:min(len(text), limit)] }
