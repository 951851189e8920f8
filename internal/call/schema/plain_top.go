package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxFlattened bounds the properties that are handled while the top of a schema is flattened.
const maxFlattened = 200_000

// argumentList is what a subschema says of a tool's arguments.
type argumentList struct {
	// properties holds the subschemas of which each argument meets at least one.
	properties map[string][]any
	required   []any
	// others is the subschema of the arguments that properties does not name, or nil.
	others any
	// notes say in words which alternatives there were.
	notes []string
}

// flatten returns the top of a repaired schema as one object with properties. Model APIs refuse anyOf, oneOf, allOf,
// not, enum and $ref there.
func flatten(root, defs object) object {
	f := flattener{defs: defs, targets: map[string]argumentList{}}
	list, properties := f.arguments(root), object{}
	for name, choices := range list.properties {
		properties[name] = either(distinct(choices))
	}
	top := object{"properties": properties}
	if len(list.required) > 0 {
		top["required"] = list.required
	}
	if list.others != nil {
		top["additionalProperties"] = list.others
	}
	for _, keyword := range []string{"title", "description", "minProperties", "maxProperties"} {
		if value, has := root[keyword]; has {
			top[keyword] = value
		}
	}
	if description, _ := top["description"].(string); len(list.notes) > 0 {
		top["description"] = strings.TrimSpace(description + " " + strings.Join(list.notes, " "))
	}
	return top
}

type flattener struct {
	defs object
	// targets holds, without its properties, what each reference has led to.
	targets map[string]argumentList
	work    int
}

func (f *flattener) arguments(value any) argumentList {
	subschema, _ := value.(object)
	list := argumentList{properties: map[string][]any{}}
	if f.work++; f.work > maxFlattened {
		return list
	}
	properties, _ := subschema["properties"].(object)
	for name, property := range properties {
		list.properties[name] = []any{property}
	}
	list.required = slices.Clone(asList(subschema["required"]))
	if subschema["patternProperties"] == nil {
		list.others = subschema["additionalProperties"]
	}
	if reference, refers := subschema["$ref"].(string); refers {
		list.and(f.target(strings.TrimPrefix(reference, defsPrefix)))
	}
	for _, part := range asList(subschema["allOf"]) {
		list.and(f.arguments(part))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := asList(subschema[keyword]); branches != nil {
			list.and(f.alternatives(branches))
		}
	}
	// What applies only sometimes can add arguments, but require none.
	for _, keyword := range []string{"then", "else", "dependentSchemas"} {
		for _, part := range subschemasOf(keyword, subschema[keyword]) {
			for name, choices := range f.arguments(part).properties {
				if properties[name] == nil {
					list.properties[name] = append(list.properties[name], choices...)
				}
			}
		}
	}
	list.required = distinct(list.required)
	f.work += len(list.properties) + len(list.required) + len(list.notes)
	return list
}

// target gives a subschema's properties only the first time, since all properties end up in one object.
func (f *flattener) target(name string) argumentList {
	if again, seen := f.targets[name]; seen {
		return again
	}
	f.targets[name] = argumentList{}
	list := f.arguments(f.defs[name])
	f.targets[name] = argumentList{required: list.required, others: list.others}
	return list
}

// and keeps one description of an argument that both lists have: the first, unless it has no type.
func (l *argumentList) and(other argumentList) {
	for name, choices := range other.properties {
		if ours := l.properties[name]; ours == nil || len(ours) == 1 && saysNoType(ours[0]) {
			l.properties[name] = choices
		}
	}
	l.required, l.notes = append(l.required, other.required...), append(l.notes, other.notes...)
	if l.others == nil {
		l.others = other.others
	}
}

func saysNoType(value any) bool {
	subschema, isObject := value.(object)
	return isObject && !slices.ContainsFunc(slices.Collect(maps.Keys(subschema)), func(keyword string) bool { return !isAnnotation(keyword) })
}

func (f *flattener) alternatives(branches []any) argumentList {
	const maxNoteBytes = 1000
	list := argumentList{properties: map[string][]any{}, others: false}
	var sets []any
	timesRequired := map[any]int{}
	for _, branch := range branches {
		subschema, isObject := branch.(object)
		if !isObject || subschema["type"] != nil && !slices.Contains(asList(subschema["type"]), "object") {
			continue
		}
		one := f.arguments(branch)
		for name, choices := range one.properties {
			list.properties[name] = append(list.properties[name], choices...)
		}
		if !isFalse(one.others) {
			list.others = nil
		}
		for _, name := range one.required {
			timesRequired[name]++
		}
		list.required, sets = slices.Clone(one.required), append(sets, one.describe())
	}
	list.required = slices.DeleteFunc(list.required, func(name any) bool { return timesRequired[name] < len(sets) })
	if sets = distinct(sets); len(sets) > 1 {
		if note := fmt.Sprintf("Give one of these sets of arguments: %s.", strings.Trim(fmt.Sprint(sets), "[]")); len(note) <= maxNoteBytes {
			list.notes = []string{note}
		}
	}
	return list
}

// describe names the required arguments, and the value of any that tells the alternatives apart.
func (l *argumentList) describe() string {
	var names []string
	for _, required := range l.required {
		name := required.(string)
		if choices := l.properties[name]; len(choices) == 1 {
			if property, _ := choices[0].(object); len(constantsOf(property)) == 1 {
				name += "=" + constants(constantsOf(property))
			}
		}
		names = append(names, name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// either returns a subschema that takes what any of the choices takes. Constants become one enum.
func either(choices []any) any {
	if len(choices) == 1 {
		return choices[0]
	}
	var values []any
	for _, choice := range choices {
		subschema, _ := choice.(object)
		if constantsOf(subschema) == nil {
			return object{"anyOf": choices}
		}
		values = append(values, constantsOf(subschema)...)
	}
	merged := object{"enum": distinct(values)}
	if description, has := choices[0].(object)["description"]; has {
		merged["description"] = description
	}
	return merged
}
