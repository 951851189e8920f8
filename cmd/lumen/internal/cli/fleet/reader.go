package fleet

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

const (
	// maxExpandedBytes bounds a file once its aliases and its lists of
	// workspaces are written out. Each node counts as nodeBytes and its text.
	maxExpandedBytes = 32 << 20
	nodeBytes        = 32
	maxSchemaDepth   = 64
)

// reader reads YAML nodes and keeps the first error. After one, and for a nil
// node, every read gives a zero value.
type reader struct {
	budget int
	err    error
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

func (r *reader) spend(at *yaml.Node, cost int) {
	if r.budget -= cost; r.budget < 0 {
		r.fail(at, "written out for every workspace and alias, the file is over %d MiB; split it", maxExpandedBytes>>20)
	}
}

// visit follows an alias and pays for the node.
func (r *reader) visit(node *yaml.Node) *yaml.Node {
	if node == nil || r.err != nil {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	r.spend(node, nodeBytes+len(node.Value))
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func (r *reader) text(node *yaml.Node) string {
	if node = r.visit(node); node == nil {
		return ""
	}
	if node.Kind != yaml.ScalarNode || isNull(node) || node.Value == "" {
		r.fail(node, "expected one value here")
		return ""
	}
	return node.Value
}

func (r *reader) truth(node *yaml.Node) bool {
	text := strings.ToLower(r.text(node))
	if text != "" && text != "true" && text != "false" {
		r.fail(node, "expected true or false here, not %q", text)
	}
	return text == "true"
}

func (r *reader) list(node *yaml.Node) []*yaml.Node {
	if node = r.visit(node); node == nil || isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.fail(node, "expected a list here, such as [one, two]")
		return nil
	}
	return node.Content
}

type mapping struct {
	reader *reader
	node   *yaml.Node
	what   string
	fields map[string]*yaml.Node
}

func (r *reader) mapping(at *yaml.Node, what string, known ...string) mapping {
	m := mapping{r, at, what, map[string]*yaml.Node{}}
	node := r.visit(at)
	if node == nil {
		return m
	}
	if node.Kind != yaml.MappingNode {
		r.fail(at, "%s is a mapping of: %s", what, strings.Join(known, ", "))
		return m
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := r.text(pair[0])
		if !slices.Contains(known, key) {
			r.fail(pair[0], "%s has no field %q; it has: %s", what, key, strings.Join(known, ", "))
		}
		if m.fields[key] != nil {
			r.fail(pair[0], "%s is given twice; keep one", key)
		}
		m.fields[key] = pair[1]
	}
	return m
}

func (m mapping) get(key string) *yaml.Node { return m.fields[key] }

func (m mapping) need(key string) *yaml.Node {
	if m.fields[key] == nil {
		m.reader.fail(m.node, "%s needs %s", m.what, key)
	}
	return m.fields[key]
}

// appendJSON keeps each number as it is written, which decoding would not.
func (r *reader) appendJSON(out []byte, node *yaml.Node, depth int) []byte {
	if node = r.visit(node); node == nil {
		return out
	}
	if depth > maxSchemaDepth {
		r.fail(node, "the schema is nested more than %d deep", maxSchemaDepth)
		return out
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		out = append(out, '{')
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				r.fail(pair[0], "merge keys are not read; write the fields out, or use allOf")
			}
			out = append(r.appendString(out, pair[0], r.text(pair[0])), ':')
			out = append(r.appendJSON(out, pair[1], depth+1), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case node.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			out = append(r.appendJSON(out, item, depth+1), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case tag == "!!null":
		return append(out, "null"...)
	case tag == "!!bool":
		return strconv.AppendBool(out, r.truth(node))
	case tag == "!!int" || tag == "!!float":
		if number := jsontext.Value(node.Value); number.Kind() != '0' || !number.IsValid() {
			r.fail(node, "write %s as a JSON number, or put it in quotes", node.Value)
		}
		return append(out, node.Value...)
	}
	return r.appendString(out, node, node.Value)
}

func (r *reader) appendString(out []byte, at *yaml.Node, text string) []byte {
	out, err := jsontext.AppendQuote(out, text)
	if err != nil {
		r.fail(at, "%v", err)
	}
	return out
}
