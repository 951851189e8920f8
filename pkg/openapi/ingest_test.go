package openapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/allowlist"
	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/pkg/openapi/conformance"
)

func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.NewReplacer("<i>", fmt.Sprint(i), "<next>", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

// chain is a document whose body is n references deep.
func chain(n int) string {
	return posting(v31, "/p", jsonBody("{$ref: '#/s0'}")) + repeat(n-1, "s<i>: {items: {$ref: '#/s<next>'}}\n") + fmt.Sprintf("s%d: {}", n-1)
}

func TestADocumentThatBreaksARuleIsRejectedUnderBothProfiles(t *testing.T) {
	for want, text := range map[string]string{
		"it is empty":                     "\ufeff\n",
		"top level is not an object":      "[]",
		"no version field":                info + "paths: {}",
		`"4.0.0" is not supported`:        "openapi: 4.0.0",
		"info.title is missing":           "openapi: 3.0.0\ninfo: {version: x}",
		"info.version is missing":         "openapi: 3.0.0\ninfo: {title: x}",
		"paths is missing":                v31,
		`line 5: duplicate key "200"`:     v31 + "200: a\n'200': b",
		`line 2: duplicate key "a"`:       "{\"a\":1,\n\"a\":2}",
		"not valid JSON: line 1":          `{"a":1,}`,
		"not valid JSON or YAML":          "a: [",
		"YAML: line 4":                    v31 + "paths:\u00a0{}\nx: 1",
		"YAML: line 5":                    v31 + "paths:\n\t/p: {}",
		"line 4 is not plain UTF-8":       v31 + "x: caf\xe9 au lait\ny: 1",
		"if it is compressed":             "\x1f\x8b\x08\x00",
		"a second YAML document":          v31 + "---\n" + v31,
		"nested more than 128":            "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"keys and values":                 "a0: &a0 [x]\n" + repeat(40, "a<next>: &a<next> [*a<i>, *a<i>]\n"),
		"both \"openapi\" and":            v31 + "swagger: '2.0'",
		"a key is not text":               v31 + "x: {{a}: b}",
		"only mappings can be merged":     v31 + "x: {<<: [1]}",
		"once its aliases are expanded":   "a: &a " + strings.Repeat("a", 1<<20) + "\nb: [" + strings.Repeat("*a,", 70) + "]",
		"2500000 keys and values":         "a: [" + strings.Repeat("1,", 2_000_001),
		"larger than 32 MiB":              strings.Repeat(" ", openapi.MaxDocumentBytes+1),
		"more than 10000 operations":      v31 + "paths:\n" + repeat(10_001, " /p<i>: {get: {operationId: o<i>}}\n"),
		"manifest would be larger than 3": v31 + "x: {get: {description: " + strings.Repeat("a", 1<<20) + "}}\npaths:\n" + repeat(40, " /p<i>: {$ref: '#/x'}\n"),
	} {
		for _, options := range []openapi.Options{{}, extended} {
			if _, err := openapi.Ingest([]byte(text), options); !errors.Is(err, openapi.ErrDocumentRejected) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", options.Profile, err, want)
			}
		}
	}
}

