package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// What a fault adds to the distance between a value and an alternative.
const (
	wrongValue = 2
	wrongName  = 3 // a member that is missing, or is not allowed
	// A name that is nearly right is a sign that the alternative was meant.
	misspelled = -2
	// maxSpellings bounds the pairs of names that one explanation compares.
	maxSpellings = 100_000
)

// nearest explains a value that fits no alternative by the one that it was likely meant for. Those of another type or
// tag are set aside, and of the rest the one with the least distance is taken.
func (x *explainer) nearest(e *jsonschema.ValidationError) fault {
	depth := len(e.InstanceLocation)
	var meant, others []fault
	for _, cause := range e.Causes {
		if other := otherShape(cause, depth); other != nil {
			others = append(others, fault{place: other.InstanceLocation, kind: other.ErrorKind, distance: wrongValue})
		} else {
			meant = append(meant, x.pick(cause))
		}
	}
	if len(meant) == 0 {
		return anyShape(others, fault{place: e.InstanceLocation, kind: e.ErrorKind, distance: wrongValue})
	}
	best := slices.MinFunc(meant, func(a, b fault) int { return a.distance - b.distance })
	best.guessed = best.guessed || len(meant) > 1
	return best
}

// otherShape returns the fault which shows that an alternative is for values of another type or tag, if it has one.
func otherShape(e *jsonschema.ValidationError, depth int) (other *jsonschema.ValidationError) {
	below, found := len(e.InstanceLocation)-depth, false
	switch k := e.ErrorKind.(type) {
	case *kind.Type:
		found = below == 0
	case *kind.Const:
		found = below <= 1
	case *kind.Enum:
		found = below <= 1 && len(k.Want) == 1
	case *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			if o := otherShape(cause, depth); o != nil && (other == nil || slices.Compare(o.InstanceLocation, other.InstanceLocation) < 0) {
				other = o
			}
		}
	}
	if found {
		return e
	}
	return other
}

// anyShape says which tags, or else which types, the alternatives are for.
func anyShape(others []fault, fallback fault) fault {
	types, tags := &kind.Type{}, &kind.Enum{}
	var tagged *fault
	for i, f := range others {
		var values []any
		switch k := f.kind.(type) {
		case *kind.Type:
			types.Got, types.Want = k.Got, append(types.Want, k.Want...)
			continue
		case *kind.Const:
			values = []any{k.Want}
		case *kind.Enum:
			values = k.Want
		}
		if tagged != nil && !slices.Equal(tagged.place, f.place) {
			return fallback
		}
		tagged, tags.Want = &others[i], append(tags.Want, values...)
	}
	if tagged != nil {
		tagged.kind = tags
		return *tagged
	}
	if slices.Sort(types.Want); len(types.Want) > 0 {
		types.Want, fallback.kind = slices.Compact(types.Want), types
	}
	return fallback
}

// misspelling returns a fault about one of the members that are missing or not allowed, and if it can, about one that
// is spelled nearly as a member that the subschema knows.
func (x *explainer) misspelling(e *jsonschema.ValidationError, names []string) fault {
	f := fault{place: e.InstanceLocation, kind: e.ErrorKind}.at(names, x.first)
	f.distance = wrongName * len(names)
	value := x.value
	for _, token := range e.InstanceLocation {
		value, _ = step(value, token)
	}
	members, _ := value.(object)
	sub := x.subschema(e.SchemaURL)
	if sub == nil {
		return f
	}
	_, missing := e.ErrorKind.(*kind.Required)
	if x.spellings += len(names) * (len(members) + len(sub.Properties)); x.spellings > maxSpellings {
		return f
	}
	given, wanted := slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(sub.Properties))
	if missing {
		given, wanted = slices.Sorted(maps.Keys(members)), given
	}
	for _, name := range given {
		for _, meant := range wanted {
			if _, has := members[meant]; has || sub.Properties[name] != nil || !nearly(name, meant) {
				continue
			}
			f.distance += misspelled - wrongName
			f.hint = fmt.Sprintf("; is %.64q a slip for %.64q?", name, meant)
			if f.place[len(f.place)-1] = name; missing {
				f.place[len(f.place)-1] = meant
			}
			return f
		}
	}
	return f
}

func (x *explainer) subschema(location string) *jsonschema.Schema {
	if x.byLocation == nil {
		x.byLocation = make(map[string]*jsonschema.Schema, len(x.prices))
		for sub := range x.prices {
			x.byLocation[sub.Location] = sub
		}
	}
	return x.byLocation[location]
}

// nearly reports whether two names differ only in letter case and separators, or by one slip.
func nearly(a, b string) bool {
	if max(len(a), len(b)) > maxNameBytes {
		return false
	}
	fold := func(name string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
	}
	a, b = fold(a), fold(b)
	long := max(len(a), len(b)) >= 4
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return a == b || long && (max(len(a), len(b)) == 1 || swapped)
}
