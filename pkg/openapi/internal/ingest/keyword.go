package ingest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/schema"
)

func inBoundedProfile(keyword string) bool {
	switch keyword {
	case "type", "properties", "required", "items", "enum", "format", "minLength", "maxLength", "minimum", "maximum", "additionalProperties":
		return true
	}
	return false
}

// valueKeyword returns the reader of a constraint that holds no subschema, or
// nil for any other keyword. A reader returns false for a value that is not valid.
func valueKeyword(keyword string) func(*node) (any, bool) {
	switch keyword {
	case "type":
		return readType
	case "const", "enum", "required", "pattern":
		return func(n *node) (any, bool) { return literal(n.value) }
	case "format":
		return func(n *node) (any, bool) { return n.text(), n.text() != "" }
	case "uniqueItems":
		return func(n *node) (any, bool) { return true, n.isTrue() }
	case "minimum", "maximum":
		return readNumber("")
	case "exclusiveMinimum", "exclusiveMaximum":
		return func(n *node) (any, bool) {
			if n.value == true {
				return true, true
			}
			return readNumber("")(n)
		}
	case "multipleOf":
		return func(n *node) (any, bool) {
			text, ok := decimal(n.value)
			return jsontext.Value(text), ok && text[0] != '-' && text != "0"
		}
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		return readNumber("-.")
	case "dependentRequired":
		return func(n *node) (any, bool) {
			out := map[string]any{}
			for _, name := range n.keys() {
				out[name] = names(n.get(name))
			}
			return out, n.object() != nil
		}
	}
	return nil
}

func readNumber(forbidden string) func(*node) (any, bool) {
	return func(n *node) (any, bool) {
		text, ok := decimal(n.value)
		return jsontext.Value(text), ok && !strings.ContainsAny(text, forbidden)
	}
}

// decimal gives a number one spelling, whichever the document used.
func decimal(value any) (string, bool) {
	number, ok := value.(json.Number)
	if !ok || schema.CheckNumber(string(number)) != nil {
		return "", false
	}
	text := binding.Decimal(number)
	return text, schema.CheckNumber(text) == nil
}

func readType(n *node) (any, bool) {
	types := []string{n.text()}
	if n.isList() {
		types = nil
		for _, item := range n.items() {
			if item.value == nil { // YAML's unquoted null
				item.value = "null"
			}
			types = append(types, item.text())
		}
		types = slices.Compact(slices.Sorted(slices.Values(types)))
	}
	for _, t := range types {
		if !slices.Contains([]string{"array", "boolean", "integer", "null", "number", "object", "string"}, t) {
			return nil, false
		}
	}
	if len(types) == 1 {
		return types[0], true
	}
	return types, len(types) > 0
}

// names reads a list of property names, sorted and without repeats.
func names(list *node) []string {
	found := []string{}
	for _, item := range list.items() {
		if item.text() != "" || item.value == "" {
			found = append(found, item.text())
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// literal copies a constant, with its numbers in their one spelling.
func literal(value any) (any, bool) {
	ok := true
	switch v := value.(type) {
	case json.Number:
		text, ok := decimal(v)
		return jsontext.Value(text), ok
	case []any:
		items := make([]any, len(v))
		for i := 0; i < len(v) && ok; i++ {
			items[i], ok = literal(v[i])
		}
		return items, ok
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			if members[name], ok = literal(member); !ok {
				break
			}
		}
		return members, ok
	}
	return value, true
}

// annotate keeps what helps an agent to fill in a value. Examples are left
// out, and a default is never sent on a caller's behalf.
func annotate(out map[string]any, n *node) {
	switch n.key {
	case "default":
		if value, ok := literal(n.value); ok {
			out[n.key] = value
		}
	case "title", "description":
		if n.text() != "" {
			out[n.key] = n.text()
		}
	default:
		if n.isTrue() {
			out[n.key] = true
		}
	}
}
