package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Holds says how a keyword holds subschemas.
type Holds int

// What the value of a keyword is.
const (
	NoSchema      Holds = iota
	Schemas             // a schema, or a list of them
	SchemasByName       // an object whose members are schemas
)

// KeywordHolds says how a keyword of either dialect holds subschemas.
func KeywordHolds(keyword string) Holds {
	switch keyword {
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains",
		"additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "contentSchema":
		return Schemas
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		return SchemasByName
	}
	return NoSchema
}

// Lookup returns what a reference such as "#/a/0" names in a parsed document.
func Lookup(doc any, reference string) (any, bool) {
	fragment, ok := strings.CutPrefix(reference, "#")
	fragment, err := url.PathUnescape(fragment)
	if !ok || err != nil || !jsontext.Pointer(fragment).IsValid() {
		return nil, false
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		if doc, ok = step(doc, token); !ok {
			return nil, false
		}
	}
	return doc, true
}

// step returns a member or an item by its token in a pointer.
func step(value any, token string) (any, bool) {
	switch v := value.(type) {
	case object:
		member, found := v[token]
		return member, found
	case []any:
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(v) && strconv.Itoa(i) == token {
			return v[i], true
		}
	}
	return nil, false
}

// child extends a pointer, as a URL's fragment spells it, by one token.
func child(pointer, token string) string {
	return pointer + "/" + url.PathEscape(string(jsontext.Pointer("").AppendToken(token)[1:]))
}
