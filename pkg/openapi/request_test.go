package openapi_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/pkg/openapi"
)

const (
	server = "https://api.example.com/v1"
	info   = "info: {title: T, version: 1.0}\n"
	v2     = "swagger: 2.0\nhost: api.example.com\nbasePath: /v1/\n" + info
	v30    = "openapi: 3.0.4\nservers: [{url: '" + server + "'}]\n" + info
	v31    = "openapi: 3.1.1\nservers: [{url: '" + server + "'}]\n" + info
)

// posting is a document whose one operation, op, has the given members.
func posting(head, path, members string) string {
	return fmt.Sprintf("%spaths: {%q: {post: {operationId: op, %s}}}\n", head, path, members)
}

func jsonBody(schema string) string {
	return "requestBody: {content: {application/json: {schema: " + schema + "}}}"
}

// written is the request on one line, less the server, or the error.
func written(t *testing.T, document, arguments string) string {
	t.Helper()
	m := ingest(t, document, extended)
	if len(m.Skipped()) > 0 {
		return m.Skipped()[0].Reason
	}
	r, err := m.Request("op", []byte(arguments))
	if err != nil {
		return err.Error()
	}
	line := strings.TrimPrefix(r.URL, server)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		line += " " + name + ":" + r.Header[name]
	}
	return strings.TrimSpace(line + " " + string(r.Body))
}

