package connfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// field is a value of the file and the keys that lead to it, such as "auth.bearer".
type field struct {
	// node is the enclosing mapping, or nil, if the field is absent.
	node   *yaml.Node
	place  string
	absent bool
}

func (f field) empty() bool { return f.absent || f.node == nil || f.node.ShortTag() == "!!null" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.DocumentNode && len(n.Content) == 1 {
		n = n.Content[0]
	}
	return cmp.Or(n.Alias, n)
}

// reader keeps the first problem, and reads on, so that a broken entry still has its name and workspaces.
// The library's decoder would stop there, and quote the value.
type reader struct{ problem string }

func (r *reader) fail(at field, format string, args ...any) {
	if r.problem == "" {
		r.problem = fmt.Sprintf("line %d: %s %s", at.node.Line, cmp.Or(at.place, "it"), fmt.Sprintf(format, args...))
	}
}

// mapping returns a field for each of the keys, present or not.
func (r *reader) mapping(at field, keys ...string) map[string]field {
	fields := map[string]field{}
	for _, key := range keys {
		fields[key] = field{node: at.node, place: strings.TrimPrefix(at.place+"."+key, "."), absent: true}
	}
	if at.empty() {
		return fields
	}
	takes := "takes " + cmp.Or(strings.Join(keys, ", "), "no keys")
	if at.node.Kind != yaml.MappingNode {
		r.fail(at, "must be a mapping, which %s", takes)
		return fields
	}
	for pair := range slices.Chunk(at.node.Content, 2) {
		key := strings.ToLower(strings.TrimSpace(resolve(pair[0]).Value))
		switch f, known := fields[key]; {
		case !known:
			r.fail(field{node: pair[0], place: at.place}, "has an unknown key; it %s, and a secret goes in a file", takes)
		case !f.absent:
			r.fail(field{node: pair[0], place: f.place}, "is given twice; keep one")
		default:
			fields[key] = field{node: resolve(pair[1]), place: f.place}
		}
	}
	return fields
}

// text takes a scalar as it is written, so an ID of 007 keeps its zeros.
func (r *reader) text(at field) string {
	if at.empty() {
		return ""
	}
	if at.node.Kind != yaml.ScalarNode {
		r.fail(at, "must be text")
	}
	return strings.TrimSpace(at.node.Value)
}

func (r *reader) required(at field) string {
	text := r.text(at)
	if text == "" {
		r.fail(at, "is missing; add it")
	}
	return text
}

// list takes a lone scalar for a list of one.
func (r *reader) list(at field) (items []string) {
	switch {
	case at.empty():
	case at.node.Kind != yaml.SequenceNode:
		items = []string{r.required(at)}
	case len(at.node.Content) > maxListItems:
		r.fail(at, "has more than %d items", maxListItems)
	default:
		for _, item := range at.node.Content {
			items = append(items, r.required(field{node: resolve(item), place: at.place}))
		}
	}
	return items
}
