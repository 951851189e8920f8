package schema_test

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
)

func lenient(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.CompileLenient([]byte(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return s
}

// ofA is a tool's schema whose one argument, a, has the given schema.
func ofA(subschema string) string { return `{"properties":{"a":` + subschema + `}}` }

func asDraft4(text string) string { return `{"$schema":"` + draft4 + `",` + text[1:] }

// closedOn takes only an object with this one member, a number.
func closedOn(name string) string {
	return `{"properties":{"` + name + `":{"type":"number"}},"required":["` + name + `"],"additionalProperties":false}`
}

const draft4 = "http://json-schema.org/draft-04/schema#"

// dialects gives values of a that each schema takes and refuses, and a word of its advice.
var dialects = []struct{ schema, takes, refuses, advice string }{
	{ofA(`{"minimum":0,"exclusiveMinimum":true,"maximum":2,"exclusiveMaximum":false}`), `1 2`, `0 3`, ""},
	{ofA(`{"items":[{"type":"string"}],"additionalItems":{"$ref":"#/properties/a/items/0"}}`), `["x","y"]`, `[1] ["x",1]`, ""},
	{ofA(`{"items":[],"additionalItems":false}`), `[1]`, ``, ""},
	{ofA(`{"required":null,"properties":[],"enum":null,"description":7,"type":"any"}`), `{} 1`, ``, ""},
	{ofA(`{"required":"b","properties":{"c":{"required":true},"d":{"required":false}}}`), `{"b":1,"c":1}`, `{"b":1} {"c":1}`, ""},
	{ofA(`{"required":["b","b"],"type":["OBJECT","object",null]}`), `{"b":1} null`, `{} 1`, ""},
	{ofA(`{"dependencies":{"b":["c"],"d":{"required":["e"]}}}`), `{"b":1,"c":1}`, `{"b":1} {"d":1}`, ""},
	{ofA(`{"divisibleBy":2}`), `4`, `3`, ""},
	{ofA(`{"type":"string","nullable":true}`), `null "x"`, `1`, ""},
	{ofA(`{"type":"string","nullable":false}`), `"x"`, `null`, ""},
	{ofA(`{"enum":["x"],"x-nullable":true}`), `null "x"`, `"y"`, ""},
	{`{"properties":{"a":{"allOf":[{"$ref":"#/components/schemas/S"}],"nullable":true}},"components":{"schemas":{"S":{"type":"string"}}}}`, `null "x"`, `1`, ""},
	{ofA(`{"format":"uuid"}`), `"x"`, ``, ""},
	{asDraft4(ofA(`{"id":"#a","items":{"$ref":"#a"},"type":"array"}`)), `[[]]`, `[1]`, ""},
	{asDraft4(ofA(`{"prefixItems":[{"const":1}],"items":false}`)), `[1]`, `[2] [1,1]`, ""},
	{`{` + draft7 + `"properties":{"a":{"$ref":"#/definitions/n","maximum":0}},"definitions":{"n":{"minimum":2}}}`, `2`, `1`, "beside $ref"},
	{`{"properties":{"a":{"$ref":"#/$defs/n","maximum":3}},"$defs":{"n":{"minimum":2}}}`, `2`, `1 4`, ""},
	{`{"properties":{"a":{"$id":"A","items":{"$ref":"#/$defs/n"}}},"$defs":{"n":{"minimum":2}}}`, `[2]`, `[1]`, ""},
	{`{"properties":{"a":{"$id":"A","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"minimum":5}}}},"$defs":{"n":{"minimum":2}}}`, `[5]`, `[2]`, ""},
	{`{"$id":"https://example.com/s","properties":{"a":{"$ref":"https://example.com/s#/$defs/n"}},"$defs":{"n":{"minimum":2}}}`, `2`, `1`, ""},

	{ofA(`{"exclusiveMinimum":true}`), `0`, ``, `"exclusiveMinimum" at "#/properties/a" is not enforced: it is not a number`},
	{ofA(`{"minimum":"5","maximum":6}`), `1`, `7`, `"minimum"`},
	{ofA(`{"maxLength":-1,"multipleOf":0}`), `"x" 1`, ``, `"maxLength"`},
	{ofA(`{"minimum":5,"maximum":1}`), `3`, ``, "no value could meet"},
	{ofA(`{"type":"array","enum":["x"]}`), `["x"]`, `"x"`, `"enum"`},
	{ofA(`{"enum":[],"anyOf":[],"oneOf":{}}`), `1`, ``, `"anyOf"`},
	{ofA(`{"type":["string","file"]}`), `1`, ``, `"type"`},
	{ofA(`{"maxLenght":1}`), `"xx"`, ``, "no such keyword"},
	{ofA(`"string"`), `1`, ``, "not a schema"},
	{ofA(`{"$ref":"#/$defs/gone"}`), `1`, ``, "leads nowhere"},
	{`{"type":"string"}`, `1`, ``, "always an object"},
	{ofA(`{"pattern":"` + strings.Repeat("x", schema.MaxPatternBytes+1) + `"}`), `"y"`, ``, "longer than"},
	{ofA(`{"patternProperties":{"^(?!x)":{"type":"string"}},"additionalProperties":false}`), `{"x":1,"y":"z"}`, ``, "not RE2"},
	{ofA(`{"type":"string","pattern":"/^[a-z]+$/i"}`), `"X"`, `1`, "between slashes"},
	{ofA(`{"pattern":"^/[a-z]+/$"}`), `"/x/"`, `"x"`, ""},
	{ofA(`{"type":"integer","const":"1"}`), `1`, `"1"`, `"const"`},
	{ofA(`{"$ref":"#/properties/a","maximum":1}`), `1`, `2`, "back to itself"},
	{`{"properties":{"a":{"$ref":"#/$defs/x"}},"$defs":{"x":{"anyOf":[{"$ref":"#/$defs/y"}]},"y":{"maximum":1,"$ref":"#/$defs/x"}}}`,
		`1`, `2`, "back to itself"},
	{ofA(`{"required":["b"],"additionalProperties":false}`), `{"b":1}`, `{}`, `forbids "b"`},
	{`{"properties":{"a":{"allOf":[{"$ref":"#/$defs/b"},` + closedOn("c") + `]}},"$defs":{"b":` + closedOn("b") + `}}`,
		`{"b":1,"c":1}`, `{"b":1} {"b":1,"c":"x"}`, `forbids "c"`},
	{ofA(`{"anyOf":[` + closedOn("b") + `,` + closedOn("c") + `]}`), `{"b":1} {"c":1}`, `{"b":1,"c":1}`, ""},

	// What is not enforced must not come to refuse more.
	{ofA(`{"oneOf":[{"type":"string","format":"date"},{"type":"string","format":"time"}]}`), `"2026-01-01"`, `1`, "read as anyOf"},
	{`{"properties":{"a":{"not":{"$ref":"#/$defs/e"}}},"$defs":{"e":{"format":"email"}}}`, `"x"`, ``, `"not" is not enforced`},
	{ofA(`{"if":{"type":"int"},"then":{"type":"number"}}`), `"x"`, ``, `"if" is not enforced`},
	{ofA(`{"oneOf":[{"minimum":1},{"maximum":3}]}`), `0 4`, `2`, ""},
}

func TestAServersSchemaIsReadForWhatItPlainlyMeans(t *testing.T) {
	for _, c := range dialects {
		s := lenient(t, c.schema)
		for want, values := range map[bool]string{true: c.takes, false: c.refuses} {
			for value := range strings.FieldsSeq(values) {
				if fault := faultOf(s, `{"a":`+value+`}`); (fault == "") != want {
					t.Errorf("%.200s with %s: got %q", c.schema, value, fault)
				}
			}
		}
		advice, err := schema.Advise([]byte(c.schema))
		if err != nil || (len(advice) == 0) != (c.advice == "") || !strings.Contains(strings.Join(advice, "\n"), c.advice) {
			t.Errorf("%.200s: the advice is %q (%v), want %q", c.schema, advice, err, c.advice)
		}
	}
}

func TestCompileStaysStrict(t *testing.T) {
	for _, text := range []string{`{"minimum":0,"exclusiveMinimum":true}`, `{"required":null}`, `{"type":"STRING"}`, `{"$schema":"` + draft4 + `"}`} {
		if _, err := schema.Compile([]byte(text)); err == nil {
			t.Errorf("%s compiles", text)
		}
	}
	if faultOf(compile(t, `{"type":"string","nullable":true}`), `null`) == "" {
		t.Error("nullable widens a strict schema")
	}
}

func TestLenienceStopsAtRemoteReferencesAndLimits(t *testing.T) {
	longName := strings.Repeat("a", 1<<20)
	for text, want := range map[string]string{
		ofA(`{"$ref":"https://example.com/s.json"}`):                                    "does not start with #",
		ofA(`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`):                  "does not start with #",
		`{"definitions":{"unused":{"$ref":"other.json#/a"}}}`:                           "does not start with #",
		`{` + draft7 + `"$ref":"#/x","x":{},"not":{"$ref":"other.json"}}`:               "does not start with #",
		`{"anyOf":[` + strings.Repeat(`{},`, 100_000) + `{}]}`:                          "subschemas",
		`{"$defs":{"` + longName + `":{"anyOf":[` + each(40, `{}`) + `]}}}`:             "subschemas",
		`{"$defs":{"` + longName + `":{"$defs":{` + each(40, `"<i>":{}`) + `}}}}`:       "subschemas",
		`{"$defs":{"` + longName + `":{` + each(40, `"unknown<i>":1`) + `}}}`:           "subschemas",
		`{"x":{"` + longName + `":{"$ref":"#/y"}},"$ref":"#/x/` + longName + `","y":1}`: "",
		`{"anyOf":[` + each(2000, `{"pattern":"<i>a{1000}"}`) + `]}`:                    "too large in all",
	} {
		if _, err := schema.CompileLenient([]byte(text)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func TestAFailedAnyOfNamesTheNearestAlternativesFault(t *testing.T) {
	const (
		open   = `{"anyOf":[{"required":["ids"]},{"required":["vector"]}]}`
		closed = `{"anyOf":[{"properties":{"ids":{}},"additionalProperties":false},{"properties":{"vector":{},"top_k":{}},"additionalProperties":false}]}`
		guess  = " (by the nearest of the alternatives)"
	)
	for _, c := range []struct{ schema, value, want string }{
		{open, `{"vectr":[1]}`, `vector: is required` + guess + `; is "vectr" a slip for "vector"?`},
		{closed, `{"vetcor":[1]}`, `vetcor: is not allowed here` + guess + `; is "vetcor" a slip for "vector"?`},
		{closed, `{"topK":1}`, `topK: is not allowed here` + guess + `; is "topK" a slip for "top_k"?`},
		{closed, `{"vector":1,"limit":1}`, `limit: is not allowed here` + guess},
		{`{"anyOf":[{"required":["b"]},{"required":["a"],"properties":{"a":{"maximum":1}}}]}`, `{"a":2}`, `a: must be at most 1` + guess},
		{`{"items":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/q"}]},"$defs":{"q":` + open + `}}`, `[{"vectr":1}]`,
			`0.vector: is required` + guess + `; is "vectr" a slip for "vector"?`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `1`, `must be null or string, not number`},
		{`{"oneOf":[{"minimum":1},{"maximum":3}]}`, `2`, `matches more than one of the alternatives in oneOf`},
		{`{"properties":{"limit":{},"limits":{}},"required":["limit"]}`, `{"limits":1}`, `limit: is required`},
	} {
		if got := faultOf(compile(t, c.schema), c.value); got != c.want {
			t.Errorf("%s against %s:\n got %q\nwant %q", c.value, c.schema, got, c.want)
		}
	}
}
