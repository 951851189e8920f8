package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// Error is one fault in a value. Its text is one short line that
// names keys and what the schema wants, and never a value given.
type Error struct {
	// Place holds the keys and indexes that lead to the fault.
	Place   []string
	Problem string
}

func (e *Error) Error() string {
	if len(e.Place) == 0 {
		return e.Problem
	}
	return e.Where() + ": " + e.Problem
}

// Where writes the place as in body.tags.0.name, quoting an unusual key.
func (e *Error) Where() string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_$[]"
	place := slices.Clone(e.Place)
	for i, key := range place {
		if key == "" || len(key) > 64 || strings.Trim(key, plain) != "" {
			place[i] = fmt.Sprintf("%.64q", key)
		}
	}
	if len(place) > 12 {
		place = slices.Concat(place[:6], []string{"."}, place[len(place)-5:])
	}
	return strings.Join(place, ".")
}

// fault is a leaf of the validator's tree of errors, not yet put into words.
type fault struct {
	place []string
	kind  jsonschema.ErrorKind
	hint  string
	// distance is how far the value is from the subschema in which this fault was picked.
	distance int
	// guessed says that the fault is one alternative's, and that another could have been meant.
	guessed bool
}

// explainer puts the validator's errors about one value into words.
type explainer struct {
	value  any
	first  []string
	prices map[*jsonschema.Schema]price

	byLocation map[string]*jsonschema.Schema
	spellings  int
}

func (x *explainer) explain(e *jsonschema.ValidationError) *Error {
	f := x.pick(e)
	text := problem(f.kind)
	if f.guessed {
		text += " (by the nearest of the alternatives)"
	}
	return &Error{Place: f.place, Problem: text + f.hint}
}

// withMissingMembers says what a missing member of the value must itself hold.
func (s *Schema) withMissingMembers(e *Error) *Error {
	if len(e.Place) != 1 || e.Problem != isRequired {
		return e
	}
	if sub := s.root.Properties[e.Place[0]]; sub != nil && len(sub.Required) > 0 {
		names := make([]any, len(sub.Required))
		for i, name := range sub.Required {
			names[i] = name
		}
		e.Problem += ", and must hold " + constants(names)
	}
	return e
}

const isRequired = "is required"

// pick chooses the fault to report. The validator finds faults in map order,
// so the choice depends on their places and kinds alone.
func (x *explainer) pick(e *jsonschema.ValidationError) fault {
	here := fault{place: e.InstanceLocation, kind: e.ErrorKind, distance: wrongValue}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return x.misspelling(e, k.Missing)
	case *kind.AdditionalProperties:
		return x.misspelling(e, k.Properties)
	case *kind.PropertyNames:
		here.place = []string{k.Property} // the validator does not keep this one's place
		return here
	case *kind.Contains, *kind.MinContains:
		return here
	case *kind.AnyOf, *kind.OneOf:
		return x.nearest(e)
	}
	if len(e.Causes) == 0 {
		return here
	}
	best := x.pick(e.Causes[0])
	distance := best.distance
	for _, cause := range e.Causes[1:] {
		f := x.pick(cause)
		distance += f.distance
		if order := comparePlaces(f.place, best.place, x.first); order < 0 || order == 0 && fmt.Sprintf("%T", f.kind) < fmt.Sprintf("%T", best.kind) {
			best = f
		}
	}
	best.distance = distance
	return best
}

// at moves a fault to the first of the members that it is about.
func (f fault) at(names, first []string) fault {
	if len(f.place) > 0 {
		first = nil
	}
	name := slices.MinFunc(names, func(a, b string) int { return comparePlaces([]string{a}, []string{b}, first) })
	f.place = append(slices.Clone(f.place), name)
	return f
}

func comparePlaces(a, b, first []string) int {
	if len(a) > 0 && len(b) > 0 {
		// As a uint, the index of a name that is absent is the largest.
		if order := cmp.Compare(uint(slices.Index(first, a[0])), uint(slices.Index(first, b[0]))); order != 0 {
			return order
		}
	}
	return slices.CompareFunc(a, b, func(x, y string) int {
		if isIndex(x) && isIndex(y) {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
		return strings.Compare(x, y)
	})
}

func isIndex(token string) bool { return strings.Trim(token, "0123456789") == "" }

func problem(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Required:
		return isRequired
	case *kind.AdditionalProperties, *kind.FalseSchema:
		return "is not allowed here"
	case *kind.PropertyNames:
		return "is not an allowed name"
	case *kind.Type:
		return fmt.Sprintf("must be %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return "must be one of " + constants(k.Want)
	case *kind.Const:
		return "must be " + constants([]any{k.Want})
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Pattern:
		return fmt.Sprintf("must match %.100q", k.Want)
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items", k.Want)
	case *kind.MinProperties:
		return fmt.Sprintf("must have %d or more members", k.Want)
	case *kind.MaxProperties:
		return fmt.Sprintf("must have %d or fewer members", k.Want)
	case *kind.UniqueItems:
		return fmt.Sprintf("items %d and %d must differ", k.Duplicates[0], k.Duplicates[1])
	case *kind.DependentRequired:
		return fmt.Sprintf("%.64q is required with %.64q", k.Missing[0], k.Prop)
	case *kind.Dependency:
		return fmt.Sprintf("%.64q is required with %.64q", k.Missing[0], k.Prop)
	case *kind.Not:
		return `matches what the schema forbids with "not"`
	case *kind.AnyOf:
		return "matches none of the alternatives in anyOf"
	case *kind.OneOf:
		if len(k.Subschemas) > 0 {
			return "matches more than one of the alternatives in oneOf"
		}
		return "matches none of the alternatives in oneOf"
	}
	return "does not meet " + strings.Join(k.KeywordPath(), "/")
}

func constants(values []any) string {
	var shown []string
	for _, value := range values[:min(len(values), 8)] {
		switch v := value.(type) {
		case string:
			shown = append(shown, fmt.Sprintf("%.32q", v))
		case json.Number:
			shown = append(shown, fmt.Sprintf("%.32s", v))
		case bool:
			shown = append(shown, strconv.FormatBool(v))
		case nil:
			shown = append(shown, "null")
		default:
			shown = append(shown, "the object or array in the schema")
		}
	}
	if len(values) > len(shown) {
		shown = append(shown, fmt.Sprintf("%d more", len(values)-len(shown)))
	}
	return strings.Join(shown, ", ")
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	if text := r.FloatString(digits); len(text) <= 40 {
		return text
	}
	return new(big.Float).SetRat(r).Text('g', 17)
}
