package schema

import (
	"maps"
	"strconv"
)

// maxDefaultSteps bounds the search for the defaults of one call.
const maxDefaultSteps = 500_000

// FillsSame reports whether two schemas that accept the same arguments are known to give the same defaults for
// what these arguments leave out.
func (m *Meaning) FillsSame(other *Meaning, argumentsJSON []byte) bool {
	arguments, err := Parse(argumentsJSON)
	if err != nil {
		return false
	}
	ours, theirs := m.defaultsFor(arguments), other.defaultsFor(arguments)
	return ours.steps <= maxDefaultSteps && theirs.steps <= maxDefaultSteps && maps.Equal(ours.found, theirs.found)
}

// defaultSearch gathers each default that applies, with its place and the subschema that declares the member.
type defaultSearch struct {
	found map[sum]bool
	steps int
}

func (m *Meaning) defaultsFor(arguments any) *defaultSearch {
	d := &defaultSearch{found: map[sum]bool{}}
	d.visit([]*shape{m.root}, arguments, sum{})
	return d
}

func (d *defaultSearch) visit(shapes []*shape, value any, place sum) {
	members, isObject := value.(object)
	items, isList := value.([]any)
	if !isObject && !isList || len(shapes) == 0 || d.steps > maxDefaultSteps {
		return
	}
	shapes = d.applied(shapes)
	var others []*shape
	byName := map[string][]*shape{}
	for _, s := range shapes {
		others = append(others, s.others...)
		d.steps += len(s.others)
		for name, member := range s.members {
			if _, given := members[name]; given {
				byName[name] = append(byName[name], member)
			} else if isObject {
				d.leftOut(member, term(name, place, s.accepts), map[*shape]bool{})
			}
			d.steps++
		}
	}
	for i, item := range items {
		d.visit(others, item, term(strconv.Itoa(i), place))
	}
	for name, member := range members {
		if byName[name] == nil {
			byName[name] = others
		}
		d.visit(byName[name], member, term(name, place))
	}
}

// leftOut records an absent member's default. If that is an object, the defaults of its members apply in turn.
func (d *defaultSearch) leftOut(member *shape, place sum, seen map[*shape]bool) {
	if seen[member] || d.steps > maxDefaultSteps {
		return
	}
	seen[member] = true
	defer delete(seen, member)
	shapes, filled := d.applied([]*shape{member}), false
	for _, s := range shapes {
		if s.byDefault != "" {
			d.found[term(s.byDefault, place)], filled = true, true
			d.steps += len(s.byDefault) / 64
		}
	}
	for i := 0; filled && i < len(shapes); i++ {
		for name, inner := range shapes[i].members {
			d.leftOut(inner, term(name, place), seen)
		}
	}
}

// applied returns shapes, and every shape that they apply to the same value.
func (d *defaultSearch) applied(shapes []*shape) []*shape {
	var all []*shape
	seen := map[*shape]bool{}
	for queue := append([]*shape{}, shapes...); len(queue) > 0; queue = queue[1:] {
		if d.steps++; !seen[queue[0]] {
			seen[queue[0]], all, queue = true, append(all, queue[0]), append(queue, queue[0].same...)
		}
	}
	return all
}
