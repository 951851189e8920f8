package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// CompileLenient compiles an MCP tool's schema. It reads every dialect, and a mix of them, for what it plainly means.
// A format is only an annotation, and a keyword that makes no sense is not enforced: Advise lists those.
func CompileLenient(schemaJSON []byte) (*Schema, error) {
	r, err := repair(schemaJSON)
	if err != nil {
		return nil, err
	}
	r.relax()
	found, err := survey(r.root)
	if err != nil {
		return nil, err
	}
	found.unenforced = r.patterns
	return compile(r.root, found, false)
}

// Advise describes, for a reviewer, each keyword that CompileLenient leaves unenforced.
func Advise(schemaJSON []byte) ([]string, error) {
	r, err := repair(schemaJSON)
	if err != nil {
		return nil, err
	}
	r.relax()
	return slices.Concat(r.notes, r.patterns), nil
}

// relax mends the keywords that refuse more when a subschema accepts more. A oneOf of a date and a date-time, with
// neither format enforced, would otherwise match twice and refuse both.
func (r *repaired) relax() {
	defs, _ := r.root["$defs"].(object)
	x := relaxer{defs: defs, loose: map[string]bool{}, changed: map[string]bool{}}
	x.visit(r.root)
	for _, keyword := range slices.Sorted(maps.Keys(x.changed)) {
		effect := "is not enforced"
		if keyword == "oneOf" {
			effect = "is read as anyOf"
		}
		r.notes = append(r.notes, fmt.Sprintf("%q %s where it depends on a format or on a keyword that is not enforced", keyword, effect))
	}
}

type relaxer struct {
	defs    object
	loose   map[string]bool // by reference
	changed map[string]bool // by keyword
}

// visit reports whether a subschema may accept more than its server meant.
func (x *relaxer) visit(value any) bool {
	subschema, _ := value.(object)
	loose := subschema["format"] != nil || subschema[setAside] != nil
	if reference, refers := subschema["$ref"].(string); refers {
		if _, seen := x.loose[reference]; !seen {
			x.loose[reference] = false
			x.loose[reference] = x.visit(x.defs[strings.TrimPrefix(reference, defsPrefix)])
		}
		loose = loose || x.loose[reference]
	}
	for _, keyword := range slices.Sorted(maps.Keys(subschema)) {
		inside := false
		for _, inner := range subschemasOf(keyword, subschema[keyword]) {
			inside = x.visit(inner) || inside
		}
		if inside && loosen(subschema, keyword) {
			x.changed[keyword] = true
		}
		loose = loose || inside
	}
	return loose
}

func loosen(subschema object, keyword string) (changed bool) {
	if keyword == "contains" {
		keyword = "maxContains"
	}
	value, has := subschema[keyword]
	switch keyword {
	case "oneOf":
		subschema["allOf"] = append(asList(subschema["allOf"]), object{"anyOf": value})
	case "not", "if", "maxContains":
	default:
		return false
	}
	delete(subschema, keyword)
	return has
}

// subschemasOf returns the subschemas that a keyword of a repaired schema applies, in a fixed order.
func subschemasOf(keyword string, value any) []any {
	switch {
	case keyword == "$defs" || KeywordHolds(keyword) == NoSchema:
		return nil
	case KeywordHolds(keyword) == Schemas:
		return asList(value)
	}
	var inner []any
	members, _ := value.(object)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		inner = append(inner, members[name])
	}
	return inner
}
