package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// modernise returns a subschema with the spellings of older dialects replaced, and without the keywords that say nothing.
func modernise(written object) object {
	out := maps.Clone(written)
	maps.DeleteFunc(out, saysNothing)
	rename := func(from, to string) {
		if value, has := out[from]; has && out[to] == nil {
			out[to] = value
			delete(out, from)
		}
	}
	rename("divisibleBy", "multipleOf")
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if out[exclusive] == true && out[bound] != nil {
			delete(out, exclusive)
			rename(bound, exclusive)
		}
	}
	if _, tuple := out["items"].([]any); tuple {
		rename("items", "prefixItems")
	}
	if out["prefixItems"] != nil {
		rename("additionalItems", "items")
	}
	if example, has := out["example"]; has && out["examples"] == nil {
		out["examples"] = []any{example}
	}
	splitDependencies(out)
	// Draft-03 marks a required property in the property's own schema.
	properties, _ := out["properties"].(object)
	var required []any
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if property, _ := properties[name].(object); property["required"] == true {
			required = append(required, name)
		}
	}
	if required != nil {
		out["required"] = slices.Concat(asList(out["required"]), required)
	}
	return out
}

func saysNothing(keyword string, value any) bool {
	switch keyword {
	case "const", "default":
		return false
	case "required":
		return value == true || value == false || isEmpty(value)
	case "properties", "patternProperties", "dependencies", "allOf":
		return isEmpty(value)
	case "items":
		tuple, isTuple := value.([]any)
		return value == nil || isTuple && len(tuple) == 0
	case "minLength", "minItems", "minProperties":
		return value == nil || value == json.Number("0")
	case "exclusiveMinimum", "exclusiveMaximum", "uniqueItems":
		return value == nil || value == false
	case "type":
		return value == nil || value == "any"
	}
	return value == nil
}

// isEmpty is true of null and {}, and of [], which is how PHP and Lua write {}.
func isEmpty(value any) bool {
	items, isList := value.([]any)
	members, isObject := value.(object)
	return value == nil || isList && len(items) == 0 || isObject && len(members) == 0
}

func splitDependencies(out object) {
	dependencies, ok := out["dependencies"].(object)
	if !ok {
		return
	}
	delete(out, "dependencies")
	parts := map[string]object{}
	for _, keyword := range []string{"dependentRequired", "dependentSchemas"} {
		written, _ := out[keyword].(object)
		parts[keyword] = object{}
		maps.Copy(parts[keyword], written)
	}
	for name, dependency := range dependencies {
		switch dependency.(type) {
		case string, []any:
			parts["dependentRequired"][name] = dependency
		default:
			parts["dependentSchemas"][name] = dependency
		}
	}
	for keyword, members := range parts {
		if len(members) > 0 {
			out[keyword] = members
		}
	}
}

// isAnnotation reports whether a keyword is not meant to restrict anything, or has been read already.
func isAnnotation(keyword string) bool {
	switch keyword {
	case "title", "description", "format", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
		"contentEncoding", "contentMediaType", "nullable", "id", "$id", "$schema", "$comment", "$anchor", "$dynamicAnchor",
		"$recursiveAnchor", "$vocabulary", "components", "discriminator", "xml", "externalDocs", "markdownDescription",
		"enumNames", "enumDescriptions", "propertyOrdering", "errorMessage":
		return true
	}
	return strings.HasPrefix(keyword, "x-")
}

// isValidAnnotation reports whether an annotation is one that 2020-12 defines, with a value of the right type.
func isValidAnnotation(keyword string, value any) (ok bool) {
	switch keyword {
	case "title", "description", "format", "contentEncoding", "contentMediaType":
		_, ok = value.(string)
	case "deprecated", "readOnly", "writeOnly":
		_, ok = value.(bool)
	case "examples":
		_, ok = value.([]any)
	}
	return ok || keyword == "default"
}

func isAssertion(keyword string) bool {
	return KeywordHolds(keyword) != NoSchema || keyword == "$recursiveRef" || slices.Contains(plainKeywords, keyword)
}

