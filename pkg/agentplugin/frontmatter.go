package agentplugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// frontMatter is the YAML at the top of a SKILL.md, by key.
type frontMatter map[string]*yaml.Node

// splitFrontMatter returns the YAML with its opening line, so that the parser's
// line numbers are the file's.
func splitFrontMatter(content []byte) ([]byte, *refusal) {
	if !isText(content) {
		return nil, &refusal{"SKILL.md " + errNotText.Error(), "Save it as UTF-8."}
	}
	content = trimBOM(content)
	end := 0
	for line := range bytes.Lines(content) {
		fence := string(bytes.TrimRight(line, " \t\r\n")) == "---"
		if end == 0 && !fence {
			break
		}
		if end > 0 && fence {
			return content[:end], nil
		}
		if end += len(line); end > maxFrontMatterBytes {
			return nil, &refusal{fmt.Sprintf("the front matter does not end within %d KiB", maxFrontMatterBytes>>10), "Close it with a line of ---, and move long text below that."}
		}
	}
	return nil, &refusal{"SKILL.md does not start with front matter", "Start it at line 1 with ---, then name: and description: lines, then ---, with LF or CRLF line ends."}
}

func parseFrontMatter(text []byte) (frontMatter, *refusal) {
	// A Node keeps aliases as pointers, so nothing is expanded.
	var doc yaml.Node
	if err := yaml.Load(text, &doc); err != nil {
		return nil, yamlRefusal(text, err)
	}
	if nodes := maxFrontMatterNodes; !fitsExpanded(&doc, &nodes) {
		return nil, &refusal{fmt.Sprintf("the front matter holds more than the limit of %d values once its aliases are expanded", maxFrontMatterNodes), "Remove the YAML aliases."}
	}
	if len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return nil, &refusal{"the front matter is not a set of keys and values", "Give it name: and description: lines."}
	}
	fields := frontMatter{}
	for pairs := doc.Content[0].Content; len(pairs) >= 2; pairs = pairs[2:] {
		key, value := pairs[0], pairs[1]
		if fields[key.Value] != nil {
			return nil, &refusal{fmt.Sprintf("line %d repeats the key %s", key.Line, quote(key.Value)), "Keep one of the two."}
		}
		if value.Alias != nil {
			value = value.Alias
		}
		fields[key.Value] = value
	}
	return fields, nil
}

// fitsExpanded spends one unit on each value that an agent's parser would build.
func fitsExpanded(n *yaml.Node, left *int) bool {
	if *left--; *left < 0 {
		return false
	}
	for _, child := range n.Content {
		if !fitsExpanded(child, left) {
			return false
		}
	}
	return n.Alias == nil || fitsExpanded(n.Alias, left)
}

func yamlRefusal(text []byte, err error) *refusal {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &refusal{"the front matter is not one valid YAML document", "Mend the YAML."}
	}
	line := load.Mark.Line
	if load.Stage == yaml.ScannerStage { // where the faulty token starts, not where the scanner gave up
		line = cmp.Or(load.ContextMark.Line, line)
	}
	if line == 0 {
		line = lineAt(text, min(load.Mark.Index, len(text)))
	}
	if strings.Contains(load.Message, "mapping values are not allowed") {
		return &refusal{fmt.Sprintf(`the front matter is not valid YAML: line %d has an unquoted ": " inside a value`, line),
			"Put the value in quotes, or start it with >- and indent it on the next line."}
	}
	return &refusal{fmt.Sprintf("the front matter is not valid YAML at line %d: %s", line, quote(load.Message)), "Mend the YAML; a value with punctuation is safest in quotes."}
}

// text returns a scalar as it was written, and "" for anything else.
func (f frontMatter) text(key string) string {
	if n := f[key]; n != nil && n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" {
		return strings.TrimSpace(n.Value)
	}
	return ""
}

var skillName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// check applies the rule of every layout and, if strict, those of the Agent
// Skills format, which counts characters and not bytes.
func (f frontMatter) check(folder string, strict bool) *refusal {
	const maxName, maxDescription, maxCompatibility = 64, 1024, 500
	description := utf8.RuneCountInString(f.text("description"))
	compatibility := f["compatibility"]
	switch {
	case description == 0:
		return &refusal{`the front matter has no "description", or it is not text`, "Add a description: line that says when to use the skill."}
	case !strict:
		return nil
	case len(folder) > maxName || !skillName.MatchString(folder):
		return &refusal{"the folder's name is not 1 to 64 of a-z and 0-9 with single inner hyphens", `Rename the folder, and "name" with it.`}
	case f.text("name") != folder:
		return &refusal{fmt.Sprintf(`"name" is %s, not the folder's name`, quote(f.text("name"))), `Make "name" and the folder's name the same.`}
	case description > maxDescription:
		return &refusal{fmt.Sprintf(`"description" has %d characters; the limit is %d`, description, maxDescription), "Move the detail below the front matter."}
	case compatibility != nil && (compatibility.Kind != yaml.ScalarNode || utf8.RuneCountInString(f.text("compatibility")) > maxCompatibility):
		return &refusal{fmt.Sprintf(`"compatibility" is not text of at most %d characters`, maxCompatibility), "Move the detail below the front matter."}
	}
	return nil
}
