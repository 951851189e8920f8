package schema_test

import (
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
)

func meaning(t interface{ Fatalf(string, ...any) }, text string) *schema.Meaning {
	m, err := schema.MeaningOf([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return m
}

func TestSchemasAcceptTheSameHoweverTheyAreWritten(t *testing.T) {
	const tree = `{"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[{"items":{"$ref":"#/$defs/b"}},{"not":{"$ref":"#/$defs/c"}}]},"b":{"items":{"$ref":"#/$defs/c"}},`
	for _, c := range []struct {
		was, is string
		same    bool
	}{
		{ofA(`{"description":"x","title":"A","examples":[1],"format":"uri","x-order":1}`), ofA(`{"description":"y","default":1}`), true},
		{ofA(`{"anyOf":[{"type":"string"},{"minimum":1}]}`), ofA(`{"anyOf":[{"minimum":1.0},{"type":"string"}]}`), true},
		{ofA(`{"oneOf":[{"type":"string"},{"minimum":1}]}`), ofA(`{"oneOf":[{"minimum":1},{"type":"string"}]}`), true},
		{ofA(`{"anyOf":[{"type":"string"},{"type":"null"}]}`), ofA(`{"type":"string","nullable":true}`), true},
		{ofA(`{"const":1}`), ofA(`{"enum":[1]}`), true},
		{`{"type":"object","properties":{},"required":[],"additionalProperties":true}`, asDraft4(`{"title":"x"}`), true},
		{ofA(`{"type":"string"}`), `{"properties":{"a":{"allOf":[{"$ref":"#/definitions/s"}]}},"definitions":{"s":{"type":"string"},"unused":false}}`, true},
		{tree + `"c":{"items":{"$ref":"#/$defs/b"},"title":"x"}}}`, tree + `"c":{"items":{"$ref":"#/$defs/b"}}}}`, true},

		{tree + `"c":{"items":{"$ref":"#/$defs/b"},"maxItems":1}}}`, tree + `"c":{"items":{"$ref":"#/$defs/b"}}}}`, false},
		{`{"properties":{"description":{"type":"string"}}}`, `{"properties":{"description":{"type":"number"}}}`, false},
		{`{"properties":{"default":{}}}`, `{}`, false},
		{ofA(`{"const":{"description":"x"}}`), ofA(`{"const":{"description":"y"}}`), false},
		{ofA(`{"oneOf":[{"minimum":1},{"minimum":1}]}`), ofA(`{"oneOf":[{"minimum":1}]}`), false},
		{ofA(`{"items":[true,false]}`), ofA(`{"items":[false,true]}`), false},
		{ofA(`{"pattern":"(?!a)"}`), ofA(`{"pattern":"(?!b)"}`), false},
		{`{"unevaluatedProperties":false,"additionalProperties":true}`, `{"unevaluatedProperties":false}`, false},
	} {
		if got := meaning(t, c.was).AcceptsSame(meaning(t, c.is)); got != c.same {
			t.Errorf("%s and %s: got %v", c.was, c.is, got)
		}
	}
}

func TestOnlyACallThatLeavesOutAChangedDefaultReliesOnIt(t *testing.T) {
	nested := func(n string) string {
		return `{"properties":{"a":{"anyOf":[{"type":"null"},{"items":{"$ref":"#/$defs/o"}}]},"b":{"$ref":"#/$defs/o"}},
			"$defs":{"o":{"properties":{"n":{"default":` + n + `},"next":{"$ref":"#/$defs/o"}}}}}`
	}
	filled := func(n string) string { return ofA(`{"default":{},"properties":{"n":{"default":` + n + `}}}`) }
	tagged := func(x, y string) string {
		return `{"anyOf":[{"properties":{"k":{"const":1},"n":{"default":` + x + `}}},{"properties":{"k":{"const":2},"n":{"default":` + y + `}}}]}`
	}
	for _, c := range []struct {
		was, is, arguments string
		same               bool
	}{
		{ofA(`{"default":1}`), ofA(`{"default":2}`), `{"a":1}`, true},
		{ofA(`{"default":1}`), ofA(`{"default":2}`), `{}`, false},
		{ofA(`{"default":1}`), ofA(`{"default":1.0}`), `{}`, true},
		{ofA(`{}`), ofA(`{"default":true}`), `{}`, false},
		{ofA(`{}`), ofA(`{"default":null}`), `{}`, true},
		{nested("1"), nested("2"), `{"a":[{"n":1}]}`, true},
		{nested("1"), nested("2"), `{"a":[{"n":1},{}]}`, false},
		{nested("1"), nested("2"), `{"b":{"n":1,"next":{}}}`, false},
		{filled("1"), filled("2"), `{}`, false},
		{tagged("1", "2"), tagged("2", "1"), `{"k":1}`, false},
	} {
		if got := meaning(t, c.was).FillsSame(meaning(t, c.is), []byte(c.arguments)); got != c.same {
			t.Errorf("%s and %s with %s: got %v", c.was, c.is, c.arguments, got)
		}
	}
}
