package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Bounds on a shown schema, whose JSON some clients read no deeper than 128.
const (
	// maxShownDepth is the nesting of subschemas below which only the type is shown.
	maxShownDepth = 24
	// maxInlineDepth is the nesting of a subschema that may take a reference's place.
	maxInlineDepth = 12
	// maxInlineGrowth is what repeating shared subschemas may add, in bytes.
	maxInlineGrowth = 8 << 10
)

// Shown is a tool's schema as clients get it.
type Shown struct {
	// JSON is in the plain subset of 2020-12 that strict clients and model APIs take.
	JSON jsontext.Value
	// aliases maps a shown argument to its frozen name, where they differ.
	aliases map[string]string
}

// Plain returns the schema to show for a frozen one. It leaves out what it cannot say plainly, so it may accept more
// than the frozen schema, which stays the judge.
func Plain(frozen []byte) *Shown {
	r, err := repair(frozen)
	if err != nil {
		r = &repaired{root: object{}}
	}
	defs, _ := r.root["$defs"].(object)
	p := &simplifier{defs: defs, shown: object{}, open: map[string]bool{}, uses: map[string]int{}}
	top := p.subschema(flatten(r.root, defs), 0)
	top["type"] = "object"
	if top["properties"] == nil {
		top["properties"] = object{}
	}
	p.inline(top)
	shown := &Shown{aliases: alias(top)}
	shown.JSON = encode(top)
	return shown
}

type simplifier struct {
	defs  object
	shown object // the targets of references, simplified
	// order lists the targets so that each follows those that it refers to.
	order []string
	open  map[string]bool // targets that are being simplified
	uses  map[string]int
}

func (p *simplifier) subschema(value any, depth int) object {
	in, _ := value.(object)
	out := object{}
	for _, keyword := range slices.Sorted(maps.Keys(in)) {
		if depth < maxShownDepth || keyword == "type" || keyword == "description" {
			p.keyword(in, out, keyword, depth+1)
		}
	}
	if constants := constantsOf(in); out["type"] == nil && constants != nil {
		out["type"] = typesOf(constants)
	}
	settle(out)
	if all := asList(out["allOf"]); len(all) == 1 {
		delete(out, "allOf")
		return combine(out, all[0].(object))
	}
	return out
}

// settle gives a simplified subschema what strict clients demand of its type, and takes away what they refuse.
func settle(out object) {
	if slices.Contains(asList(out["type"]), "array") && out["items"] == nil {
		out["items"] = object{}
	}
	declareRequired(out)
	dropDisliked(out)
	typeAlternatives(out)
}

func (p *simplifier) keyword(in, out object, keyword string, depth int) {
	switch value := in[keyword]; keyword {
	case "type", "enum", "const", "required", "multipleOf", "uniqueItems", "title", "description", "default", "examples",
		"deprecated", "readOnly", "writeOnly", "contentEncoding", "contentMediaType",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		out[keyword] = value
	case "format":
		if slices.Contains(strings.Fields("date-time date time duration email hostname ipv4 ipv6 uuid uri"), value.(string)) {
			out[keyword] = value
		}
	case "pattern":
		if isPortable(value.(string)) {
			out[keyword] = value
		}
	case "$ref":
		out["allOf"] = append(asList(out["allOf"]), p.reference(strings.TrimPrefix(value.(string), defsPrefix)))
	case "allOf":
		out[keyword] = append(asList(out[keyword]), p.subschemas(value, depth)...)
	case "anyOf", "oneOf":
		// Simplified alternatives may overlap, so they are never shown as oneOf.
		possible := slices.DeleteFunc(slices.Clone(asList(value)), isFalse)
		if len(possible) > 0 && out["anyOf"] == nil {
			out["anyOf"] = p.subschemas(possible, depth)
		}
	case "properties":
		properties, members := object{}, value.(object)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !isFalse(members[name]) {
				properties[name] = p.subschema(members[name], depth)
			}
		}
		out[keyword] = properties
	case "additionalProperties":
		if in["patternProperties"] == nil {
			if out[keyword] = !isFalse(value); !isFalse(value) && !isEmpty(value) {
				out[keyword] = p.subschema(value, depth)
			}
		}
	case "prefixItems":
		// A client that does not know prefixItems applies items to all, so items must ask nothing.
		out[keyword], out["items"] = p.subschemas(value, depth), object{}
		if isFalse(in["items"]) && out["maxItems"] == nil {
			out["maxItems"] = json.Number(strconv.Itoa(len(asList(value))))
		}
	case "items":
		if in["prefixItems"] == nil {
			out[keyword] = p.subschema(value, depth)
		}
	}
}

