package schema

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
)

// dropDisliked takes from a simplified subschema the keywords whose values fail a request to some model API.
func dropDisliked(out object) {
	for _, keyword := range []string{"enum", "const", "default", "examples", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} {
		if holdsMachineLimit(out[keyword]) {
			delete(out, keyword)
		}
	}
	for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"} {
		count, _ := out[keyword].(json.Number)
		if size, _ := count.Float64(); size >= math.MaxInt32 {
			delete(out, keyword)
		}
	}
	if _, has := out["const"]; has {
		delete(out, "enum")
	}
	// Gemini refuses an empty string in an enum, so the model is told of the values in words.
	if values := constantsOf(out); slices.Contains(values, "") {
		description, _ := out["description"].(string)
		out["description"] = strings.TrimSpace(description + " (One of " + string(encode(values)) + ".)")
		delete(out, "enum")
		delete(out, "const")
	}
	types := asList(out["type"])
	if types == nil {
		return
	}
	// Some clients fill a default in, and the call is then refused.
	if value, has := out["default"]; has && !isOfType(value, types) {
		delete(out, "default")
	}
	for kind, keywords := range map[string][]string{
		"object": {"properties", "required", "additionalProperties"}, "array": {"items", "prefixItems"},
	} {
		if !slices.Contains(types, any(kind)) {
			maps.DeleteFunc(out, func(keyword string, _ any) bool { return slices.Contains(keywords, keyword) })
		}
	}
}

// holdsMachineLimit is true of a number that only restates the range of a type, at any depth. JavaScript rounds such a
// number up, and model APIs refuse it as too large.
func holdsMachineLimit(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, holdsMachineLimit)
	case object:
		return holdsMachineLimit(slices.Collect(maps.Values(v)))
	case json.Number:
		rounded, _ := v.Float64()
		size := math.Abs(rounded)
		return size == 1<<53-1 || size >= 1<<63 && size < leastExponential || size > 3.4e38
	}
	return false
}

// leastExponential is the number from which JavaScript writes an exponent, so that no reader takes it for an integer.
const leastExponential = 1e21

// typeAlternatives repeats a subschema's one type in each alternative that has none, as Gemini and Kimi demand.
func typeAlternatives(out object) {
	kind, single := out["type"].(string)
	for _, alternative := range asList(out["anyOf"]) {
		if inner := alternative.(object); single && inner["type"] == nil && inner["$ref"] == nil && inner["anyOf"] == nil {
			inner["type"] = kind
			settle(inner)
		}
	}
}