func TestWhatBoundedRejectsExtendedReadsOrSkips(t *testing.T) {
	const swagger = "swagger: '2.0'\nhost: api.example.com\nschemes: [https]\n" + info
	for _, c := range []struct{ text, rejected, skipped string }{
		{chain(20), "", ""},
		{chain(21), "$ref depth", ""},
		{posting(v31, "/p", jsonBody("{$ref: '#/x'}")) + "x: {items: {$ref: '#/x'}}", "recursive $ref", ""},
		{posting(v31, "/p", jsonBody("{not: {}}")), "composition: not is not allowed, at #/paths/~1p/post/requestBody/content/application~1json/schema/not", ""},
		{posting(v31, "/p", "parameters: [{$ref: '#/x'}]") + "x: {name: a, in: query}", "parameter $ref", ""},
		{v31 + "paths: {/p: {get: {$ref: '#/x'}}}\nx: {operationId: a}", "operation $ref", ""},
		{v31 + "paths: {/p: {get: {$ref: 'get.yaml'}}}", "external reference", "external reference"},
		{posting(v31, "/p", "parameters: [{name: a, in: cookie}]"), "cookie parameter", ""},
		{posting(v31, "/p", "requestBody: {content: {application/hal+json: {}}}"), "non-JSON body", ""},
		{v31 + "paths: {/p: {get: {}}}", "operationId is missing", ""},
		{"openapi: 3.0.0\nservers: [{url: /v1}]\n" + info + "paths: {/p: {get: {operationId: a}}}", "no server", ""},
		{posting(v31, "/p", "parameters: [{name: a, in: cookie, required: true}]"), "cookie parameter", "cookie parameter"},
		{posting(v31, "/p", "requestBody: {content: {text/plain: {}}}"), "non-JSON body", "unsupported body media type"},
		{posting(v31, "/p", jsonBody("{items: {$ref: 'https://example.com/s.json'}}")), "external reference", "external reference"},
		{posting(v31, "/p", jsonBody("{$ref: '#/nowhere'}")), "broken reference", "broken reference"},
		{posting(v31, "/p", jsonBody("{$ref: '#/x'}")) + "x: {$ref: '#/x'}", "reference chain", "reference chain"},
		{v31 + "paths: {/p: 1}", "path item must be", "path item must be"},
		{v31 + "paths: {/p: {get: 1}}", "operation must be", "operation must be"},
		{posting(v31, "/p", "parameters: {a: b}"), "must be a list", "must be a list"},
		{posting(v31, "/p", "parameters: [{in: query}]"), "a parameter needs", "a parameter needs"},
		{posting(v31, "/p", "requestBody: {content: []}"), "must be objects", "must be objects"},
		{posting(v31, "/p", "requestBody: {$ref: 1}"), "$ref", "must be a string"},
		{posting(swagger, "/p", "parameters: [{name: a, in: body}, {name: b, in: body}]"), "one body parameter", "one body parameter"},
		{posting(swagger, "/p", "parameters: [{name: a, in: body}, {name: b, in: formData, type: string}]"), "formData", "both body and formData"},
		{posting(v31, "/p/{id}", ""), "undeclared path variable", "undeclared path variable"},
		{posting(v31, "/p/%2e%2e/q", ""), "unsupported path", "unsupported path"},
		{posting(v31, "@other.example/", ""), "unsupported path", "unsupported path"},
		{posting(v31, "/p", "parameters: ["+repeat(257, "{name: p<i>, in: query},")+"]"), "256 parameters", "256 parameters"},
		{posting(v31, "/p", jsonBody("{title: "+strings.Repeat("a", 4<<20)+"}")), "more than 4 MiB", "more than 4 MiB"},
	} {
		_, err := openapi.Ingest([]byte(c.text), openapi.Options{})
		if got := fmt.Sprint(err); (err == nil) != (c.rejected == "") || err != nil && (!strings.Contains(got, c.rejected) || !strings.Contains(got, "--profile extended")) {
			t.Errorf("bounded: got %v, want %q", err, c.rejected)
		}
		m := ingest(t, c.text, extended)
		if got := fmt.Sprint(m.Skipped()); (len(m.Operations()) == 1) != (c.skipped == "") || !strings.Contains(got, c.skipped) {
			t.Errorf("extended, %s: skipped %s, want %q", c.rejected, got, c.skipped)
		}
	}
}

func TestAConstraintThatIsNotCheckedIsReported(t *testing.T) {
	text := posting(v30, "/p", jsonBody(`{properties: {a: {pattern: '^x'}, b: {pattern: '(?=x)'}, c: {type: file}, d: {type: array, enum: [x]}, pattern: {}}}`))
	for profile, want := range map[openapi.Profile]string{
		openapi.Bounded:  "constraint-dropped a/pattern, constraint-dropped b/pattern, constraint-dropped c/type, constraint-dropped d/enum",
		openapi.Extended: "pattern-not-enforced b/pattern, constraint-dropped c/type, constraint-dropped d/enum",
	} {
		m := ingest(t, text, openapi.Options{Profile: profile})
		var got []string
		for _, f := range m.Findings() {
			_, place, _ := strings.Cut(f.Place, "/properties/")
			got = append(got, f.Code+" "+place)
		}
		if _, err := m.Request("op", []byte(`{"body":{"a":"y"}}`)); strings.Join(got, ", ") != want || (err == nil) != (profile == openapi.Bounded) {
			t.Errorf("%s: findings %q, and the request gave %v", profile, got, err)
		}
	}
}

