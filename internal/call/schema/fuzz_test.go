package schema_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/platform/printable"
)

// FuzzValidate holds that an outcome is the same each time, short and printable.
func FuzzValidate(f *testing.F) {
	f.Add(doubling("anyOf", 3), `"a"`)
	f.Add(`{"properties":{"a":{"$id":"x:y","$ref":"#/$defs/b","$defs":{"b":{"multipleOf":0.1}}}},"required":["b"]}`, `{"a":1e2}`)
	f.Add(`{`+draft7+`"items":[{"pattern":"\\u0041+"}],"additionalItems":{"$ref":"#"},"uniqueItems":true}`, `["A",[],[]]`)
	f.Add(`{"$dynamicAnchor":"a","patternProperties":{"x":{"$dynamicRef":"#a"}},"propertyNames":{"maxLength":1},"unevaluatedProperties":false}`, `{"x":{"yy":1}}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		s, err := schema.Compile([]byte(text))
		if err != nil {
			return
		}
		err = s.Validate([]byte(value))
		if again := s.Validate([]byte(value)); (err == nil) != (again == nil) {
			t.Fatalf("%v, then %v", err, again)
		}
		if e, ok := errors.AsType[*schema.Error](err); err != nil && (!ok || len(e.Error()) > 8<<10 || strings.ContainsFunc(e.Where(), printable.Hidden)) {
			t.Fatalf("%q", err)
		}
	})
}

func BenchmarkValidate(b *testing.B) {
	for name, c := range map[string][2]string{
		"usual":            {`{"type":"object","required":["text"],"properties":{"text":{"type":"string","maxLength":99},"n":{"type":"integer"}}}`, `{"text":"hello","n":3}`},
		"refused":          {doubling("anyOf", 60), `1`},
		"costliest":        {doubling("anyOf", 17), `1`},
		"1MiB-of-mistakes": {`{"items":{"type":"string"}}`, list("1", 500_000)},
	} {
		s, value := compile(b, c[0]), []byte(c[1])
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_ = s.Validate(value)
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, n := range []int{10, 1000, 7500} {
		var members []string
		for i := range n {
			members = append(members, fmt.Sprintf(`"p%d":{"properties":{"a":{"$ref":"#"},"b":{"type":"string"}}}`, i))
		}
		text := `{"properties":{` + strings.Join(members, ",") + `}}`
		b.Run(fmt.Sprint(3*n, "-subschemas"), func(b *testing.B) {
			for b.Loop() {
				compile(b, text)
			}
		})
	}
}
