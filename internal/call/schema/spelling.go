package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// plainKeywords are those of either dialect that hold no subschema.
var plainKeywords = strings.Fields(`$anchor $comment $dynamicAnchor $dynamicRef $id $ref $schema $vocabulary
	const enum type format pattern required dependentRequired uniqueItems multipleOf
	maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength maxItems minItems
	maxContains minContains maxProperties minProperties contentEncoding contentMediaType
	title description default deprecated examples readOnly writeOnly`)

// CheckKeywords refuses a keyword that neither dialect knows. JSON Schema
// ignores one, so in a schema that is written to restrict, a slip would allow more.
func CheckKeywords(schemaJSON []byte) error {
	doc, err := Parse(schemaJSON)
	if err != nil {
		return err
	}
	return checkKeywords(doc)
}

func checkKeywords(node any) error {
	inner, _ := node.([]any)
	object, _ := node.(map[string]any)
	for _, keyword := range slices.Sorted(maps.Keys(object)) {
		switch KeywordHolds(keyword) {
		case Schemas:
			inner = append(inner, object[keyword])
		case SchemasByName:
			named, _ := object[keyword].(map[string]any)
			for _, name := range slices.Sorted(maps.Keys(named)) {
				inner = append(inner, named[name])
			}
		case NoSchema:
			if !slices.Contains(plainKeywords, keyword) {
				return fmt.Errorf("%.80q is not a keyword of JSON Schema, so it would restrict nothing; check its spelling, and put an argument's name under \"properties\"", keyword)
			}
		}
	}
	for _, subschema := range inner {
		if err := checkKeywords(subschema); err != nil {
			return err
		}
	}
	return nil
}