func TestHiddenCharactersInWhatAModelReadsAreReportedEscaped(t *testing.T) {
	for members, want := range map[string]string{
		`summary: "Déjà vu ✔️\r\n\t\\u200b"`:             "[]",
		`description: "Reads.\U000E0041"`:                `#/paths/~1p/post its text holds characters that cannot be seen, starting at \U000e0041`,
		`parameters: [{name: "a\u200b", in: query}]`:     `starting at \u200b`,
		jsonBody(`{properties: {a: {enum: ["\e[2J"]}}}`): `application~1json/schema its text holds characters that cannot be seen, starting at \u001b[2J`,
		jsonBody(`{items: {$ref: '#/x'}}`):               `#/x its text holds characters that cannot be seen, starting at \u202eb`,
	} {
		m := ingest(t, posting(v31, "/p", members)+`x: {title: "a\u202eb"}`, openapi.Options{})
		if got := fmt.Sprint(m.Findings()); !strings.Contains(got, want) || want != "[]" && !strings.HasPrefix(got, "[{hidden-characters ") {
			t.Errorf("%s: got %s", members, got)
		}
	}
}

func TestOperationsGetTheirIDServerAndCredentialMark(t *testing.T) {
	m := ingest(t, v31+`security: [{key: []}]
paths:
  /a: {get: {operationId: twice}, put: {operationId: twice, security: []}}
  /a/: {get: {security: [{key: []}, {}]}, servers: [{url: 'HTTPS://{r}.Example.com:8443/', variables: {r: {default: eu}}}]}
  /b: {get: {operationId: get_a, security: [], parameters: [{name: Authorization, in: header, required: true}]}}
`, extended)
	want := []openapi.Operation{
		{ID: "get_a_2", Method: "GET", Path: "/a", Server: server, NeedsCredential: true},
		{ID: "put_a", Method: "PUT", Path: "/a", Server: server},
		{ID: "get_a_3", Method: "GET", Path: "/a/", Server: "https://eu.example.com:8443"},
		{ID: "get_a", Method: "GET", Path: "/b", Server: server, NeedsCredential: true},
	}
	if got := m.Operations(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestServerURLReplacesOrCompletesTheServer(t *testing.T) {
	relative := posting("swagger: '2.0'\nbasePath: /api/\n"+info, "/p", "")
	for _, c := range [][3]string{
		{relative, "https://x.example.com", "https://x.example.com/api/p"},
		{relative, "https://x.example.com/", "https://x.example.com/p"},
		{relative, "https://x.example.com/v2", "https://x.example.com/v2/p"},
		{posting(v31, "/p", ""), "https://x.example.com", "https://x.example.com/p"},
	} {
		if got := must(ingest(t, c[0], openapi.Options{ServerURL: c[1]}).Request("op", nil)).URL; got != c[2] {
			t.Errorf("%s: got %s, want %s", c[1], got, c[2])
		}
	}
	for _, bad := range []string{"x.example.com", "ftp://x.example.com", "https://u:secret@x.example.com", "https://x.example.com/?a", "https://x.example.com/.."} {
		if _, err := openapi.Ingest([]byte(relative), openapi.Options{ServerURL: bad}); err == nil || !strings.Contains(err.Error(), "--server-url") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestNetworkScopeComesFromAllowedHosts(t *testing.T) {
	for text, want := range map[string]string{
		"":         "[]",
		"other: 1": "[]",
		"\ufeffprotocol_adapters:\r\n  allowed_hosts: [B.example., a.example:8443]\r\n": "[a.example:8443 b.example]",
		`{"protocol_adapters":{"allowed_hosts":["198.51.100.0/24"]}}`:                   "[198.51.100.0/24]",
		"protocol_adapters: {allowed_hosts: a.example}":                                 "must be a list",
		"protocol_adapters: {allowed_host: []}":                                         `no setting "allowed_host"`,
		"protocol_adapters: {allowed_hosts: ['*']}":                                     "wildcards",
	} {
		scope, err := openapi.NetworkScope([]byte(text))
		if got := fmt.Sprint(scope.Entries(), err); !strings.Contains(got, want) || (err == nil) != (want[0] == '[') {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestAnOversizedResponseIsAnError(t *testing.T) {
	transport := conformance.InMemory(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, openapi.MaxResponseBytes+1)) }))
	_, err := openapi.Invoke(t.Context(), ingest(t, posting(v31, "/p", ""), extended), "op", nil, transport, must(allowlist.Parse("api.example.com")))
	if !errors.Is(err, openapi.ErrResponseTooLarge) {
		t.Errorf("got %v", err)
	}
}

// FuzzIngest holds that what is accepted can be stored and compiled, and makes
// requests only to its server.
func FuzzIngest(f *testing.F) {
	f.Add(conformance.Document(), []byte(`{"path":{"petId":"1"}}`))
	f.Add([]byte(chain(3)), []byte(`{"body":[[1]]}`))
	f.Add([]byte(posting(v2, "/p/{a}?x=1#y", "parameters: [{name: a, in: path, type: array, collectionFormat: ssv}, {name: b, in: formData, minimum: 1, exclusiveMinimum: true}]")), []byte(`{"path":{"a":[1]},"body":{"b":2}}`))
	f.Add([]byte(posting(v30, "/p", jsonBody("&s {nullable: true, required: [a], oneOf: [{pattern: a+, enum: [1.0]}], dependencies: {a: [b]}, items: [{}], patternProperties: {x: {multipleOf: 2}}}"))), []byte(`{"body":{}}`))
	f.Fuzz(func(t *testing.T, text, arguments []byte) {
		_, boundedErr := openapi.Ingest(text, openapi.Options{})
		m, err := openapi.Ingest(text, extended)
		if err != nil {
			if !errors.Is(err, openapi.ErrDocumentRejected) || boundedErr == nil {
				t.Fatalf("extended: %v; bounded: %v", err, boundedErr)
			}
			return
		}
		if err := compileAll(m); err != nil || must(openapi.Decode(must(m.Encode()))).Digest() != m.Digest() {
			t.Fatalf("the manifest does not compile or survive storage: %v", err)
		}
		for _, op := range m.Operations() {
			if r, err := m.Request(op.ID, arguments); err == nil && !strings.HasPrefix(must(http.NewRequest(r.Method, r.URL, nil)).URL.String(), op.Server+"/") {
				t.Fatalf("%s is not under %s", r.URL, op.Server)
			}
		}
	})
}

func benchmarkIngest(b *testing.B, text []byte) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		must(openapi.Ingest(text, extended))
	}
}

func BenchmarkIngestLargest(b *testing.B) { benchmarkIngest(b, corpusFile(b, "openai.yaml.gz")) }

// BenchmarkIngestBySize should report about the same MB/s at each size.
func BenchmarkIngestBySize(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		text := v31 + "paths:\n" + repeat(n, " /p<i>/{id}: {put: {operationId: o<i>, parameters: [{name: id, in: path, schema: {type: string}}], "+jsonBody("{$ref: '#/components/schemas/S<i>'}")+"}}\n") +
			"components:\n schemas:\n  Common: {type: string, maxLength: 9}\n" + repeat(n, "  S<i>: {type: object, required: [a], properties: {a: {$ref: '#/components/schemas/Common'}, b: {type: integer}}}\n")
		b.Run(fmt.Sprint(n, "-operations"), func(b *testing.B) { benchmarkIngest(b, []byte(text)) })
	}
}

func BenchmarkRequest(b *testing.B) {
	m := ingest(b, string(conformance.Document()), openapi.Options{})
	for b.Loop() {
		must(m.Request("admitPet", []byte(`{"body":{"name":"Rex","kind":"dog","born":"2024-02-29"}}`)))
	}
}
