package schema_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/schema"
)

var (
	someValues = strings.Fields(`null true 0 1 2.5 "" "x" "2026-01-01" [] [1] ["x",1] [[]] {} {"a":1} {"a":"x","b":null} {"b":{"a":[]}}`)
	someLeaves = strings.Fields(`"type":"string" "type":"object" "type":"array" "type":["number","null"] "enum":[1,"x"] "enum":["",0] "const":1 "minimum":1
		"maxLength":0 "maxItems":1 "required":["a"] "format":"date" "pattern":"^x" "pattern":"(?=x)" "description":"d" "default":1
		"$ref":"#/$defs/d" "$ref":"#/properties/a" "dependentRequired":{"a":["b"]}`)
	someHolders = strings.Fields(`"anyOf":[$,$] "oneOf":[$,$] "allOf":[$] "not":$ "items":$ "prefixItems":[$] "properties":{"a":$,"b":$}
		"additionalProperties":$ "patternProperties":{"^a":$} "if":$,"then":$ "contains":$ "unevaluatedProperties":$`)
)

func drawSubschema(t *rapid.T, depth int) string {
	if rapid.IntRange(0, 9).Draw(t, "kind") == 9 {
		return fmt.Sprint(rapid.Bool().Draw(t, "boolean"))
	}
	choices := someLeaves
	if depth > 0 {
		choices = slices.Concat(someHolders, someLeaves)
	}
	members := rapid.SliceOfNDistinct(rapid.SampledFrom(choices), 0, 3, func(member string) string { return strings.Split(member, ":")[0] }).Draw(t, "members")
	parts := strings.Split(strings.NewReplacer(":$", ":\x00", "[$", "[\x00", ",$", ",\x00").Replace(strings.Join(members, ",")), "\x00")
	for i := range parts[1:] {
		parts[i] += drawSubschema(t, depth-1)
	}
	return "{" + strings.Join(parts, "") + "}"
}

// drawSchema gives a valid schema of 2020-12 with the one argument a.
func drawSchema(t *rapid.T) string {
	return `{"properties":{"a":` + drawSubschema(t, 2) + `},"$defs":{"d":` + drawSubschema(t, 1) + `}}`
}

func seeded(t *testing.T, property func(*rapid.T)) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

func TestArgumentsThatWorkedStillWork(t *testing.T) {
	seeded(t, func(r *rapid.T) {
		for range 5 {
			text := drawSchema(r)
			strict, loose, shown := compile(t, text), lenient(t, text), schema.Plain([]byte(text)).JSON
			if err := whyNotPlain(shown); err != nil {
				r.Fatalf("%s is shown as %s: %v", text, shown, err)
			}
			if (len(strict.Unenforced()) == 0) != (len(loose.Unenforced()) == 0) {
				r.Fatalf("%s would give its version another digest", text)
			}
			advice, _ := schema.Advise([]byte(text))
			exact, plain := len(advice) == 0 && !strings.Contains(text, "format"), lenient(t, string(shown))
			for _, value := range someValues {
				value = `{"a":` + value + `}`
				before, now := faultOf(strict, value), faultOf(loose, value)
				if strings.Contains(before+now, "without end") {
					continue
				}
				if before == "" && now != "" || exact && before != "" && now == "" || now == "" && faultOf(plain, value) != "" {
					r.Fatalf("%s with %s: strictly %q, leniently %q, and by %s %q", text, value, before, now, shown, faultOf(plain, value))
				}
			}
		}
	})
}

func TestSchemasWithOneMeaningJudgeAlike(t *testing.T) {
	seeded(t, func(r *rapid.T) {
		var texts []string
		for range 12 {
			text := `{"properties":{"a":` + drawSubschema(r, 1) + `},"$defs":{"d":{"type":"string"}}}`
			for _, other := range texts {
				if other == text || !meaning(r, text).AcceptsSame(meaning(r, other)) || strings.Contains(text+other, "format") {
					continue
				}
				ours, theirs := lenient(t, text), lenient(t, other)
				for _, value := range someValues {
					if value = `{"a":` + value + `}`; (faultOf(ours, value) == "") != (faultOf(theirs, value) == "") {
						r.Fatalf("%s and %s differ on %s", text, other, value)
					}
				}
			}
			texts = append(texts, text)
		}
	})
}

// FuzzLenient holds that whatever is within the limits compiles, and is shown plainly.
func FuzzLenient(f *testing.F) {
	for _, c := range dialects {
		f.Add(c.schema[:min(len(c.schema), 400)], `{"a":[1,{"b":null}]}`)
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		shown := schema.Plain([]byte(text))
		if err := whyNotPlain(shown.JSON); err != nil {
			t.Fatalf("shown as %s: %v", shown.JSON, err)
		}
		if restored, err := shown.Restore([]byte(value)); err == nil && json.Valid([]byte(value)) && !json.Valid(restored) {
			t.Fatalf("restored as %s", restored)
		}
		if _, err := schema.Advise([]byte(text)); err != nil {
			return
		}
		err := lenient(t, text).Validate([]byte(value))
		if m := meaning(t, text); !m.AcceptsSame(meaning(t, text)) || err == nil && !m.FillsSame(meaning(t, text), []byte(value)) {
			t.Fatal("the schema has drifted from itself")
		}
	})
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWeightCoversWhatASchemaHolds(t *testing.T) {
	properties := func(n int, subschema string) string { return `{"properties":{` + each(n, `"p<i>":`+subschema) + `}}` }
	for name, c := range map[string]struct {
		schema string
		most   int
	}{
		"bare subschemas": {properties(500, `{}`), 2 << 20},
		"usual":           {properties(300, `{"type":"string","description":"Some words.","maxLength":9,"minimum":1.5,"enum":["a","b"]}`), 2 << 20},
		"constants":       {ofA(`{"enum":[` + each(5000, `{"a":[<i>]}`) + `]}`), 8 << 20},
		"long patterns":   {properties(100, `{"pattern":"<i>[a-z]{1,1000}"}`), 1 << 20},
		"wide patterns":   {properties(20, `{"pattern":"^\\pL{900}<i>$"}`), 1 << 20},
	} {
		value := []byte(`{` + each(100, `"p<i>":"x"`) + `}`)
		_ = lenient(t, c.schema).Validate(value) // The library builds some tables once.
		before := liveBytes()
		s := lenient(t, c.schema)
		_ = s.Validate(value)
		if held := liveBytes() - before; held > s.Weight() || s.Weight() > c.most {
			t.Errorf("%s: it holds %d bytes, and weighs %d", name, held, s.Weight())
		} else {
			t.Log(name, held, s.Weight())
		}
	}
}