func (p *simplifier) subschemas(value any, depth int) []any {
	var list []any
	for _, item := range asList(value) {
		list = append(list, p.subschema(item, depth))
	}
	return list
}

// reference cuts a cycle where it closes, since some model APIs refuse a recursive schema.
func (p *simplifier) reference(name string) object {
	if p.open[name] {
		target, _ := p.defs[name].(object)
		cut := object{}
		if types, typed := target["type"]; typed {
			cut = p.subschema(object{"type": types}, 0)
		}
		cut["description"] = "Recursive: it has the form of the enclosing " + name + "."
		return cut
	}
	if p.uses[name]++; p.uses[name] == 1 {
		p.open[name] = true
		p.shown[name] = p.subschema(p.defs[name], 0)
		p.open[name], p.order = false, append(p.order, name)
	}
	return object{"$ref": defsPrefix + name}
}

// inline puts targets in place of their references while that is cheap, and the others in $defs. A client that does
// not follow a reference shows its model an argument without a type.
func (p *simplifier) inline(top object) {
	inlined, kept, room := map[string]object{}, object{}, maxInlineGrowth
	for _, name := range p.order {
		target := p.shown[name].(object)
		depth, growth := replaceReferences(target, inlined), 0
		if p.uses[name] > 1 && depth <= maxInlineDepth {
			growth = (p.uses[name] - 1) * len(encode(target))
		}
		if depth <= maxInlineDepth && growth <= room {
			inlined[defsPrefix+name], room = target, room-growth
		} else {
			kept[name] = target
		}
	}
	if replaceReferences(top, inlined); len(kept) > 0 {
		top["$defs"] = kept
	}
}

// replaceReferences returns how deep the subschema is nested afterwards.
func replaceReferences(subschema object, inlined map[string]object) (depth int) {
	if reference, _ := subschema["$ref"].(string); inlined[reference] != nil {
		delete(subschema, "$ref")
		combine(subschema, inlined[reference])
	}
	for keyword, value := range subschema {
		for _, inner := range subschemasOf(keyword, value) {
			if inner, isObject := inner.(object); isObject {
				depth = max(depth, replaceReferences(inner, inlined))
			}
		}
	}
	return depth + 1
}

// combine adds inner's keywords to outer, whose annotations win. If they would clash, inner goes in an allOf.
func combine(outer, inner object) object {
	for keyword, value := range outer {
		other, has := inner[keyword]
		clash := has && (keyword != "type" || !bytes.Equal(appendKey(nil, value), appendKey(nil, other)))
		if !isAnnotation(keyword) && (clash || inner["$ref"] != nil || KeywordHolds(keyword) != NoSchema) {
			outer["allOf"] = append(asList(outer["allOf"]), inner)
			return outer
		}
	}
	for keyword, value := range inner {
		if _, has := outer[keyword]; !has {
			outer[keyword] = value
		}
	}
	return outer
}

// declareRequired gives each required name a property, as some model APIs demand.
func declareRequired(out object) {
	for _, name := range asList(out["required"]) {
		if out["properties"] == nil {
			out["properties"] = object{}
		}
		if properties := out["properties"].(object); properties[name.(string)] == nil {
			properties[name.(string)] = object{}
		}
	}
}

func isFalse(subschema any) bool { return subschema == false }

func constantsOf(subschema object) []any {
	if constant, has := subschema["const"]; has {
		return []any{constant}
	}
	return asList(subschema["enum"])
}

func typesOf(constants []any) any {
	var types []any
	for _, constant := range constants {
		types = append(types, typeOf(constant))
	}
	return oneOrList(distinct(types))
}

// encode writes sorted keys and exact numbers.
func encode[T object | []any](value T) jsontext.Value {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // it came from Parse
	return bytes.TrimSpace(text.Bytes())
}
