package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
)

var plainName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// whyNotPlain applies, apart from Plain's own code, the rules that clients and model APIs are reported to have.
func whyNotPlain(text []byte) error {
	if _, err := schema.Compile(text); err != nil {
		return err
	}
	doc, _ := schema.Parse(text)
	top := doc.(map[string]any)
	properties, ok := top["properties"].(map[string]any)
	if top["type"] != "object" || !ok {
		return errors.New("the top is not an object with properties")
	}
	for _, keyword := range []string{"anyOf", "allOf", "enum", "const", "$ref"} {
		if _, has := top[keyword]; has {
			return errors.New(keyword + " at the top")
		}
	}
	for name := range properties {
		if !plainName.MatchString(name) {
			return fmt.Errorf("the name %q", name)
		}
	}
	return errors.Join(schema.CheckKeywords(text), checkSubschema(top, top, 0))
}

func checkSubschema(top map[string]any, value any, depth int) error {
	subschema, ok := value.(map[string]any)
	if !ok || depth > 200 {
		return errors.New("a boolean subschema, or a cycle")
	}
	properties, _ := subschema["properties"].(map[string]any)
	required, _ := subschema["required"].([]any)
	types, _ := subschema["type"].([]any)
	constants, _ := subschema["enum"].([]any)
	pattern, _ := subschema["pattern"].(string)
	switch _, err := regexp.Compile(pattern); {
	case err != nil || strings.Contains(pattern, `\p{`):
		return errors.New("the pattern " + pattern)
	case (subschema["type"] == "array" || slices.Contains(types, "array")) && subschema["items"] == nil:
		return errors.New("an array without items")
	case slices.Contains(constants, ""):
		return errors.New("an empty string in an enum")
	case slices.ContainsFunc(required, func(name any) bool { return properties[name.(string)] == nil }):
		return errors.New("a required name without a property")
	}
	var errs []error
	for keyword, value := range subschema {
		var inner []any
		switch keyword {
		case "$schema", "$id", "oneOf", "not", "if", "patternProperties", "propertyNames", "definitions":
			return errors.New(keyword)
		case "$ref":
			target, _ := schema.Lookup(top, value.(string))
			inner = []any{target}
		case "anyOf", "allOf", "prefixItems":
			inner = value.([]any)
		case "items":
			inner = []any{value}
		case "properties":
			for _, property := range properties {
				inner = append(inner, property)
			}
		}
		for _, each := range inner {
			errs = append(errs, checkSubschema(top, each, depth+1))
		}
	}
	return errors.Join(errs...)
}

func TestASchemaIsShownInThePlainSubset(t *testing.T) {
	shownA := func(subschema string) string { return `{"properties":{"a":` + subschema + `},"type":"object"}` }
	for frozen, want := range map[string]string{
		`true`: `{"properties":{},"type":"object"}`,
		asDraft4(`{"type":"object","additionalProperties":false}`): `{"additionalProperties":false,"properties":{},"type":"object"}`,
		ofA(`{"default":"<x>","description":"d","maximum":12345678901234567890123,"pattern":"^[a-z\\-]+\\.(?:b|c){2}$"}`): shownA(
			`{"default":"<x>","description":"d","maximum":12345678901234567890123,"pattern":"^[a-z\\-]+\\.(?:b|c){2}$"}`),
		ofA(`true`):                    shownA(`{}`),
		ofA(`false`):                   `{"properties":{},"type":"object"}`,
		ofA(`{"type":"array"}`):        shownA(`{"items":{},"type":"array"}`),
		ofA(`{"enum":["x",null]}`):     shownA(`{"enum":["x",null],"type":["string","null"]}`),
		ofA(`{"pattern":"^(?!x).+"}`):  shownA(`{}`),
		ofA(`{"pattern":"\\p{L}"}`):    shownA(`{}`),
		ofA(`{"pattern":"[\\w-.]"}`):   shownA(`{}`),
		ofA(`{"pattern":"(?i)a\\_"}`):  shownA(`{}`),
		ofA(`{"required":["b"]}`):      shownA(`{"properties":{"b":{}},"required":["b"]}`),
		ofA(`{"oneOf":[{},false,{}]}`): shownA(`{"anyOf":[{},{}]}`),
		ofA(`{"type":"integer","nullable":true,"format":"int64","minimum":0,"exclusiveMinimum":true,"maximum":9223372036854775807}`): shownA(
			`{"exclusiveMinimum":0,"type":["integer","null"]}`),
		ofA(`{"minimum":-9007199254740991,"maximum":10000000000000000000,"maxLength":4294967295,"default":[9223372036854775807]}`): shownA(`{}`),
		ofA(`{"type":"string","default":null,"items":{},"required":["b"]}`):                                                        shownA(`{"type":"string"}`),
		ofA(`{"type":"number","default":1}`):           shownA(`{"default":1,"type":"number"}`),
		ofA(`{"enum":["x",""],"description":"Kind."}`): shownA(`{"description":"Kind. (One of [\"x\",\"\"].)","type":"string"}`),
		ofA(`{"type":"array","oneOf":[{"maxItems":1},{"minItems":3}]}`): shownA(
			`{"anyOf":[{"items":{},"maxItems":1,"type":"array"},{"items":{},"minItems":3,"type":"array"}],"items":{},"type":"array"}`),
		ofA(`{"items":[{"type":"string"}],"additionalItems":false}`):        shownA(`{"items":{},"maxItems":1,"prefixItems":[{"type":"string"}]}`),
		ofA(`{"patternProperties":{"^x":{}},"additionalProperties":false}`): shownA(`{}`),
		`{"properties":{"a":{"$ref":"#/definitions/s","description":"ours"}},"definitions":{"s":{"type":"string","description":"its"}}}`: shownA(
			`{"description":"ours","type":"string"}`),
		`{"properties":{"a":{"$ref":"#/$defs/Node"}},"$defs":{"Node":{"type":"array","items":{"$ref":"#/$defs/Node"}}}}`: shownA(
			`{"items":{"description":"Recursive: it has the form of the enclosing Node.","items":{},"type":"array"},"type":"array"}`),
		`{"$ref":"#/$defs/p","allOf":[{"properties":{"b":{}},"required":["b"]}],"$defs":{"p":` + ofA(`{"type":"string"}`) + `}}`: `{"properties":{"a":{"type":"string"},"b":{}},"required":["b"],"type":"object"}`,
		`{"oneOf":[{"properties":{"k":{"const":"x"},"n":{"type":"string"}},"required":["k","n"]},
			{"properties":{"k":{"const":"y"},"n":{"type":"number"}},"required":["k"]}]}`: `{"description":"Give one of these sets of arguments: (k=\"x\", n) (k=\"y\").",` +
			`"properties":{"k":{"enum":["x","y"],"type":"string"},"n":{"anyOf":[{"type":"string"},{"type":"number"}]}},"required":["k"],"type":"object"}`,
	} {
		got := schema.Plain([]byte(frozen)).JSON
		if err := whyNotPlain(got); err != nil || string(got) != want {
			t.Errorf("%s:\n got %s (%v)\nwant %s", frozen, got, err, want)
		}
	}
}

