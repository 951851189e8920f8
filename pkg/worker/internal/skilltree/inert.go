package skilltree

import (
	"bytes"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

const skillFileName = "SKILL.md"

// placeholder is what an agent replaces by an argument, perhaps by nothing.
const placeholder = `(?:\$[\w\[\]{}]+)`

var (
	frontMatter = regexp.MustCompile(`(?sm)\A---[ \t\r]*\n(.*?)^---[ \t\r]*$`)
	grantKey    = regexp.MustCompile(`(?im)^(?:hooks|allowed[-_]?tools|mcp[-_]?servers)\s*(?::|\z)`)
	// Claude Code runs a block that opens with ```!, and !`command`, as it loads a skill.
	commandBlock  = regexp.MustCompile("(```" + placeholder + "*)(!)")
	inlineCommand = regexp.MustCompile(`((?:^|[\s\v\pZ\x{feff}]|` + placeholder + ")!)(" + placeholder + "*`)")
)

// inert returns a SKILL.md that agents can load, and that grants and runs nothing when they do. Most come back as
// they are. Codex skips a file that starts with a byte order mark.
func inert(content []byte) []byte {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	head := frontMatter.FindSubmatch(content)
	if head != nil {
		var fields map[string]any
		err := yaml.Load(head[1], &fields)
		all := len(fields)
		maps.DeleteFunc(fields, func(key string, _ any) bool { return grantKey.MatchString(key) })
		// A line within a long value looks like a key to a forgiving parser, until the value is written anew.
		if err != nil || len(fields) < all || grantKey.Match(head[1]) {
			kept, _ := yaml.Dump(fields) // What cannot be written is left out.
			content = slices.Concat([]byte("---\n"), kept, []byte("---"), content[len(head[0]):])
		}
	}
	spaced := []byte("${1} ${2}")
	return inlineCommand.ReplaceAll(commandBlock.ReplaceAll(content, spaced), spaced)
}
