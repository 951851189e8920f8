package review

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/schema"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestAnOutlineTellsApartWhatLooksAlike(t *testing.T) {
	got, _ := Outline(`{"a":{"b":"1"},"a.b":1.50,"c":[null,{}],"[0]":"x\ny"}`)
	want := []Argument{
		{0, "a", "object", ""}, {1, "b", "string", "1"}, {0, `"a.b"`, "literal", "1.50"},
		{0, "c", "array", ""}, {1, "[0]", "literal", "null"}, {1, "[1]", "literal", "{}"}, {0, `"[0]"`, "string", "x\ny"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// values counts what is inside a decoded JSON value.
func values(decoded any) (n int) {
	switch v := decoded.(type) {
	case map[string]any:
		for _, member := range v {
			n += 1 + values(member)
		}
	case []any:
		for _, item := range v {
			n += 1 + values(item)
		}
	}
	return n
}

func FuzzAnOutlineLeavesNothingOut(f *testing.F) {
	f.Add(`{"a":{"b":[1,"2",{}]},"":null}`)
	f.Add(`{"a":[[[[[[[[1]]]]]]]],"after":1}`)
	f.Add(`{"a":[` + strings.Repeat("0,", 2500) + `0],"after":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		Glimpse(&policyv1.WaitingCall{ArgumentsStart: text})
		var decoded map[string]any
		if !jsontext.Value(text).IsValid() || json.Unmarshal([]byte(text), &decoded) != nil {
			return
		}
		if lines, ok := Outline(text); ok && len(lines) != values(decoded) {
			t.Errorf("%d lines stand for %d values", len(lines), values(decoded))
		}
	})
}

func TestAGlimpsePutsLongValuesLast(t *testing.T) {
	arguments := `{"body":"` + strings.Repeat("x", 50) + `","ticket":4102,"to":"kim"}`
	got, _ := Glimpse(&policyv1.WaitingCall{Operation: &corev1.Operation{ArgumentsJson: arguments}})
	if len(got) != 3 || got[0].Label != "ticket" || got[1].Label != "to" {
		t.Errorf("got %v", got)
	}
}

func TestAPinnedArgumentMustKeepItsValueAndNoOtherNeed(t *testing.T) {
	value := rapid.SampledFrom([]string{`1`, `"1"`, `null`, `false`, `[]`, `[1]`, `{"x":1}`, `{"x":2}`})
	rapid.Check(t, func(t *rapid.T) {
		draw := func() []string { return rapid.SliceOfN(value, 3, 3).Draw(t, "values") }
		call := func(v []string, more string) []byte {
			return []byte(`{"a":[` + v[0] + `],"b":{"c":` + v[1] + `,"d":` + v[2] + more + `}}`)
		}
		shown, later := draw(), draw()
		pinned, others := rapid.SliceOfN(rapid.Bool(), 3, 3).Draw(t, "pinned"), rapid.Bool().Draw(t, "others")
		more := rapid.SampledFrom([]string{"", `,"e":1`}).Draw(t, "more")

		parameters, _ := Parameters(string(call(shown, "")))
		text, _ := PinSchema(parameters, func(i int) bool { return pinned[i] }, others)
		compiled, err := schema.Compile([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		want := others || more == ""
		for i := range pinned {
			want = want && (!pinned[i] || shown[i] == later[i])
		}
		if err := compiled.Validate(call(later, more)); (err == nil) != want || compiled.Validate(call(shown, "")) != nil {
			t.Fatalf("%s gives %v for %s", text, err, call(later, more))
		}
	})
}