func TestAShownSchemaStaysSmallAndShallow(t *testing.T) {
	var defs []string
	for i := range 300 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"}}}`, i, i+1))
	}
	for _, frozen := range []string{
		doubling("anyOf", 60), doubling("allOf", 60),
		`{"properties":{"a":` + strings.Replace(doubling("anyOf", 60), "{", `{"$id":"a",`, 1) + `}}`,
		`{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `}}`,
		strings.Repeat(`{"properties":{"a":`, 75) + `{}` + strings.Repeat(`}}`, 75),
	} {
		got := schema.Plain([]byte(frozen)).JSON
		depth, deepest := 0, 0
		for _, c := range got {
			depth += strings.Count("{[", string(c)) - strings.Count("]}", string(c))
			deepest = max(deepest, depth)
		}
		if len(got) > len(frozen)+16<<10 || deepest > 100 {
			t.Errorf("%.60s: %d bytes became %d, nested %d deep", frozen, len(frozen), len(got), deepest)
		}
	}
}

func TestAnArgumentWithoutAPlainNameHasAnAlias(t *testing.T) {
	long := strings.Repeat("n", 70)
	shown := schema.Plain([]byte(`{"properties":{"filter[id]":{},"$top":{},"top":{},"名":{},"` + long + `":{}},"required":["filter[id]"]}`))
	var got struct {
		Properties map[string]struct{ Description string }
		Required   []string
	}
	if err := errors.Join(whyNotPlain(shown.JSON), json.Unmarshal(shown.JSON, &got)); err != nil || len(got.Properties) != 5 ||
		got.Required[0] != "filter_id" || got.Properties["top_2"].Description != `(Sent as "$top".)` {
		t.Fatalf("%s: %v", shown.JSON, err)
	}
	for arguments, want := range map[string]string{
		`{"filter_id":1.50,"top":{"filter_id":1},"top_2":null,"argument":1}`: `{"$top":null,"filter[id]":1.50,"top":{"filter_id":1},"名":1}`,
		`{"` + long[:64] + `":1}`:           `{"` + long + `":1}`,
		`{"filter[id]": 1}`:                 `{"filter[id]": 1}`,
		`{"filter_id":1,"filter_id":2}`:     `{"filter_id":1,"filter_id":2}`,
		`{"filter_id":1,"filter[id]":null}`: `filter_id: is another spelling of "filter[id]"; give only one of the two`,
	} {
		restored, err := shown.Restore([]byte(arguments))
		if err != nil {
			restored = []byte(err.Error())
		}
		if string(restored) != want {
			t.Errorf("%s:\n got %s\nwant %s", arguments, restored, want)
		}
	}
}
