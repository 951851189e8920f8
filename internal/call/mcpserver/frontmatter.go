package mcpserver

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"
)

var frontMatterFences = regexp.MustCompile(`(?s)\A---[ \t\r]*\n(.*?\n)---[ \t\r]*(\n|\z)`)

// frontMatter returns the YAML at the top of a SKILL.md as JSON, less any field that JSON cannot hold. The catalog
// bounded its size and its aliases at import.
func frontMatter(content []byte) object {
	found := frontMatterFences.FindSubmatch(bytes.TrimPrefix(content, []byte("\ufeff")))
	var document map[string]yaml.Node
	if found == nil || yaml.Load(found[1], &document) != nil {
		return nil
	}
	fields := object{}
	for key, node := range document {
		keepDatesAsText(&node)
		var value any
		if node.Decode(&value) != nil {
			continue
		}
		if text, err := json.Marshal(value, lenient); err == nil {
			fields[key] = text
		}
	}
	return fields
}

// keepDatesAsText stops 2026-01-31 from gaining a time of day.
func keepDatesAsText(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDatesAsText(child)
	}
}