// plainAssertion returns the value, as 2020-12 spells it, of a keyword that holds no subschema.
func plainAssertion(keyword string, value any) (_ any, problem string) {
	number, isNumber := value.(json.Number)
	unless := func(ok bool, problem string) (any, string) {
		if ok {
			return value, ""
		}
		return nil, problem
	}
	switch keyword {
	case "const":
		return value, ""
	case "type":
		return readTypes(value)
	case "enum":
		constants, _ := value.([]any)
		value = distinct(constants)
		return unless(len(constants) > 0, "it is not a list of values")
	case "required":
		value = distinct(asList(value))
		return unless(allStrings(asList(value)), "it is not a list of names")
	case "dependentRequired":
		written, ok := value.(object)
		byName := object{}
		for name, names := range written {
			byName[name], ok = distinct(asList(names)), ok && allStrings(asList(names))
		}
		value = byName
		return unless(ok, "it is not an object of lists of names")
	case "uniqueItems":
		return unless(value == true, "it is not true or false")
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return unless(isNumber, "it is not a number")
	case "multipleOf":
		return unless(isNumber && exact(number).Sign() > 0, "it is not a number above zero")
	case "dependencies":
		return nil, "it is not an object"
	}
	return unless(isNumber && exact(number).IsInt() && exact(number).Sign() >= 0, "it is not a count")
}

func readTypes(value any) (_ any, problem string) {
	var types []any
	for _, item := range asList(value) {
		name, _ := item.(string)
		if name = strings.ToLower(name); item == nil {
			name = "null" // as YAML reads it without quotes
		}
		if !slices.Contains([]string{"null", "boolean", "integer", "number", "string", "array", "object"}, name) {
			return nil, "it names a type that JSON does not have"
		}
		types = append(types, name)
	}
	if len(types) == 0 {
		return nil, "it names no type"
	}
	return oneOrList(distinct(types)), ""
}

// contradictory returns the keywords that would leave a subschema without any value.
func contradictory(out object) (keywords []string) {
	for _, pair := range [][2]string{{"minimum", "maximum"}, {"minLength", "maxLength"}, {"minItems", "maxItems"}} {
		least, hasLeast := out[pair[0]].(json.Number)
		if most, hasMost := out[pair[1]].(json.Number); hasLeast && hasMost && exact(least).Cmp(exact(most)) > 0 {
			keywords = append(keywords, pair[:]...)
		}
	}
	types, constants := asList(out["type"]), asList(out["enum"])
	fits := func(constant any) bool { return isOfType(constant, types) }
	if types != nil && constants != nil && !slices.ContainsFunc(constants, fits) {
		keywords = append(keywords, "enum")
	}
	if constant, has := out["const"]; has && types != nil && !fits(constant) {
		keywords = append(keywords, "const")
	}
	return keywords
}

func isOfType(value any, types []any) bool {
	return slices.Contains(types, any(typeOf(value))) || typeOf(value) == "integer" && slices.Contains(types, "number")
}

// orNull returns a repaired subschema that takes null too, as OpenAPI's "nullable" asks.
func orNull(subschema object) object {
	outer := object{}
	for _, keyword := range []string{"const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"} {
		if _, has := subschema[keyword]; has {
			outer["anyOf"] = []any{subschema, object{"type": "null"}}
		}
	}
	if len(outer) > 0 {
		for _, keyword := range []string{"title", "description", "default"} {
			if value, has := subschema[keyword]; has {
				outer[keyword] = value
				delete(subschema, keyword)
			}
		}
		return outer
	}
	if types, has := subschema["type"]; has {
		subschema["type"] = oneOrList(distinct(append(asList(types), "null")))
	}
	if constants, has := subschema["enum"]; has {
		subschema["enum"] = distinct(append(asList(constants), nil))
	}
	return subschema
}

func typeOf(value any) string {
	switch v := value.(type) {
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case object:
		return "object"
	case json.Number:
		if exact(v).IsInt() {
			return "integer"
		}
		return "number"
	}
	return "null"
}

// asList returns a list as it is, nil as none, and any other value as a list of one.
func asList(value any) []any {
	if items, isList := value.([]any); isList || value == nil {
		return items
	}
	return []any{value}
}

func oneOrList(items []any) any {
	if len(items) == 1 {
		return items[0]
	}
	return items
}

func allStrings(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool { return typeOf(item) != "string" })
}

// distinct returns a new list without repeats.
func distinct(items []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(append([]any{}, items...), func(item any) bool {
		key := string(appendKey(nil, item))
		again := seen[key]
		seen[key] = true
		return again
	})
}
