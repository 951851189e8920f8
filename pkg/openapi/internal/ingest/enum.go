package ingest

import (
	"encoding/json"
	"slices"
)

// enum writes a schema's allowed values. Two common slips would leave no value
// that a caller could send, so they are mended or reported.
func (c converter) enum(out map[string]any, n *node) {
	declared := n.parent.get("type").text()
	var values []any
	for _, item := range n.items() {
		if declared == "string" && item.text() != "" { // 1.0 or true, left unquoted
			item.value = item.text()
		}
		values = append(values, item.value)
	}
	written, ok := literal(values)
	switch {
	case !ok || len(values) == 0:
		c.invalid(n)
	case !slices.ContainsFunc(values, func(value any) bool { return couldBe(declared, value) }):
		c.note(n, constraintDropped, "enum has no value of the type %s, so it is not checked", declared)
	default:
		out["enum"] = written
	}
}

// couldBe is false only if value is sure not to be of the declared type. Null
// is left to nullable.
func couldBe(declared string, value any) bool {
	is := true
	switch declared {
	case "array":
		_, is = value.([]any)
	case "boolean":
		_, is = value.(bool)
	case "integer", "number":
		_, is = value.(json.Number)
	}
	return is || value == nil
}
