// Package schema validates JSON against a JSON Schema that someone else wrote.
//
// Compile is strict: it reads draft-07 and 2020-12, and asserts formats. CompileLenient takes what MCP servers really
// write, and Plain shows a schema as clients can take it. References are followed only within the schema, and numbers
// stay exact. The validation itself is santhosh-tekuri/jsonschema's. This package adds what untrusted input needs:
// limits on the schema, and a count of the work before any of it is done.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on a schema and on a value.
const (
	MaxBytes        = 4 << 20
	MaxDepth        = 160 // of nested objects and arrays
	MaxPatternBytes = 8 << 10
)

// location is the name under which the compiler knows the one schema it is given.
const location = "lumen:///schema"

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	root       *jsonschema.Schema
	prices     map[*jsonschema.Schema]price
	unenforced []string
	weight     int
}

// Compile checks and compiles a schema. One without $schema is 2020-12.
func Compile(schemaJSON []byte) (*Schema, error) {
	doc, found, err := parseWithinLimits(schemaJSON)
	if err != nil {
		return nil, err
	}
	return compile(doc, found, true)
}

func compile(doc any, found *findings, assertFormats bool) (*Schema, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(found.draft)
	c.UseLoader(jsonschema.SchemeURLLoader{}) // knows no scheme, so loads nothing
	c.UseRegexpEngine(found.patterns.regexp)
	if assertFormats {
		c.AssertFormat()
		c.RegisterFormat(integerFormat("int32", 32))
		c.RegisterFormat(integerFormat("int64", 64))
	}
	if err := c.AddResource(location, doc); err != nil {
		return nil, compileError(err)
	}
	// The compiler takes time quadratic in the subschemas that one call meets
	// for the first time, so it is given the innermost ones first.
	for _, pointer := range found.plain {
		if _, err := c.Compile(location + "#" + pointer); err != nil {
			return nil, compileError(err)
		}
	}
	root, err := c.Compile(location)
	if err != nil {
		return nil, compileError(err)
	}
	s := &Schema{root: root, prices: map[*jsonschema.Schema]price{}, unenforced: found.unenforced}
	s.appraise(root)
	s.weight = subschemaBytes*(len(found.walked)+len(found.patterns)) + 2*found.placeBytes + footprint(doc) + found.keptBytes
	return s, nil
}

// subschemaBytes is what the compiler and the prices hold for each subschema, besides its place and its constants.
const subschemaBytes = 1280

// Weight is about the most bytes of memory that the schema holds, once every pattern has been used.
func (s *Schema) Weight() int { return s.weight }

// footprint is about the bytes that a value from Parse holds.
func footprint(value any) int {
	n := 32
	switch v := value.(type) {
	case string:
		n += len(v)
	case json.Number:
		n += 256 + len(v) // a bound is also kept as a fraction
	case []any:
		for _, item := range v {
			n += 16 + footprint(item)
		}
	case object:
		n += 320
		for name, member := range v {
			n += 64 + len(name) + footprint(member)
		}
	}
	return n
}

// CheckLimits makes the checks of Compile that concern size, dialect and
// references, in a small part of its time.
func CheckLimits(schemaJSON []byte) error {
	_, _, err := parseWithinLimits(schemaJSON)
	return err
}

func parseWithinLimits(schemaJSON []byte) (any, *findings, error) {
	doc, err := parseSchema(schemaJSON)
	if err != nil {
		return nil, nil, err
	}
	found, err := survey(doc)
	return doc, found, err
}

func parseSchema(schemaJSON []byte) (any, error) {
	if len(schemaJSON) > MaxBytes {
		return nil, fmt.Errorf("the schema is %d bytes; the limit is %d", len(schemaJSON), MaxBytes)
	}
	doc, err := Parse(schemaJSON)
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be read: %w", err)
	}
	return doc, nil
}

// Unenforced describes each pattern of the schema that Validate cannot check
// in linear time, such as one with a lookahead, and takes as met. A version's
// digest counts the tools that have one, so all newer advice belongs in Advise.
func (s *Schema) Unenforced() []string { return s.unenforced }

// Validate checks JSON text. Its error is an *Error.
func (s *Schema) Validate(instanceJSON []byte) error {
	value, err := Parse(instanceJSON)
	if err != nil {
		return err
	}
	return s.ValidateValue(value)
}

// ValidateValue checks a value from Parse. Of several faults it reports the
// first by place; members of the value that are named in first come before the
// others, in that order.
func (s *Schema) ValidateValue(value any, first ...string) error {
	if err := s.afford(value); err != nil {
		return err
	}
	err := s.root.Validate(value)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		x := explainer{value: value, first: first, prices: s.prices}
		return s.withMissingMembers(x.explain(invalid))
	}
	return err
}

func compileError(err error) error {
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			return fmt.Errorf("the schema is not valid: %w", new(explainer).explain(invalid))
		}
	}
	if missing, ok := errors.AsType[*jsonschema.AnchorNotFoundError](err); ok {
		return fmt.Errorf("the schema's reference %.120q leads nowhere", missing.Reference[len(location):])
	}
	return fmt.Errorf("the schema is not valid: %.200q", err.Error())
}
