package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Validation cannot be interrupted, so its work is counted first, as if no
// branch were ever skipped. A unit is about one step of a pattern over a byte.
const (
	visitUnits  = 64 // one subschema applied to one value
	numberUnits = 64 // one number parsed exactly
	budget      = 1_000_000 * visitUnits
	maxChain    = 200 // subschemas applied, one through another, to one value
)

// price is what a subschema costs, whatever value it meets.
type price struct {
	fixed     int // a visit, and its lists of names and constants
	numbers   int // numbers among its constants, each parsed to be compared
	compares  int // constants that are objects or arrays
	perByte   int // of a string
	perString int
	unique    bool                 // it has uniqueItems
	types     []string             // empty for every type
	same      []*jsonschema.Schema // applied to the value itself
	items     []*jsonschema.Schema // applied to every item
	prefix    []*jsonschema.Schema // applied by position
	rest      *jsonschema.Schema   // applied to the items after those
}

// appraise prices every subschema that root reaches.
func (s *Schema) appraise(root *jsonschema.Schema) {
	for queue := []*jsonschema.Schema{root}; len(queue) > 0; queue = queue[1:] {
		sub := queue[0]
		if _, done := s.prices[sub]; done || sub == nil {
			continue
		}
		p := priceOf(sub)
		s.prices[sub] = p
		if p.unique {
			sub.UniqueItems, sub.Extensions = false, append(sub.Extensions, uniqueItems{})
		}
		additional, _ := sub.AdditionalProperties.(*jsonschema.Schema)
		queue = append(append(append(queue, p.same...), p.items...), p.prefix...)
		queue = append(queue, p.rest, additional, sub.PropertyNames, sub.UnevaluatedProperties)
		queue = slices.AppendSeq(slices.AppendSeq(queue, maps.Values(sub.Properties)), maps.Values(sub.PatternProperties))
	}
}

func priceOf(sub *jsonschema.Schema) price {
	p := price{fixed: visitUnits + namesUnits(sub.Required), unique: sub.UniqueItems, prefix: sub.PrefixItems, rest: sub.Items2020}
	if sub.Types != nil {
		p.types = sub.Types.ToStrings()
	}
	p.same = slices.Concat(sub.AllOf, sub.AnyOf, sub.OneOf, []*jsonschema.Schema{sub.Ref, sub.Not, sub.If, sub.Then, sub.Else})
	if sub.DynamicRef != nil {
		p.same = append(p.same, sub.DynamicRef.Ref)
	}
	for name, dependent := range sub.DependentSchemas {
		p.fixed += len(name) / 8
		p.same = append(p.same, dependent)
	}
	for name, names := range sub.DependentRequired {
		p.fixed += namesUnits(names) + namesUnits([]string{name})
	}
	for name, dependency := range sub.Dependencies {
		dependent, _ := dependency.(*jsonschema.Schema)
		names, _ := dependency.([]string)
		p.fixed += namesUnits(names) + namesUnits([]string{name})
		p.same = append(p.same, dependent)
	}
	isNil := func(s *jsonschema.Schema) bool { return s == nil }
	p.same = slices.DeleteFunc(p.same, isNil)
	p.items = slices.DeleteFunc([]*jsonschema.Schema{sub.Contains, sub.UnevaluatedItems}, isNil)
	switch items := sub.Items.(type) {
	case *jsonschema.Schema:
		p.rest = items
	case []*jsonschema.Schema:
		p.prefix = items
		p.rest, _ = sub.AdditionalItems.(*jsonschema.Schema)
	}

	var constants []any
	if sub.Enum != nil {
		constants = slices.Clone(sub.Enum.Values)
	}
	if sub.Const != nil {
		constants = append(constants, *sub.Const)
	}
	for _, constant := range constants {
		p.fixed += weight(constant)
		switch constant.(type) {
		case json.Number:
			p.numbers++
		case []any, map[string]any:
			p.compares++
		}
	}
	if re, ok := sub.Pattern.(*pattern); ok {
		p.perByte, p.perString = re.steps, re.compileUnits()
	}
	if sub.Format != nil {
		p.perByte += 4
	}
	return p
}

