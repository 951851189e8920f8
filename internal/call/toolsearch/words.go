package toolsearch

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWordBytes leaves out hashes and encoded data, which nobody searches for.
const maxWordBytes = 40

var (
	// Scripts without spaces are searched by character.
	word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|(?:[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\pM*)+|\pN+`)
	// caseChange finds the joints of getUser and of HTTPServer.
	caseChange = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	accent     = regexp.MustCompile(`[\x{300}-\x{36f}]`)
)

// stopWords say nothing of a tool. Up, down, off, out and all are not among them, since names differ by those.
var stopWords = strings.Fields(`a an the this that these those some any each such other
	i me my we us our you your he him his she her it its they them their
	am is are was were be been being do does did have has had can could will would should s t m d ll re ve
	and or but if then than as so not no of to in on at by for from with about into
	what which who whom when where why how there here just very also please`)

// stemmer remembers the stems of the words that it has met.
type stemmer map[string][]string

// stems returns the stems of a text's words, less stop words and accents.
func (known stemmer) stems(text string) (out []string) {
	for _, w := range word.FindAllString(text, -1) {
		stems, met := known[w]
		if !met {
			stems = stemsOfWord(w)
			known[w] = stems
		}
		out = append(out, stems...)
	}
	return out
}

// stemsOfWord counts a word such as GitHub both whole and in its parts, since people write it both ways.
func stemsOfWord(w string) (stems []string) {
	if utf8.RuneCountInString(w) < len(w) {
		w = norm.NFC.String(accent.ReplaceAllString(norm.NFKD.String(w), ""))
	}
	forms := []string{w}
	if _, first := utf8.DecodeRuneInString(w); w[first:] != strings.ToLower(w[first:]) {
		if parts := strings.Fields(caseChange.ReplaceAllString(w, "$1$3 $2$4")); len(parts) > 1 {
			forms = append(forms, parts...)
		}
	}
	for _, form := range forms {
		if form = strings.ToLower(form); len(form) <= maxWordBytes && !slices.Contains(stopWords, form) {
			stemming := snowballstem.NewEnv(form)
			english.Stem(stemming)
			stems = append(stems, stemming.Current())
		}
	}
	return stems
}

// synonyms has, for the stem of each verb that tools are commonly named by, the others that mean the same.
var synonyms = sync.OnceValue(func() map[string][]string {
	byStem := map[string][]string{}
	for _, verbs := range []string{
		"get fetch retrieve read show view", "list show", "search find lookup query", "create add new make",
		"update edit modify change set", "delete remove erase", "run execute", "stop cancel",
	} {
		stems := stemmer{}.stems(verbs)
		for _, stem := range stems {
			byStem[stem] = append(byStem[stem], stems...)
		}
	}
	return byStem
})

func head(text string, limit int) string { return text[:min(len(text), limit)] }
