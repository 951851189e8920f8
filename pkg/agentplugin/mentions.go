package agentplugin

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

// gatherMentions records each file of the plugin that a kept Markdown file refers
// to. Any word may be a path, as skills name scripts in commands as often as in
// links; only one that leads to a file of the archive counts.
func (j *judge) gatherMentions(s *skillFolder, from *entry, content []byte) {
	if !strings.EqualFold(path.Ext(from.path), ".md") {
		return
	}
	fileDir := path.Dir(from.path)
	for word := range bytes.FieldsFuncSeq(content, endsPath) {
		word = bytes.TrimRight(word, ".")
		if len(word) > maxPathBytes || !bytes.ContainsAny(word, "./") {
			continue
		}
		bases := []string{fileDir, s.dir, "."}
		// A leading slash is what remains of ${PLUGIN_ROOT}/ and its like.
		if word[0] != '/' {
			bases = bases[:2]
		}
		for _, base := range bases {
			if e := j.files.find(path.Join(base, string(word))); e != nil {
				if !e.kept && s.mentions[e] == nil && len(s.mentions) < maxMentions {
					s.mentions[e] = from
				}
				break
			}
		}
	}
}

// noteMentions warns of the files that a skill refers to and that no skill kept.
func (j *judge) noteMentions(s *skillFolder) {
	for _, e := range slices.SortedFunc(maps.Keys(s.mentions), byPath) {
		if !e.kept {
			j.note(codeReferenceDropped, s.mentions[e].path, "it refers to %s, which was dropped", quote(e.path))
		}
	}
}

func endsPath(r rune) bool {
	return r != '/' && r != '.' && r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}
