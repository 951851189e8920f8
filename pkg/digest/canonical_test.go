package digest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/pkg/digest"
)

// Stored digests depend on each of these.
var canonicalForms = map[string]string{
	" {\r\n\t\"b\" : [ 2, 1 ], \"a\" : {\"d\":null, \"c\":true} } ": `{"a":{"c":true,"d":null},"b":[2,1]}`,

	`[9007199254740993, 1.50, 1E+2, -0, -0.0, 1e999]`: `[9007199254740993,1.50,1E+2,-0,-0.0,1e999]`,
	`"\u0041\/\u00e9\ud83d\ude00\u003c\u2028"`:        "\"A/é😀<\u2028\"",
	`"\u000A\u001F\u0022\u0000"`:                      `"\n\u001f\"\u0000"`,
	// Keys sort by UTF-16 code units, in which an emoji precedes U+FB33.
	`{"\ufb33":1,"😀":2,"a":3,"B":4}`: "{\"B\":4,\"a\":3,\"😀\":2,\"\ufb33\":1}",
}

func TestCanonicalSortsKeysAndKeepsNumbersExact(t *testing.T) {
	for text, want := range canonicalForms {
		given := []byte(text)
		if got, err := digest.Canonical(given); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", text, got, err, want)
		}
		if string(given) != text {
			t.Errorf("the caller's bytes became %s", given)
		}
	}
}

func TestCanonicalRefusesTextThatReadersDisagreeOn(t *testing.T) {
	for _, text := range []string{``, `{"a":1,"\u0061":2}`, `[{"a":1,"a":1}]`, "\"\xff\"", `"\ud800"`, `{} {}`, `[1,]`, `01`, `NaN`} {
		if got, err := digest.Canonical([]byte(text)); err == nil {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

// The same sum comes from:
//
//	printf 'lumen.example.v1\n{"a":[1.50,9007199254740993],"b":"<é>"}' | sha256sum
func ExampleOf() {
	fmt.Println(digest.Of("lumen.example.v1", struct {
		B string         `json:"b"`
		A jsontext.Value `json:"a"`
	}{"<é>", jsontext.Value(`[1.50, 9007199254740993]`)}))
	// Output: sha256:c4a02916dba73edf2f9b37074899c694308e61015363a2106785db1ce7d2f6ae <nil>
}

func TestOfRefusesTextThatItCouldOnlyApproximate(t *testing.T) {
	if got, err := digest.Of("lumen.example.v1", "\xff"); err == nil {
		t.Errorf("invalid UTF-8 has the digest %s", got)
	}
}

func FuzzCanonical(f *testing.F) {
	for text := range canonicalForms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		once, err := digest.Canonical(text)
		if err != nil {
			return
		}
		if twice, err := digest.Canonical(once); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%s became %s, %v", once, twice, err)
		}
		var values [2]any
		for i, form := range [][]byte{text, once} {
			dec := json.NewDecoder(bytes.NewReader(form))
			dec.UseNumber()
			if err := dec.Decode(&values[i]); err != nil {
				t.Fatalf("%s: %v", form, err)
			}
		}
		if !reflect.DeepEqual(values[0], values[1]) {
			t.Errorf("%s and %s are different values", text, once)
		}
	})
}
