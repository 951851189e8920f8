package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxConjunctSteps bounds the search for closed objects that nothing fits. Past it they stay as they were written.
const maxConjunctSteps = 1_000_000

// mender mends the faults that show only once references can be followed. Each would refuse every value.
type mender struct {
	*repaired
	defs object
	// entered and left hold the targets that cutLoops has begun and finished.
	entered, left map[string]bool
	steps         int
}

func (r *repaired) mendWhole() {
	defs, _ := r.root["$defs"].(object)
	m := mender{repaired: r, defs: defs, entered: map[string]bool{}, left: map[string]bool{}}
	names := slices.Sorted(maps.Keys(defs))
	for _, name := range names {
		m.enter(name)
	}
	m.openImpossible(r.root)
	for _, name := range names {
		m.openImpossible(defs[name])
	}
}

func (m *mender) enter(name string) {
	if !m.entered[name] {
		m.entered[name] = true
		m.cutLoops(m.defs[name])
		m.left[name] = true
	}
}

// cutLoops sets aside a reference that comes back to itself before it has gone into a member or an item.
func (m *mender) cutLoops(value any) {
	subschema, _ := value.(object)
	if reference, refers := subschema["$ref"].(string); refers {
		name := strings.TrimPrefix(reference, defsPrefix)
		if m.enter(name); !m.left[name] {
			delete(subschema, "$ref")
			putAside(subschema, "$ref", reference)
			m.notes = append(m.notes, fmt.Sprintf(`a "$ref" to %q is not enforced: it leads back to itself without end`, name))
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"} {
		if held, has := subschema[keyword]; has {
			for _, inner := range subschemasOf(keyword, held) {
				m.cutLoops(inner)
			}
		}
	}
}

// openImpossible sets aside an "additionalProperties": false that forbids a required member. Generators write that
// for the intersection of two closed objects.
func (m *mender) openImpossible(value any) {
	subschema, _ := value.(object)
	parts := m.conjuncts(subschema, nil)
	for _, closed := range parts {
		if !isFalse(closed["additionalProperties"]) || closed["patternProperties"] != nil {
			continue
		}
		if name, found := m.undeclared(closed, parts); found {
			delete(closed, "additionalProperties")
			putAside(closed, "additionalProperties", false)
			m.notes = append(m.notes, fmt.Sprintf(`an "additionalProperties" is not enforced: it forbids %.80q, which is required`, name))
		}
	}
	for _, keyword := range slices.Sorted(maps.Keys(subschema)) {
		for _, inner := range subschemasOf(keyword, subschema[keyword]) {
			m.openImpossible(inner)
		}
	}
}

// conjuncts appends a subschema, and those that its value must also meet.
func (m *mender) conjuncts(value any, parts []object) []object {
	subschema, isObject := value.(object)
	if m.steps++; !isObject || m.steps > maxConjunctSteps {
		return parts
	}
	parts = append(parts, subschema)
	if reference, refers := subschema["$ref"].(string); refers {
		parts = m.conjuncts(m.defs[strings.TrimPrefix(reference, defsPrefix)], parts)
	}
	all := asList(subschema["allOf"])
	for i := 0; i < len(all) && m.steps <= maxConjunctSteps; i++ {
		parts = m.conjuncts(all[i], parts)
	}
	return parts
}

// undeclared returns a name that one of the parts requires, and for which closed has no property.
func (m *mender) undeclared(closed object, parts []object) (name string, found bool) {
	properties, _ := closed["properties"].(object)
	for _, part := range parts {
		required := asList(part["required"])
		if m.steps += 1 + len(required); m.steps > maxConjunctSteps {
			break
		}
		if i := slices.IndexFunc(required, func(name any) bool { return properties[name.(string)] == nil }); i >= 0 {
			return required[i].(string), true
		}
	}
	return "", false
}
