package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// object is a JSON object from Parse.
type object = map[string]any

// setAside is the member under which a repaired subschema keeps the keywords that it does not enforce.
const setAside = "x-unenforced"

// regexpLiteral finds an anchored pattern that kept the slashes of JavaScript or PHP.
var regexpLiteral = regexp.MustCompile(`^/(?:\^.*|.*[^\\]\$)/[a-z]*$`)

// repaired is a server's schema, in any dialect or a mix of them, rewritten as valid 2020-12. Each subschema is an
// object or false, each reference names a member of the root's $defs, and no unknown keyword is left.
type repaired struct {
	root object
	// patterns describes the patterns that are not enforced, and notes all else that is not.
	patterns, notes []string
}

// located is a subschema as the server wrote it, with pointers to it and to the resource that holds it.
type located struct {
	value    any
	at, base string
}

func (l located) member(name string, value any) located {
	return located{value, child(l.at, name), l.base}
}

type repairer struct {
	repaired
	references
	// refHidesSiblings is the rule of draft-07 and older.
	refHidesSiblings bool
	// unused holds subschemas that nothing applies. They are read only for remote references and patterns.
	unused     []located
	enforced   map[string]bool // by pattern
	subschemas int
	err        error
}

// repair refuses only what cannot be read, is past a limit or refers to another document.
func repair(schemaJSON []byte) (*repaired, error) {
	doc, err := parseSchema(schemaJSON)
	if err != nil {
		return nil, err
	}
	top, ok := doc.(object)
	if !ok {
		return nil, errors.New("the schema is not a JSON object")
	}
	uri, _ := top["$schema"].(string)
	r := &repairer{references: newReferences(doc), refHidesSiblings: strings.Contains(uri, "/draft-0"), enforced: map[string]bool{}}
	r.root = r.keywords(located{value: top})
	if types, typed := r.root["type"]; typed && !slices.Contains(asList(types), "object") {
		r.unenforce(r.root, "", "type", types, "a tool's arguments are always an object")
	}
	r.root["type"] = "object"
	if defs := r.targets(); len(defs) > 0 {
		r.root["$defs"] = defs
	}
	if r.err == nil {
		r.mendWhole()
	}
	notes := len(r.notes)
	for i := 0; i < len(r.unused); i++ { // it grows meanwhile
		if _, used := r.names[r.unused[i].at]; !used {
			r.subschema(r.unused[i])
			r.targets()
		}
	}
	return &repaired{r.root, r.patterns, r.notes[:notes]}, r.err
}

// targets repairs what the references so far lead to.
func (r *repairer) targets() object {
	defs := object{}
	for ; len(r.pending) > 0; r.pending = r.pending[1:] {
		defs[r.names[r.pending[0].at]] = r.subschema(r.pending[0])
	}
	return defs
}

// spend counts the work of spelling a place, and reports whether the repair may go on.
func (r *repairer) spend(l located) bool {
	if r.placeBytes += len(l.at); r.subschemas > maxSubschemas || r.placeBytes > maxPlaceBytes {
		r.err = cmp.Or(r.err, errTooManySubschemas())
	}
	return r.err == nil
}

func (r *repairer) subschema(l located) any {
	r.subschemas++
	r.spend(l)
	written, isObject := l.value.(object)
	switch {
	case l.value == false:
		return false
	case r.err != nil || l.value == true || isEmpty(l.value):
		return object{}
	case !isObject:
		r.notes = append(r.notes, fmt.Sprintf("the value at %.120q is not enforced: it is not a schema", "#"+l.at))
		return object{setAside: l.value}
	case written["nullable"] == true || written["x-nullable"] == true:
		return orNull(r.keywords(l))
	}
	return r.keywords(l)
}

