package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
)

const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`

func compile(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func faultOf(s *schema.Schema, value string) string {
	if err := s.Validate([]byte(value)); err != nil {
		return err.Error()
	}
	return ""
}

func TestAFaultIsNamedByItsPlace(t *testing.T) {
	const tagged = `{"oneOf":[{"properties":{"k":{"const":"a"},"n":{"type":"string"}}},{"properties":{"k":{"const":"b"},"n":{"maximum":3}}}]}`
	for _, c := range []struct{ schema, value, want string }{
		{`true`, `1`, ``},
		{`{"required":["b","a"]}`, `{}`, `a: is required`},
		{`{"additionalProperties":false}`, `{"x\u001b":1}`, `"x\x1b": is not allowed here`},
		{`{"properties":{"a":{"items":{"type":"integer"}}}}`, `{"a":[1,1,"x",1,1,1,1,1,1,1,"y"]}`, `a.2: must be integer, not string`},
		{`{"maximum":9007199254740992}`, `9007199254740993`, `must be at most 9007199254740992`},
		{`{"multipleOf":0.01}`, `19.99`, ``},
		{`{"type":"integer"}`, `1.0e2`, ``},
		{`{"format":"int32"}`, `2147483648`, `must have the format int32`},
		{`{"format":"int64"}`, `-9223372036854775808`, ``},
		{`{"format":"date"}`, `"2026-02-30"`, `must have the format date`},
		{`{"maxLength":18446744073709551616}`, `"abc"`, ``},
		{`{"enum":["on",1,null]}`, `"off"`, `must be one of "on", 1, null`},
		{`{"uniqueItems":true}`, `[{"a":1,"b":[2]},3,{"b":[2.0],"a":1}]`, `items 0 and 2 must differ`},
		{`{"uniqueItems":true}`, `[1,-1,"1",[1],[[1]],[[],1],null,"n"]`, ``},
		{`{"pattern":"^\\u00e9[^]\\p{Script=Greek}$"}`, `"é\nλ"`, ``},
		{`{"pattern":"^\\u00e9$"}`, `"e"`, `must match "^\\u00e9$"`},
		{`{"anyOf":[{"type":"null"},{"minLength":2}]}`, `"a"`, `must have a length of at least 2`},
		{tagged, `{"k":"b","n":4}`, `n: must be at most 3`},
		{tagged, `{"k":"c"}`, `k: must be one of "a", "b"`},
		{`{"properties":{"next":{"$ref":"#"},"v":{"type":"string"}}}`, `{"next":{"next":{"v":1}}}`, `next.next.v: must be string, not number`},
		{`{"$ref":"#x","$defs":{"a":{"$anchor":"x","type":"string"}}}`, `1`, `must be string, not number`},
		{`{"$ref":"#/$defs/a%20b~1c","$defs":{"a b/c":{"type":"string"}}}`, `1`, `must be string, not number`},
		{`{"items":{"$id":"https://example.com/i","$ref":"#/$defs/a","$defs":{"a":{"type":"string"}}},"$defs":{"a":true}}`, `[1]`, `0: must be string, not number`},
		{`{"prefixItems":[{"type":"string"}],"unevaluatedItems":false}`, `["a",1]`, `1: is not allowed here`},
		{`{` + draft7 + `"items":[{"type":"string"}]}`, `[1]`, `0: must be string, not number`},
		{`{` + draft7 + `"items":{"$ref":"#/$defs/a","maximum":0},"$defs":{"a":{"minimum":2}}}`, `[2,1]`, `1: must be at least 2`},
		{`{"properties":{"$ref":{"const":{"$ref":"https://example.com"}}}}`, `{}`, ``},
		{`{}`, `{"a":1,"a":2}`, `a: not valid JSON at byte 7: duplicate object member name`},
		{`{}`, `{} {}`, `more text follows the JSON value`},
	} {
		if got := faultOf(compile(t, c.schema), c.value); got != c.want {
			t.Errorf("%s against %s:\n got %q\nwant %q", c.value, c.schema, got, c.want)
		}
	}
}

// each joins n copies of a JSON text, with "<i>" counting from 0.
func each(n int, text string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(text, "<i>", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func TestASchemaThatReachesOutOrIsTooLargeIsRefused(t *testing.T) {
	longName := strings.Repeat("a", 1<<20)
	for _, c := range []struct{ schema, want string }{
		{`{"$ref":"https://example.com/s.json"}`, "does not start with #"},
		{`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`, "does not start with #"},
		{`{"$defs":{"unused":{"$ref":"other.json#/a"}}}`, "does not start with #"},
		{`{` + draft7 + `"$defs":{"unused":{"$ref":"other.json#/a"}}}`, "does not start with #"},
		{`{"$ref":"#/x/y","x":{"y":{"$dynamicRef":"other.json"}}}`, "does not start with #"},
		{`{"$ref":"#/$defs/missing"}`, "leads nowhere"},
		{`{"$ref":"#missing"}`, "leads nowhere"},
		{`{"$schema":"http://json-schema.org/draft-04/schema#"}`, "use draft-07 or 2020-12"},
		{`{"items":{"$schema":"https://example.com/meta"}}`, "use draft-07 or 2020-12"},
		{`{"properties":{"a":{"minimum":"1"}}}`, "properties.a.minimum: must be number"},
		{`{"items":[{}]}`, "items: must be boolean or object"},
		{`3`, "must be boolean or object"},
		{`{"$recursiveRef":"#"}`, "draft 2019-09"},
		{`{"items":{"$id":"https://example.com/i","$dynamicRef":"#a"}}`, "under a nested $id"},
		{`{"$defs":{"` + longName + `":{"anyOf":[` + each(40, `{}`) + `]}}}`, "subschemas"},
		{`{"$defs":{"` + longName + `":{"properties":{` + each(40, `"<i>":{}`) + `}}}}`, "subschemas"},
		{`{"anyOf":[` + each(2000, `{"pattern":"<i>a{1000}"}`) + `]}`, "too large in all"},
		{`{"anyOf":[` + each(4000, `{"$ref":"#/x/<i>"}`) + `],"x":[` + each(4000, `{}`) + `]}`, "too many references"},
		{`{"maximum":1e999999999}`, "exponent within"},
		{`{"pattern":"` + strings.Repeat("a", schema.MaxPatternBytes+1) + `"}`, "longer than"},
		{strings.Repeat(`{"not":`, 200) + `{}` + strings.Repeat(`}`, 200), "nested more than"},
		{`{"title":"` + strings.Repeat("a", schema.MaxBytes) + `"}`, "the limit is"},
		{`{"anyOf":[` + strings.Repeat(`{},`, 100_000) + `{}]}`, "more than 100000 subschemas"},
		{`{"anyOf":[` + strings.Repeat(`{"$ref":"#"},`, 16_000) + `{}]}`, "hold a reference"},
	} {
		if _, err := schema.Compile([]byte(c.schema)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %q", c.schema, err, c.want)
		}
	}
}

func TestAPatternThatIsNotRE2IsReported(t *testing.T) {
	s := compile(t, `{"properties":{"email":{"type":"string","pattern":"^(?!\\.).+@.+$"}}}`)
	if got := s.Unenforced(); len(got) != 1 || !strings.Contains(got[0], "#/properties/email") || !strings.Contains(got[0], "not RE2") {
		t.Errorf("Unenforced() = %q", got)
	}
	if got := compile(t, `{"pattern":"`+strings.Repeat("a{1000}", 60)+`"}`).Unenforced(); len(got) != 1 || !strings.Contains(got[0], "too large to match") {
		t.Errorf("Unenforced() = %.200q", got)
	}
	if got := faultOf(s, `{"email":1}`); got != "email: must be string, not number" {
		t.Errorf("the rest of the subschema: %q", got)
	}
}

// doubling is a schema of n levels, each of which applies the next one twice.
func doubling(keyword string, n int) string {
	var defs []string
	for i := range n {
		defs = append(defs, fmt.Sprintf(`"d%d":{%q:[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[3]d"}]}`, i, keyword, i+1))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s,"d%d":{"type":"string"}}}`, strings.Join(defs, ","), n)
}

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestValidationThatWouldNotEndIsRefused(t *testing.T) {
	const costly = "too much work"
	for name, c := range map[string]struct{ schema, value, want string }{
		"allOf":    {doubling("allOf", 60), `"a"`, costly},
		"anyOf":    {doubling("anyOf", 60), `1`, costly},
		"oneOf":    {doubling("oneOf", 60), `1`, costly},
		"by depth": {`{"allOf":[{"items":{"$ref":"#"}},{"contains":{"$ref":"#"}}]}`, strings.Repeat("[", 60) + strings.Repeat("]", 60), costly},
		"by name": {`{"properties":{"a":{"$ref":"#"}},"patternProperties":{"a":{"$dynamicRef":"#"}}}`,
			strings.Repeat(`{"a":`, 60) + "1" + strings.Repeat("}", 60), costly},
		"pattern":  {`{"pattern":"(a?){1000}b"}`, `"` + strings.Repeat("a", 1<<20) + `"`, costly},
		"enum":     {`{"items":{"enum":` + list("1", 10_000) + `}}`, list("2", 10_000), costly},
		"loop":     {`{"$ref":"#"}`, `1`, "without end"},
		"exponent": {`{"items":{"multipleOf":3}}`, `[1e999999999]`, "0: a number may have at most"},
		"digits":   {`{"type":"integer"}`, strings.Repeat("9", 1<<20), "a number may have at most"},
	} {
		if got := faultOf(compile(t, c.schema), c.value); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