func namesUnits(names []string) (units int) {
	for _, name := range names {
		units += 4 + len(name)/8
	}
	return units
}

// weight is the cost of comparing a whole value with another.
func weight(value any) int {
	units := 1
	switch v := value.(type) {
	case string:
		units += len(v) / 32
	case json.Number:
		units = numberUnits + len(v)*len(v)/64
		if strings.ContainsAny(string(v), "eE") {
			units += 4 * numberUnits
		}
	case []any:
		for _, item := range v {
			units += 2 + weight(item)
		}
	case map[string]any:
		for name, member := range v {
			units += 16 + len(name)/32 + weight(member)
		}
	}
	return units
}

// meter counts the work of one validation.
type meter struct {
	prices map[*jsonschema.Schema]price
	left   int
	loops  bool
}

// afford refuses a value whose validation could exceed the budget.
func (s *Schema) afford(value any) error {
	m := meter{prices: s.prices, left: budget}
	switch m.visit(s.root, value, 0, 0); {
	case m.loops:
		return &Error{Problem: "the schema refers to itself without end, or through too long a chain, so this value cannot be checked"}
	case m.left < 0:
		return &Error{Problem: "checking this value against the schema would take too much work; send a smaller or shallower one"}
	}
	return nil
}

func (m *meter) visit(sub *jsonschema.Schema, value any, depth, chain int) {
	if sub == nil || m.left < 0 {
		return
	}
	if chain > maxChain {
		m.loops, m.left = true, -1
		return
	}
	p := m.prices[sub]
	// Each error holds a copy of its place, and each visit looks back along the chain.
	m.left -= p.fixed + 4*depth + chain/2
	switch v := value.(type) {
	case string:
		if !p.allowsType("string") {
			return
		}
		m.left -= p.perString + (len(v)+1)*p.perByte + len(v)/8
	case json.Number:
		m.left -= (p.numbers + 1) * (weight(v) - numberUnits/2)
	case []any:
		if m.left -= 4 * len(v); !p.allowsType("array") {
			return
		}
		m.visitItems(&p, v, depth)
	case map[string]any:
		if m.left -= 8 * len(v); !p.allowsType("object") {
			return
		}
		m.visitMembers(sub, &p, v, depth)
	}
	for _, next := range p.same {
		m.visit(next, value, depth, chain+1)
	}
}

// allowsType is false when the validator would stop at the type.
func (p *price) allowsType(name string) bool {
	return len(p.types) == 0 || slices.Contains(p.types, name)
}

func (m *meter) visitItems(p *price, items []any, depth int) {
	if p.unique {
		m.left -= 4 * weight(items)
	}
	if p.compares > 0 {
		m.left -= p.compares * weight(items)
	}
	for i, item := range items {
		if i < len(p.prefix) {
			m.visit(p.prefix[i], item, depth+1, 0)
		} else {
			m.visit(p.rest, item, depth+1, 0)
		}
		for _, each := range p.items {
			m.visit(each, item, depth+1, 0)
		}
	}
}

func (m *meter) visitMembers(sub *jsonschema.Schema, p *price, members map[string]any, depth int) {
	if p.compares > 0 {
		m.left -= p.compares * weight(members)
	}
	additional, _ := sub.AdditionalProperties.(*jsonschema.Schema)
	for name, member := range members {
		if m.left -= len(name) / 8; m.left < 0 {
			return
		}
		if declared, ok := sub.Properties[name]; ok {
			m.visit(declared, member, depth+1, 0)
		} else {
			m.visit(additional, member, depth+1, 0)
		}
		for re, matching := range sub.PatternProperties {
			named := re.(*pattern)
			if m.left -= 8 + 2*((len(name)+1)*named.steps+named.compileUnits()); m.left >= 0 && re.MatchString(name) {
				m.visit(matching, member, depth+1, 0)
			}
		}
		if sub.PropertyNames != nil {
			m.visit(sub.PropertyNames, name, depth+1, 0)
		}
		m.visit(sub.UnevaluatedProperties, member, depth+1, 0)
	}
}
