package openapi_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/pkg/openapi/conformance"
	"github.com/lumen/lumen/pkg/openapi/internal/document"
)

var extended = openapi.Options{Profile: openapi.Extended}

func ingest(t testing.TB, text string, options openapi.Options) *openapi.Manifest {
	t.Helper()
	m, err := openapi.Ingest([]byte(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shuffle reorders the keys of every mapping, and turns flow style into block style.
func shuffle(n *yaml.Node, random *rand.Rand) {
	if n.Kind != yaml.ScalarNode {
		n.Style = 0
	}
	if c := n.Content; n.Kind == yaml.MappingNode {
		random.Shuffle(len(c)/2, func(i, j int) { c[2*i], c[2*i+1], c[2*j], c[2*j+1] = c[2*j], c[2*j+1], c[2*i], c[2*i+1] })
	}
	for _, inside := range n.Content {
		shuffle(inside, random)
	}
}

func checkEveryForm(t *testing.T, text []byte) {
	m := ingest(t, string(text), extended)
	asJSON := must(json.MarshalIndent(must(document.Read(text)), "", "\t"))
	var tree yaml.Node
	if err := yaml.Unmarshal(must(json.Marshal(json.RawMessage(asJSON))), &tree); err != nil {
		t.Fatal(err)
	}
	shuffle(&tree, rand.New(rand.NewPCG(1, 2)))
	for form, variant := range map[string]string{
		"JSON":          string(asJSON),
		"shuffled YAML": string(must(yaml.Marshal(&tree))),
		"CRLF":          strings.ReplaceAll(string(text), "\n", "\r\n"),
		"BOM":           "\ufeff" + string(text),
		"JSON, BOM":     "\ufeff" + string(asJSON),
		"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(text))),
	} {
		if got := ingest(t, variant, extended).Digest(); got != m.Digest() {
			t.Errorf("%s: digest %s, want %s", form, got, m.Digest())
		}
	}

	var fromJSON, fromYAML any
	dec := json.NewDecoder(bytes.NewReader(asJSON))
	dec.UseNumber()
	if err := dec.Decode(&fromJSON); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(text, &fromYAML); err != nil {
		t.Fatal(err)
	}
	for form, got := range map[string]*openapi.Manifest{
		"value from JSON": must(openapi.IngestValue(fromJSON, extended)),
		"value from YAML": must(openapi.IngestValue(fromYAML, extended)),
		"stored":          must(openapi.Decode(must(m.Encode()))),
	} {
		if got.Digest() != m.Digest() {
			t.Errorf("%s: digest %s, want %s", form, got.Digest(), m.Digest())
		}
	}
}

func TestTheDigestDoesNotDependOnForm(t *testing.T) { checkEveryForm(t, conformance.Document()) }

func TestTheDigestCoversWhatACallDependsOnAndNothingElse(t *testing.T) {
	for _, c := range []struct {
		from, to string
		same     bool
	}{
		{"maximum: 50", "maximum: 5.0e1", true},
		{"maximum: 50", "maximum: 0x32, example: 3", true},
		{"required: [id, name, kind]", "required: [kind, name]", true},
		{"The pets}", "Other words}", true},
		{"maximum: 50", "maximum: 51", false},
		{"pets.example.com/v1", "pets.example.com/v2", false},
		{"in: query\n", "in: query\n          explode: false\n", false},
		{"Admit a pet", "Admit a pet, and more", false},
		{"paths:", "security: [{key: []}]\npaths:", false},
	} {
		text := strings.Replace(string(conformance.Document()), c.from, c.to, 1)
		if got := ingest(t, text, openapi.Options{}).Digest().String(); text == string(conformance.Document()) || (got == conformance.Digest) != c.same {
			t.Errorf("%q: digest %s, want same = %t", c.to, got, c.same)
		}
	}
}
