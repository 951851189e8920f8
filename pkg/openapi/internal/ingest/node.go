package ingest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// node is a value of the document and the way to it. The node for a member
// that is absent has a nil value, so lookups can be chained.
type node struct {
	value  any
	parent *node
	key    string
}

func (n *node) get(key string) *node { return &node{n.object()[key], n, key} }

func (n *node) has(key string) bool { return n.object()[key] != nil }

func (n *node) object() map[string]any {
	object, _ := n.value.(map[string]any)
	return object
}

// keys are sorted, so nothing depends on the order they were written in.
func (n *node) keys() []string { return slices.Sorted(maps.Keys(n.object())) }

func (n *node) isList() bool {
	_, ok := n.value.([]any)
	return ok
}

func (n *node) items() []*node {
	values, _ := n.value.([]any)
	items := make([]*node, len(values))
	for i, value := range values {
		items[i] = &node{value, n, strconv.Itoa(i)}
	}
	return items
}

// text reads a string, or what YAML made of one that was left unquoted.
func (n *node) text() string {
	switch v := n.value.(type) {
	case string:
		return v
	case json.Number:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}

func (n *node) isTrue() bool { return n.text() == "true" }

func (n *node) tokens() []string {
	var tokens []string
	for ; n.parent != nil; n = n.parent {
		tokens = append(tokens, n.key)
	}
	slices.Reverse(tokens)
	return tokens
}

// String writes the node's place as a JSON pointer, short and safe to print.
func (n *node) String() string {
	place := "#"
	for _, token := range n.tokens() {
		quoted := fmt.Sprintf("%.120q", token)
		place += "/" + strings.ReplaceAll(strings.ReplaceAll(quoted[1:len(quoted)-1], "~", "~0"), "/", "~1")
		if len(place) > 400 {
			return place + "/..."
		}
	}
	return place
}