func (r *repairer) keywords(l located) object {
	written, out := modernise(l.value.(object)), object{}
	if startsResource(written) {
		l.base = l.at
	}
	_, refers := written["$ref"].(string)
	for _, keyword := range slices.Sorted(maps.Keys(written)) {
		value := written[keyword]
		here := l.member(keyword, value)
		switch {
		case !r.spend(here):
			return out
		case slices.Contains([]string{"$defs", "definitions", "additionalItems", "contentSchema"}, keyword):
			r.leaveUnused(keyword, here)
		case isAnnotation(keyword):
			if isValidAnnotation(keyword, value) {
				out[keyword] = value
			}
		case refers && r.refHidesSiblings && keyword != "$ref":
			r.unused = append(r.unused, located{object{keyword: value}, l.at + "/", l.base})
			r.note(l.at, keyword, "its dialect ignores what stands beside $ref")
		case !isAssertion(keyword):
			r.note(l.at, keyword, "JSON Schema has no such keyword")
		default:
			if problem := r.assertion(out, keyword, here); problem != "" {
				r.unenforce(out, l.at, keyword, value, problem)
			}
		}
	}
	for _, keyword := range contradictory(out) {
		r.unenforce(out, l.at, keyword, out[keyword], "no value could meet it together with the keywords beside it")
	}
	return out
}

// assertion adds a keyword that restricts values to out, or says why it makes no sense.
func (r *repairer) assertion(out object, keyword string, l located) (problem string) {
	value := l.value
	switch keyword {
	case "$ref", "$dynamicRef", "$recursiveRef":
		name, err := r.refer(l)
		if r.err = cmp.Or(r.err, err); name == "" {
			return "it leads nowhere"
		}
		if keyword, value = "$ref", defsPrefix+name; out[keyword] != nil {
			return "another reference stands beside it"
		}
	case "allOf", "anyOf", "oneOf", "prefixItems":
		items, ok := value.([]any)
		if !ok || len(items) == 0 {
			return "it is not a list of schemas"
		}
		value = r.subschemaList(l, items)
	case "properties", "patternProperties", "dependentSchemas":
		members, ok := value.(object)
		if !ok {
			return "it is not an object of schemas"
		}
		value = r.subschemasByName(out, keyword, l, members)
	case "pattern":
		source, ok := value.(string)
		if !ok {
			return "it is not a string"
		}
		if !r.canEnforce(source, strings.TrimSuffix(l.at, "/pattern")) {
			putAside(out, keyword, source)
			return ""
		}
		if regexpLiteral.MatchString(source) {
			return "it is written between slashes, so nothing could match it"
		}
	default:
		if KeywordHolds(keyword) == Schemas {
			value = r.subschema(l)
		} else if value, problem = plainAssertion(keyword, value); problem != "" {
			return problem
		}
	}
	out[keyword] = value
	return ""
}

func (r *repairer) subschemaList(l located, items []any) []any {
	list := make([]any, 0, len(items))
	for i := 0; i < len(items) && r.err == nil; i++ {
		list = append(list, r.subschema(l.member(strconv.Itoa(i), items[i])))
	}
	return list
}

func (r *repairer) subschemasByName(out object, keyword string, l located, members object) object {
	byName := object{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if r.err != nil {
			break
		}
		byName[name] = r.subschema(l.member(name, members[name]))
		// A pattern that is not enforced matches every name, so it must ask nothing of them.
		if keyword == "patternProperties" && !r.canEnforce(name, l.at) {
			putAside(out, keyword, members)
			delete(byName, name)
			byName[""] = object{}
		}
	}
	return byName
}

func (r *repairer) leaveUnused(keyword string, l located) {
	members, _ := l.value.(object)
	if KeywordHolds(keyword) == Schemas {
		r.unused = append(r.unused, l)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !r.spend(l) {
			return
		}
		r.unused = append(r.unused, l.member(name, members[name]))
	}
}

func (r *repairer) canEnforce(source, at string) bool {
	enforced, known := r.enforced[source]
	if !known {
		err := CheckPattern(source)
		if enforced = err == nil; !enforced {
			r.patterns = append(r.patterns, describeUnenforced(at, err))
		}
		r.enforced[source] = enforced
	}
	return enforced
}

func (r *repairer) unenforce(out object, at, keyword string, value any, why string) {
	delete(out, keyword)
	putAside(out, keyword, value)
	r.note(at, keyword, why)
}

func (r *repairer) note(at, keyword, why string) {
	r.notes = append(r.notes, fmt.Sprintf("%.40q at %.120q is not enforced: %s", keyword, "#"+at, why))
}

func putAside(out object, keyword string, value any) {
	if out[setAside] == nil {
		out[setAside] = object{}
	}
	out[setAside].(object)[keyword] = value
}
