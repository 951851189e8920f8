package schema

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type sum = [sha256.Size]byte

// Meaning is what an MCP tool's schema accepts and what it fills in, apart from how it is written and described.
type Meaning struct {
	accepts sum
	root    *shape
	shapes  int
}

// shape is a subschema, reduced to what finding the defaults of a value takes.
type shape struct {
	accepts   sum
	recursive bool
	// byDefault is the default as appendKey writes it, or empty. A default of null is none.
	byDefault string
	same      []*shape // applied to the value itself
	members   map[string]*shape
	others    []*shape // applied to items, and to members that have no subschema by name
}

// MeaningOf reads a schema as CompileLenient does.
func MeaningOf(schemaJSON []byte) (*Meaning, error) {
	r, err := repair(schemaJSON)
	if err != nil {
		return nil, err
	}
	defs, _ := r.root["$defs"].(object)
	s := shaper{defs: defs, targets: map[string]*shape{}, countsEmpty: bytes.Contains(schemaJSON, []byte("unevaluated"))}
	m := &Meaning{root: s.shapeOf(r.root)}
	terms := []sum{m.root.accepts}
	for name, target := range s.targets {
		if target.recursive {
			terms = append(terms, term("$defs/"+name, target.accepts))
		}
	}
	m.accepts, m.shapes = setTerm("", terms), s.shapes+len(schemaJSON)/shapeBytes
	return m, nil
}

// AcceptsSame reports whether two schemas are known to accept the same arguments. It sees through annotations,
// dialects, the order of alternatives and the placing of references; other rewritings count as a change.
func (m *Meaning) AcceptsSame(other *Meaning) bool { return m.accepts == other.accepts }

const shapeBytes = 256

// Weight is about the most bytes of memory that m holds.
func (m *Meaning) Weight() int { return m.shapes * shapeBytes }

type shaper struct {
	defs    object
	targets map[string]*shape
	// countsEmpty is set where "items": {} says something: that the items have been evaluated.
	countsEmpty bool
	shapes      int
}

func (s *shaper) shapeOf(value any) *shape {
	s.shapes++
	subschema, isObject := value.(object)
	if !isObject {
		return &shape{accepts: term("false")}
	}
	out := &shape{}
	var terms []sum
	for keyword, value := range subschema {
		switch {
		case keyword == "default" && value != nil:
			out.byDefault = string(appendKey(nil, value))
		case keyword == "$defs" || keyword != setAside && isAnnotation(keyword):
		case keyword == "$ref":
			terms = append(terms, s.reference(out, strings.TrimPrefix(value.(string), defsPrefix)))
		case KeywordHolds(keyword) != NoSchema:
			terms = append(terms, s.applicator(out, keyword, value)...)
		default:
			terms = append(terms, assertionTerm(keyword, value))
		}
	}
	out.accepts = setTerm("allOf", terms)
	return out
}

// reference stands for its target, or by name for one that leads to a cycle.
func (s *shaper) reference(out *shape, name string) sum {
	target := s.targets[name]
	if target == nil {
		target = &shape{recursive: true} // to any reference that is met before it is complete
		s.targets[name] = target
		*target = *s.shapeOf(s.defs[name])
	}
	out.same = append(out.same, target)
	if target.recursive {
		out.recursive = true
		return term("$ref/" + name)
	}
	return target.accepts
}

func (s *shaper) applicator(out *shape, keyword string, value any) []sum {
	members, _ := value.(object)
	names := slices.Sorted(maps.Keys(members))
	var inner []*shape
	var terms []sum
	for i, subschema := range subschemasOf(keyword, value) {
		inner = append(inner, s.shapeOf(subschema))
		out.recursive = out.recursive || inner[i].recursive
		if terms = append(terms, inner[i].accepts); KeywordHolds(keyword) == SchemasByName {
			terms[i] = term(keyword+"/"+names[i], terms[i])
		}
	}
	switch keyword {
	case "properties":
		out.members = make(map[string]*shape, len(names))
		for i, name := range names {
			out.members[name] = inner[i]
		}
	case "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas":
		out.same = append(out.same, inner...)
	default:
		out.others = append(out.others, inner...)
	}
	switch {
	case keyword == "allOf" || KeywordHolds(keyword) == SchemasByName:
		return terms
	case keyword == "anyOf":
		return []sum{setTerm(keyword, terms)}
	case keyword == "oneOf":
		slices.SortFunc(terms, compareSums)
	case (keyword == "items" || keyword == "additionalProperties") && terms[0] == term("allOf") && !s.countsEmpty:
		return nil
	}
	return []sum{term(keyword, terms...)}
}

// assertionTerm writes a list of types or constants as an anyOf of each, so that the two spellings are one.
func assertionTerm(keyword string, value any) sum {
	values, combination := []any{value}, "anyOf"
	switch keyword {
	case "type", "enum":
		values = asList(value)
	case "const":
		keyword = "enum"
	case "required":
		values, combination = asList(value), "allOf"
	}
	terms := make([]sum, len(values))
	for i, value := range values {
		terms[i] = term(keyword + "/" + string(appendKey(nil, value)))
	}
	return setTerm(combination, terms)
}

func term(label string, parts ...sum) sum {
	text := append(strconv.AppendInt(nil, int64(len(label)), 10), ':')
	text = append(text, label...)
	for _, part := range parts {
		text = append(text, part[:]...)
	}
	return sha256.Sum256(text)
}

// setTerm ignores order and repeats. A set of one is its member.
func setTerm(label string, parts []sum) sum {
	slices.SortFunc(parts, compareSums)
	if parts = slices.Compact(parts); len(parts) == 1 {
		return parts[0]
	}
	return term(label, parts...)
}

func compareSums(a, b sum) int { return bytes.Compare(a[:], b[:]) }
