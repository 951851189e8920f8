package hidden_test

import (
	"testing"

	"github.com/lumen/lumen/internal/call/hidden"
	"github.com/lumen/lumen/internal/call/schema"
)

var parameters = hidden.Parameters{{Bucket: "headers", Name: "X-API-Key"}, {Bucket: "body", Name: "token"}}

func TestANameIsHiddenInEachSpellingThatAServerMayTakeForIt(t *testing.T) {
	for name, want := range map[string]bool{
		"x-api-key": true, "X_API_KEY": true, "x.api.key": true, "X-API-Key[]": true, "X-API-\u212Aey": true,
		" X-API-Key":   true, //nolint:gocritic // The space is the case.
		"X-API-Key-ID": false, "API-Key": false, "token": false,
	} {
		if got := parameters.Has("headers", name); got != want {
			t.Errorf("%q: got %t", name, got)
		}
	}
}

func TestASchemaLosesItsHiddenParametersAndNothingElse(t *testing.T) {
	for name, c := range map[string]struct{ frozen, want string }{
		"the last required header": {
			`{"properties":{"headers":{"properties":{"x-api-key":{},"n":{"maximum":9007199254740993}},"required":["x-api-key"],"type":"object"}},"required":["headers"]}`,
			`{"properties":{"headers":{"properties":{"n":{"maximum":9007199254740993}},"type":"object"}}}`,
		},
		"one of two": {
			`{"properties":{"headers":{"properties":{"X-API-Key":{},"n":{}},"required":["X-API-Key","n"]}},"required":["headers"]}`,
			`{"properties":{"headers":{"properties":{"n":{}},"required":["n"]}},"required":["headers"]}`,
		},
		"a body behind references, one of them to itself": {
			`{"$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"},true,{"properties":{"token":{}},"required":["token"]}]}},"properties":{"body":{"$ref":"#/$defs/A"}}}`,
			`{"$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"},true,{"properties":{}}]}},"properties":{"body":{"$ref":"#/$defs/A"}}}`,
		},
		"the name in another place": {`{"properties":{"query":{"properties":{"token":{}}},"body":{"properties":{"a":{"properties":{"token":{}}}}}}}`, ""},
	} {
		if got := string(parameters.From([]byte(c.frozen))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func FuzzFrom(f *testing.F) {
	f.Add([]byte(`{"$defs":{"A":{"required":["token"]}},"properties":{"body":{"anyOf":[{"$ref":"#/$defs/A"}]},"headers":true}}`))
	f.Fuzz(func(t *testing.T, frozen []byte) {
		shown := parameters.From(frozen)
		if shown == nil {
			return
		}
		if again := parameters.From(shown); again != nil {
			t.Fatalf("%s still has a hidden parameter", shown)
		}
		if _, err := schema.Parse(frozen); err == nil {
			if _, err := schema.Parse(shown); err != nil {
				t.Fatal(err)
			}
		}
	})
}
