// Package document reads JSON, YAML or a Go value into one tree, so that the
// form a document came in makes no difference to what is made of it.
//
// A tree holds nil, bool, json.Number, string, []any and map[string]any. It must
// not be changed, since a YAML alias shares its anchor's value.
package document

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a document. Nodes and text are counted after aliases are expanded.
const (
	MaxBytes = 32 << 20
	maxNodes = 2_000_000
	maxDepth = 128
)

// Read reads JSON or YAML text.
func Read(text []byte) (any, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; split it, or remove its examples", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	const space = " \t\r\n"
	if inside, ok := bytes.CutPrefix(bytes.TrimLeft(text, space), []byte("{")); ok && bytes.HasPrefix(bytes.TrimLeft(inside, space), []byte(`"`)) {
		return new(meter).json(text, 0)
	}
	return readYAML(text)
}

// meter holds a tree within the limits while it is built.
type meter struct {
	nodes, bytes, deepest int
	// anchored holds each YAML collection that an alias can name; nil while it is being read.
	anchored map[*yaml.Node]*anchored
}

func (m *meter) count(text string, depth int) error {
	return m.add(1, len(text), depth)
}

func (m *meter) add(nodes, bytes, depth int) error {
	m.nodes, m.bytes, m.deepest = m.nodes+nodes, m.bytes+bytes, max(m.deepest, depth)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	case m.nodes > maxNodes:
		return errTooManyNodes()
	case m.bytes > 2*MaxBytes:
		return fmt.Errorf("it holds more than %d MiB of text once its aliases are expanded", 2*MaxBytes>>20)
	}
	return nil
}

func errTooManyNodes() error {
	return fmt.Errorf("it holds more than %d keys and values; split it, or remove its examples", maxNodes)
}
