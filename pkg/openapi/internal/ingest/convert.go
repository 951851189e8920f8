package ingest

import (
	"slices"

	"github.com/lumen/lumen/internal/call/schema"
)

// converter rewrites one schema, of any version's dialect, as JSON Schema
// 2020-12. It writes only keywords that it knows, and only valid values.
type converter struct {
	*reader
	def *definition
}

func (r *reader) convert(def *definition, description string) {
	c := converter{r, def}
	converted := c.schema(def.at, nil)
	if object, ok := converted.(map[string]any); ok && description != "" {
		object["description"] = description
	}
	slices.Sort(def.Uses)
	def.Uses = slices.Compact(def.Uses)
	var err error
	if def.Text, err = canonical(converted); err != nil {
		c.fail(unsupported(def.at, malformed, "%.120q", err.Error()))
	}
	def.notes = append(def.notes, hiddenInSchema(def.at, def.Text)...)
	r.work += len(def.Text)
}

func (c converter) fail(err error) {
	if c.def.problem == nil {
		c.def.problem = err
	}
}

func (c converter) note(at *node, code, format string, args ...any) {
	if len(c.def.notes) <= maxFindings {
		c.def.notes = append(c.def.notes, noteAt(at, code, format, args...))
	}
}

// schema converts n. The enclosing schemas are those that apply it, through
// allOf or the like, to their own value.
func (c converter) schema(n *node, enclosing []*node) any {
	out := map[string]any{}
	if acceptsAll, ok := n.value.(bool); ok {
		return acceptsAll
	}
	if n.object() == nil {
		if n.value != nil {
			c.note(n, constraintDropped, "this is not a schema, so any value is allowed here")
		}
		return out
	}
	if c.work += stepWork * (1 + len(n.object())); c.work > maxWork {
		return out
	}
	enclosing = append(slices.Clip(enclosing), n)
	for _, keyword := range n.keys() {
		// Before 3.1, what stands beside a reference does not constrain it.
		if c.modern || !n.has("$ref") || keyword == "$ref" || keyword == "description" {
			c.keyword(out, n.get(keyword), enclosing)
		}
	}
	c.exclusiveBounds(out, n)
	if n.get("nullable").isTrue() || n.get("x-nullable").isTrue() {
		return nullable(out)
	}
	return out
}

func (c converter) keyword(out map[string]any, n *node, enclosing []*node) {
	keyword := n.key
	check := valueKeyword(keyword)
	switch {
	case keyword == "$ref" || keyword == "$dynamicRef" || keyword == "$recursiveRef":
		c.reference(out, n)
		return
	case keyword == "title" || keyword == "description" || keyword == "default" || keyword == "deprecated" || keyword == "readOnly":
		annotate(out, n)
		return
	case keyword == "$defs" || keyword == "definitions" || keyword == "contentSchema", // met only through a reference, or never checked
		check == nil && schema.KeywordHolds(keyword) == schema.NoSchema,
		n.value == nil && keyword != "const",
		c.def.base && n.parent == c.def.at && (keyword == "oneOf" || keyword == "anyOf"):
		return
	case keyword == "allOf" || keyword == "anyOf" || keyword == "oneOf" || keyword == "not":
		c.beyondBounded(n, "composition", "%s is not allowed", keyword)
	case n.value == false && (keyword == "uniqueItems" || keyword == "exclusiveMinimum" || keyword == "exclusiveMaximum"):
		return
	case c.bounded && !inBoundedProfile(keyword):
		c.note(n, constraintDropped, "%s is not checked in the bounded profile; --profile extended checks it", keyword)
		return
	}
	switch {
	case keyword == "required":
		c.required(out, n, enclosing)
	case keyword == "pattern":
		if c.enforces(n, n.text()) {
			out[keyword] = n.text()
		}
	case keyword == "enum":
		c.enum(out, n)
	case check != nil:
		if value, ok := check(n); ok {
			out[keyword] = value
		} else {
			c.invalid(n)
		}
	case schema.KeywordHolds(keyword) == schema.SchemasByName:
		c.byName(out, n)
	default:
		c.subschemas(out, n, enclosing)
	}
}

func (c converter) invalid(n *node) {
	c.note(n, constraintDropped, "%s has a value that is not valid, so it is not checked", n.key)
}

func (c converter) subschemas(out map[string]any, n *node, enclosing []*node) {
	keyword := n.key
	if !slices.Contains([]string{"allOf", "anyOf", "oneOf", "then", "else"}, keyword) {
		enclosing = nil
	}
	tuple := n.parent.get("items").isList()
	switch {
	case keyword == "items" && tuple: // as drafts before 2020-12 write it
		keyword = "prefixItems"
	case keyword == "additionalItems" && tuple:
		keyword = "items"
	case keyword == "additionalItems":
		return
	}
	if !slices.Contains([]string{"allOf", "anyOf", "oneOf", "prefixItems"}, keyword) {
		out[keyword] = c.schema(n, enclosing)
		return
	}
	var list []any
	for _, item := range n.items() {
		list = append(list, c.schema(item, enclosing))
	}
	if len(list) == 0 {
		c.invalid(n)
		return
	}
	out[keyword] = list
}

func (c converter) byName(out map[string]any, n *node) {
	if n.object() == nil {
		c.invalid(n)
		return
	}
	for _, name := range n.keys() {
		keyword, member := n.key, n.get(name)
		var converted any
		switch {
		case keyword == "patternProperties" && !c.enforces(member, name):
			// Without the pattern, nothing says which members are the additional ones.
			delete(out, "additionalProperties")
			continue
		case keyword == "dependencies" && member.isList():
			keyword, converted = "dependentRequired", names(member)
		case keyword == "dependencies":
			keyword, converted = "dependentSchemas", c.schema(member, nil)
		default:
			converted = c.schema(member, nil)
		}
		members, ok := out[keyword].(map[string]any)
		if !ok {
			members = map[string]any{}
			out[keyword] = members
		}
		members[name] = converted
	}
}

func (c converter) enforces(at *node, pattern string) bool {
	if len(pattern) > schema.MaxPatternBytes {
		c.fail(unsupported(at, pastLimit, "a pattern may have %d bytes", schema.MaxPatternBytes))
		return false
	}
	why, known := c.patterns[pattern]
	if !known {
		why = schema.CheckPattern(pattern)
		c.patterns[pattern] = why
		c.work += stepWork * len(pattern)
	}
	if why != nil {
		c.note(at, patternNotEnforced, "the pattern %.120q is not checked: %v", pattern, why)
	}
	return why == nil
}

// exclusiveBounds rewrites the booleans that 2.0 and 3.0 put beside a bound.
func (c converter) exclusiveBounds(out map[string]any, n *node) {
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if out[exclusive] != nil && n.get(exclusive).value == true {
			if delete(out, exclusive); out[bound] != nil {
				out[exclusive] = out[bound]
				delete(out, bound)
			}
		}
	}
}

// nullable adds null to a schema's type. Where the type comes from a reference
// or from alternatives, null becomes one more alternative, as authors intend.
func nullable(out map[string]any) map[string]any {
	if out["$ref"] != nil || out["allOf"] != nil || out["anyOf"] != nil || out["oneOf"] != nil {
		return map[string]any{"anyOf": []any{out, map[string]any{"type": "null"}}}
	}
	switch t := out["type"].(type) {
	case string:
		if t != "null" {
			out["type"] = []string{t, "null"}
		}
	case []string:
		if !slices.Contains(t, "null") {
			out["type"] = append(t, "null")
		}
	}
	return out
}
