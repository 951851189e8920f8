package binding_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/schema"
)

// Package openapi tests the styles, from a document to a request. These tests
// cover what must hold even of a binding that ingest would never write.

const server = "https://api.example.com/v1"

func build(t *testing.T, b binding.Binding, arguments string) (*binding.Request, error) {
	t.Helper()
	value, err := schema.Parse([]byte(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return b.Build(server, value)
}

func taking(bucket, name string, style binding.Style) binding.Binding {
	b := binding.Binding{Method: "GET", Path: "/a", Parameters: []binding.Parameter{{Bucket: bucket, Name: name, Style: style, Explode: true}}}
	if bucket == binding.Path {
		b.Path = "/a/{" + name + "}/z"
	}
	return b
}

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*schema.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAReservedHeaderIsNeverSetThoughTheBindingNamesIt(t *testing.T) {
	for _, name := range []string{
		"Authorization", "PROXY-AUTHORIZATION", "cookie", "Host", "Connection", "Keep-Alive", "TE", "Trailer", "Transfer_Encoding", "Upgrade",
		"Proxy-Connection", "Content-Length", "Content-Type", "User-Agent", "X-Forwarded-Host", "X-Original-URL", "X-HTTP-Method-Override", "Host ", "A\r\nHost",
	} {
		_, err := build(t, taking(binding.Headers, name, binding.Simple), fmt.Sprintf(`{"headers":{%q:"x"}}`, name))
		wantFault(t, err, "a caller can never set")
	}
}

func TestOnlyDeclaredArgumentsAreWritten(t *testing.T) {
	r, err := build(t, taking(binding.Headers, "X-Note", binding.Simple), `{"headers":{"X-Note":"a","X-More":"b"},"query":{"X-Note":"c"},"body":{}}`)
	if err != nil || r.URL != server+"/a" || fmt.Sprint(r.Header) != "map[X-Note:a]" || r.Body != nil {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestNoPartOfAHeaderValueBreaksItsLine(t *testing.T) {
	for _, value := range []string{`"a\r\nB: c"`, `["a","\n"]`, `{"\rk":1}`, `"\u0000"`} {
		_, err := build(t, taking(binding.Headers, "H", binding.Simple), `{"headers":{"H":`+value+`}}`)
		wantFault(t, err, "headers.H: must not hold a line break")
	}
}

func TestNoStyleSpellsASegmentThatClimbs(t *testing.T) {
	for style, values := range map[binding.Style][]string{
		binding.Simple: {`""`, `"."`, `".."`, `[".."]`, `"../x"`, `"x\\..\\y"`, `"..;x"`},
		binding.Label:  {`""`, `"."`, `["",""]`},
		binding.Matrix: {`"/.."`},
	} {
		for _, value := range values {
			_, err := build(t, taking(binding.Path, "v", style), `{"path":{"v":`+value+`}}`)
			wantFault(t, err, "another path")
		}
	}
	for _, value := range []string{`null`, `[]`, `{}`} {
		_, err := build(t, taking(binding.Path, "v", binding.Simple), `{"path":{"v":`+value+`}}`)
		wantFault(t, err, "path.v: must have a value")
	}
}

func TestSmallArgumentsCannotMakeAHugeRequest(t *testing.T) {
	name, items := strings.Repeat("n", 250), "["+strings.Repeat("1,", 40_000)+"1]"
	for bucket, b := range map[string]binding.Binding{
		binding.Path:    taking(binding.Path, name, binding.Matrix),
		binding.Query:   taking(binding.Query, name, binding.Form),
		binding.Headers: taking(binding.Headers, name, binding.Simple),
		binding.Body:    {Method: "POST", Path: "/a", ContentType: binding.FormMediaType},
	} {
		_, err := build(t, b, fmt.Sprintf(`{%q:{%q:%s}}`, bucket, name, items))
		wantFault(t, err, "would take more than")
	}
}

func TestANumberIsWrittenWithEveryDigitAndNoExponent(t *testing.T) {
	for number, want := range map[json.Number]string{
		"9007199254740993": "9007199254740993", "1e21": "1000000000000000000000", "1.50": "1.5", "-0": "0", "-2.5E-3": "-0.0025", "10.0": "10",
	} {
		if got := binding.Decimal(number); got != want {
			t.Errorf("%s: got %s, want %s", number, got, want)
		}
	}
}

func TestABindingWithAnUnknownFieldIsRefused(t *testing.T) {
	if _, err := binding.Parse([]byte(`{"method":"GET","path":"/a","signed":true}`)); err == nil || !strings.Contains(err.Error(), "signed") {
		t.Errorf("got %v", err)
	}
}

func TestATransportCannotRewindTheBody(t *testing.T) {
	req, err := (&binding.Request{Method: "POST", URL: server, Body: []byte("{}")}).HTTP(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if body, _ := io.ReadAll(req.Body); string(body) != "{}" || req.ContentLength != 2 || req.GetBody != nil {
		t.Errorf("got %q in %+v", body, req)
	}
}

// FuzzBuild holds that a value of any style stays in its own place in the request.
func FuzzBuild(f *testing.F) {
	styles := []binding.Style{binding.Simple, binding.Label, binding.Matrix, binding.Form, binding.SpaceDelimited, binding.DeepObject, binding.JSON}
	for i := range styles {
		f.Add(`{"a/?#":"&fixed=2","b":[1e3,null]}`, uint8(i), i%2 == 0)
		f.Add(`["%2e","@x"]`, uint8(i), i%2 == 1)
	}
	f.Fuzz(func(t *testing.T, text string, style uint8, explode bool) {
		value, err := schema.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, bucket := range []string{binding.Path, binding.Query, binding.Headers} {
			b := taking(bucket, "v", styles[int(style)%len(styles)])
			b.FixedQuery, b.Parameters[0].Explode, b.Parameters[0].AllowReserved = []string{"fixed=1"}, explode, true
			r, err := b.Build(server, map[string]any{bucket: map[string]any{"v": value}})
			if err != nil {
				wantFault(t, err, bucket+".v")
				continue
			}
			u, err := url.Parse(r.URL)
			if err != nil {
				t.Fatal(err)
			}
			pairs, err := url.ParseQuery(u.RawQuery)
			if err != nil || fmt.Sprint(pairs["fixed"]) != "[1]" || u.Host != "api.example.com" || u.Fragment != "" || strings.Contains(u.Path, "/../") ||
				strings.Count(u.EscapedPath(), "/") != 1+strings.Count(b.Path, "/") || len(r.Header) > 1 || strings.ContainsAny(r.Header["v"], "\r\n") {
				t.Fatalf("%+v, %v", r, err)
			}
		}
	})
}

func TestADeepObjectsKeysCannotSpellOtherKeys(t *testing.T) {
	b := taking(binding.Query, "f", binding.DeepObject)
	_, err := build(t, b, `{"query":{"f":{"a][b":1}}}`)
	wantFault(t, err, "square bracket")
	_, err = build(t, b, `{"query":{"f":{"`+strings.Repeat("k", 10_000)+`":1}}}`)
	wantFault(t, err, "nested keys are longer")
}