func TestEveryStyleIsWrittenAsSpecified(t *testing.T) {
	values := []string{`""`, `"a b"`, `["x","y,z"]`, `{"k":1,"l":true}`}
	for _, c := range []struct{ in, style, explode, want string }{
		{"path", "simple", "false", "/p /pa%20b /px,y%2Cz /pk,1,l,true"},
		{"path", "simple", "true", "/p /pa%20b /px,y%2Cz /pk=1,l=true"},
		{"path", "label", "false", "/p. /p.a%20b /p.x,y%2Cz /p.k,1,l,true"},
		{"path", "label", "true", "/p. /p.a%20b /p.x.y%2Cz /p.k=1.l=true"},
		{"path", "matrix", "false", "/p;v /p;v=a%20b /p;v=x,y%2Cz /p;v=k,1,l,true"},
		{"path", "matrix", "true", "/p;v /p;v=a%20b /p;v=x;v=y%2Cz /p;k=1;l=true"},
		{"query", "form", "false", "/p?v= /p?v=a%20b /p?v=x,y%2Cz /p?v=k,1,l,true"},
		{"query", "form", "true", "/p?v= /p?v=a%20b /p?v=x&v=y%2Cz /p?k=1&l=true"},
		{"query", "spaceDelimited", "false", "/p?v= /p?v=a%20b /p?v=x%20y%2Cz /p?v=k%201%20l%20true"},
		{"query", "pipeDelimited", "false", "/p?v= /p?v=a%20b /p?v=x%7Cy%2Cz /p?v=k%7C1%7Cl%7Ctrue"},
		{"query", "pipeDelimited", "true", "/p?v= /p?v=a%20b /p?v=x&v=y%2Cz /p?k=1&l=true"},
		{"query", "deepObject", "true", "/p?v= /p?v=a%20b /p?v%5B0%5D=x&v%5B1%5D=y%2Cz /p?v%5Bk%5D=1&v%5Bl%5D=true"},
		{"header", "simple", "false", "/p v: /p v:a b /p v:x,y,z /p v:k,1,l,true"},
		{"header", "simple", "true", "/p v: /p v:a b /p v:x,y,z /p v:k=1,l=true"},
	} {
		path, bucket := "/p", strings.Replace(c.in, "header", "headers", 1)
		if c.in == "path" {
			path = "/p{v}"
		}
		document := posting(v31, path, fmt.Sprintf("parameters: [{name: v, in: %s, style: %s, explode: %s, schema: {}}]", c.in, c.style, c.explode))
		var got []string
		for _, value := range values {
			got = append(got, written(t, document, fmt.Sprintf(`{%q:{"v":%s}}`, bucket, value)))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestArgumentsGiveTheirRequestOrTheFirstFault(t *testing.T) {
	const (
		bad      = "invalid_arguments: "
		asJSON   = "/p Content-Type:application/json "
		asForm   = "/p Content-Type:application/x-www-form-urlencoded "
		climbing = bad + `path.v: must not be empty or ".", or have ".." as a part: the request would go to another path`
	)
	query := func(members string) string {
		return posting(v31, "/p", "parameters: [{name: v, in: query, "+members+"}]")
	}
	swagger := func(format string) string {
		return posting(v2, "/p", "parameters: [{name: v, in: query, type: array, items: {type: integer}, collectionFormat: "+format+"}]")
	}
	segment := posting(v31, "/a/{v}/b", "parameters: [{name: v, in: path}, {name: q, in: query, required: true}]")
	fixed := posting(v31, "/p?op=list&raw#variant", "parameters: [{name: v, in: query}, {name: op, in: query, required: true}, {name: n, in: query}]")
	pets := posting(v30, "/p", jsonBody("{$ref: '#/components/schemas/Pet'}")) + `components: {schemas: {
  Pet: {required: [id, kind], properties: {id: {$ref: '#/components/schemas/ID'}}, oneOf: [{$ref: '#/components/schemas/Cat'}]},
  ID: {type: string, readOnly: true},
  Cat: {allOf: [{$ref: '#/components/schemas/Pet'}, {required: [id, lives]}]}}}`
	for _, c := range [][3]string{
		{query("schema: {type: integer}"), `{"query":{"v":1.7e12}}`, "/p?v=1700000000000"},
		{query("schema: {type: number}"), `{"query":{"v":1.5e-7}}`, "/p?v=0.00000015"},
		{query("schema: {}"), `{"query":{"v":null}}`, "/p"},
		{query("schema: {}"), `{"query":{"v":[]}}`, "/p"},
		{query("schema: {}"), `{"query":{"v":[[1]]}}`, bad + "query.v: the style form cannot carry an object or array inside another"},
		{query("schema: {enum: [on, no, 2026-01-02]}"), `{"query":{"v":"no"}}`, "/p?v=no"},
		{query("schema: {enum: [on, no, 2026-01-02]}"), `{"query":{"v":"2026-01-02"}}`, "/p?v=2026-01-02"},
		{query("schema: {type: string, enum: [1.0, true]}"), `{"query":{"v":"1.0"}}`, "/p?v=1.0"},
		{query("schema: {type: string, enum: [1.0, true]}"), `{"query":{"v":"1"}}`, bad + `query.v: must be one of "1.0", "true"`},
		{query("schema: {type: array, enum: [a, b]}"), `{"query":{"v":["a"]}}`, "/p?v=a"},
		{v31 + "paths: {/p: {put: {$ref: '#/x'}}}\nx: {operationId: op, parameters: [{name: v, in: query}]}", `{"query":{"v":0}}`, "/p?v=0"},
		{query("allowReserved: true"), `{"query":{"v":"a/b:c%2F&d=#+%"}}`, "/p?v=a/b:c%2F%26d%3D%23%2B%25"},
		{query("content: {application/json: {schema: {type: object}}}"), `{"query":{"v":{"a":["<"]}}}`, "/p?v=%7B%22a%22%3A%5B%22%3C%22%5D%7D"},
		{query("style: deepObject"), `{"query":{"v":{"a":{"b":[7]}}}}`, "/p?v%5Ba%5D%5Bb%5D%5B0%5D=7"},
		{query("style: pipeDelimited"), `{"query":{"v":["a|b","c"]}}`, bad + `query.v: an item holds "|", which separates the items`},
		{query("schema: {}"), `{"query":{"v":"` + strings.Repeat("a", 70_000) + `"}}`, bad + "query.v: would take more than 65536 bytes to write"},
		{query("schema: {}"), `{"body":{}}`, bad + "body: is not allowed here"},
		{query("schema: {}"), `[]`, bad + "must be object, not array"},
		{swagger("ssv"), `{"query":{"v":[1,2]}}`, "/p?v=1%202"},
		{swagger("tsv"), `{"query":{"v":[1,2]}}`, "/p?v=1%092"},
		{swagger("pipes"), `{"query":{"v":[1,"2"]}}`, bad + "query.v.1: must be integer, not string"},
		{segment, `{}`, bad + `path: is required, and must hold "v"`},
		{segment, `{"path":{"v":""},"query":{"q":1}}`, climbing},
		{segment, `{"path":{"v":"."},"query":{"q":1}}`, climbing},
		{segment, `{"path":{"v":"x/../y"},"query":{"q":1}}`, climbing},
		{segment, `{"path":{"v":"%2e%2e"},"query":{"q":1}}`, "/a/%252e%252e/b?q=1"},
		{segment, `{"path":{"v":"a..b{v}"},"query":{"q":1}}`, "/a/a..b%7Bv%7D/b?q=1"},
		{posting(v31, "/a/{v}{w}", "parameters: [{name: w, in: path}, {name: v, in: path}]"), `{"path":{"v":".","w":"."}}`, strings.Replace(climbing, "path.v", "path.w", 1)},
		{fixed, `{"query":{"op":"list","n":1}}`, "/p?op=list&raw&n=1"},
		{fixed, `{"query":{"op":"drop"}}`, bad + `query.op: would set "op", which is not its to set`},
		{fixed, `{"query":{"v":{"n":"unchecked"}}}`, bad + `query.v: would set "n", which is not its to set`},
		{posting(v31, "/p", "parameters: [{name: Host, in: header}]"), `{"headers":{"Host":"x"}}`, bad + "headers.Host: is not allowed here"},
		{posting(v2, "/p", "parameters: [{name: authorization, in: header}]"), `{"headers":{"authorization":"x"}}`, bad + "headers.authorization: is not allowed here"},
		{posting(v31, "/p", "requestBody: {content: {'*/*': {}}}"), `{"body":null}`, asJSON + "null"},
		{posting(v31, "/p", "requestBody: {content: {text/xml: {}, application/merge-patch+json: {}}}"), `{"body":{"a":1e2}}`, `/p Content-Type:application/merge-patch+json {"a":1e2}`},
		{
			posting(v31, "/p", "requestBody: {content: {application/x-www-form-urlencoded: {encoding: {d: {style: deepObject}, c: {explode: false}}}}}"),
			`{"body":{"a":["x y","+"],"b":{"k":1},"c":[1,2],"d":{"k":false},"e":null}}`, asForm + "a=x+y&a=%2B&b=%7B%22k%22%3A1%7D&c=1,2&d%5Bk%5D=false",
		},
		{pets, `{"body":{"kind":"cat","lives":9}}`, asJSON + `{"kind":"cat","lives":9}`},
		{pets, `{"body":{"kind":"cat"}}`, bad + "body.lives: is required"},
		{posting(v30, "/p", jsonBody("{nullable: true, allOf: [{type: string}]}")), `{"body":null}`, asJSON + "null"},
		{posting(v30, "/p", jsonBody("{maximum: 3, exclusiveMaximum: true}")), `{"body":3}`, bad + "body: must be less than 3"},
		{posting(v30, "/p", jsonBody("{$ref: '#/x', maximum: 1}")) + "x: {minimum: 2}", `{"body":2}`, asJSON + "2"},
		{posting(v31, "/p", jsonBody("{$ref: '#/x', maximum: 1}")) + "x: {minimum: 2}", `{"body":2}`, bad + "body: must be at most 1"},
		{posting(v31, "/p", jsonBody("{items: {$ref: '#/$defs/a'}, $defs: {a: {$ref: '#n'}, b: {$anchor: n, const: 1}}}")), `{"body":[2]}`, bad + "body.0: must be 1"},
		{posting(v31, "/p", jsonBody("{properties: {example: {type: string}, $ref: {type: string}}}")), `{"body":{"example":1}}`, bad + "body.example: must be string, not number"},
		{"x-base: &b {type: integer, maximum: 9007199254740993}\n" + query("schema: {<<: *b, minimum: 1}"), `{"query":{"v":9007199254740994}}`, bad + "query.v: must be at most 9007199254740993"},
	} {
		if got := written(t, c[0], c[1]); got != c[2] {
			t.Errorf("%s\nwith %.200s\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNoArgumentChangesTheHostClimbsThePathOrAddsAHeader(t *testing.T) {
	m := ingest(t, posting(v31, "/a/{p}/z", "parameters: [{name: p, in: path}, {name: q, in: query, allowReserved: true}, {name: r, in: query}, {name: H, in: header}]"), extended)
	piece := rapid.SampledFrom([]string{".", "..", "/", `\`, "%", "%2e", "?", "#", "&", "=", ";", "@", "+", " ", "\r\n", "\x00", "é", "a", "{p}", "//evil.example"})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		p, q, h := text.Draw(t, "p"), text.Draw(t, "q"), text.Draw(t, "h")
		r, err := m.Request("op", must(json.Marshal(map[string]map[string]string{"path": {"p": p}, "query": {"q": q, "r": q}, "headers": {"H": h}})))
		if errors.Is(err, openapi.ErrInvalidArguments) {
			return
		}
		u := must(url.Parse(must(r, err).URL))
		segments, pairs := strings.Split(u.ResolveReference(u).EscapedPath(), "/"), must(url.ParseQuery(u.RawQuery))
		if u.Host != "api.example.com" || u.Fragment != "" || len(segments) != 5 || must(url.PathUnescape(segments[3])) != p || strings.Contains(u.Path, "/../") ||
			len(pairs) != 2 || len(pairs["q"]) != 1 || pairs.Get("r") != q || len(r.Header) != 1 || strings.ContainsAny(r.Header["H"], "\r\n\x00") {
			t.Fatalf("%+v", r)
		}
	})
}
