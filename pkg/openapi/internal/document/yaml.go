package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

func readYAML(text []byte) (any, error) {
	if marks(text) > maxYAMLMarks {
		return nil, fmt.Errorf("as YAML it may hold more than %d keys and values; "+
			"convert it to JSON, which takes less memory, split it, or remove its examples", maxYAMLMarks)
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	m := meter{anchored: map[*yaml.Node]*anchored{}}
	var found any
	for {
		var root yaml.Node
		if err := loader.Load(&root); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, yamlError(text, err)
		}
		switch value, err := m.yaml(&root, 0); {
		case err != nil:
			return nil, err
		case value != nil && found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts; keep one in a file", root.Line)
		case value != nil:
			found = value
		}
	}
}

// yamlError names the line where the faulty token starts.
func yamlError(text []byte, err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("it is not valid JSON or YAML: %.300q", err.Error())
	}
	line := load.Mark.Line
	switch load.Stage {
	case yaml.ReaderStage:
		line = 1 + bytes.Count(text[:min(load.Mark.Index, len(text))], []byte("\n"))
		return fmt.Errorf("line %d is not plain UTF-8 text (%.80s); unpack the file if it is compressed, or save it as UTF-8", line, load.Message)
	case yaml.ScannerStage:
		line = cmp.Or(load.ContextMark.Line, line)
	}
	return fmt.Errorf("it is not valid JSON or YAML: line %d: %.200q; indent with spaces, and quote a value that has punctuation", line, load.Message)
}

func (m *meter) yaml(n *yaml.Node, depth int) (any, error) {
	if n.Kind == yaml.DocumentNode && len(n.Content) == 1 {
		n = n.Content[0]
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Anchor != "" && n.Kind != yaml.ScalarNode {
		return m.shared(n, depth)
	}
	return m.yamlValue(n, depth)
}

// anchored is a collection's value, and what it counts for wherever it is used.
type anchored struct {
	value                any
	nodes, bytes, height int
}

// shared reads an anchored collection once. Each alias counts in full, and takes no memory.
func (m *meter) shared(n *yaml.Node, depth int) (any, error) {
	switch a, seen := m.anchored[n]; {
	case a != nil:
		return a.value, m.add(a.nodes, a.bytes, depth+a.height)
	case seen: // it holds itself
		return nil, m.add(0, 0, maxDepth+1)
	}
	before := *m
	m.anchored[n], m.deepest = nil, depth
	value, err := m.yamlValue(n, depth)
	m.anchored[n] = &anchored{value, m.nodes - before.nodes, m.bytes - before.bytes, m.deepest - depth}
	m.deepest = max(m.deepest, before.deepest)
	return value, err
}

// yamlValue lets go of each node that it has read, so that the two trees are never whole together.
func (m *meter) yamlValue(n *yaml.Node, depth int) (any, error) {
	if err := m.count(n.Value, depth); err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.ScalarNode:
		return yamlScalar(n), nil
	case yaml.MappingNode:
		return m.yamlMapping(n, depth)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if items[i], err = m.yaml(item, depth+1); err != nil {
				return nil, err
			}
			n.Content[i] = nil
		}
		return items, nil
	}
	return nil, nil
}

// yamlMapping takes each key as its text, so 200 and "200" are one key.
func (m *meter) yamlMapping(n *yaml.Node, depth int) (map[string]any, error) {
	members := make(map[string]any, len(n.Content)/2)
	var merged []any
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key is not text; quote a value that starts with a brace", key.Line)
		}
		if err := m.count(key.Value, depth); err != nil {
			return nil, err
		}
		value, err := m.yaml(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if _, repeated := members[key.Value]; repeated {
			return nil, errDuplicate(n.Content[i].Line, key.Value)
		}
		n.Content[i], n.Content[i+1] = nil, nil
		if key.Value != "<<" || key.Style != 0 {
			members[key.Value] = value
		} else if list, ok := value.([]any); ok {
			merged = append(merged, list...)
		} else {
			merged = append(merged, value)
		}
	}
	for _, value := range merged {
		defaults, ok := value.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("line %d: only mappings can be merged with <<", n.Line)
		}
		for key, value := range defaults {
			if _, set := members[key]; !set {
				members[key] = value
			}
		}
	}
	return members, nil
}

var yamlDecimal = regexp.MustCompile(`^(?:\+|(-))?([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)

// yamlScalar follows YAML 1.2's core schema, as OpenAPI asks: on, no and dates
// are text. A number keeps every digit.
func yamlScalar(n *yaml.Node) any {
	if tagged := n.Style&yaml.TaggedStyle != 0; n.Value == "" && n.Style == 0 {
		return nil
	} else if n.Value == "" || tagged && n.Tag == "!!str" || !tagged && n.Style != 0 {
		return n.Value
	}
	switch n.Value {
	case "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if !strings.ContainsAny(n.Value[:1], "0123456789+-.") {
		return n.Value
	}
	if strings.HasPrefix(n.Value, "0x") || strings.HasPrefix(n.Value, "0o") {
		if v, err := strconv.ParseUint(n.Value, 0, 64); err == nil {
			return json.Number(strconv.FormatUint(v, 10))
		}
	}
	parts := yamlDecimal.FindStringSubmatch(n.Value)
	if parts == nil || parts[2]+parts[3] == "" {
		return n.Value
	}
	sign, whole, fraction, exponent := parts[1], strings.TrimLeft(parts[2], "0"), parts[3], parts[4]
	if whole == "" {
		whole = "0"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return json.Number(sign + whole + fraction + exponent)
}
