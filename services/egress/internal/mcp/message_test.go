package mcp

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

const answerText = `{"jsonrpc":"2.0","id":7,"result":{}}`

var messages = map[string]error{
	answerText:            nil,
	"\ufeff" + answerText: nil,
	` [{"jsonrpc":"2.0","method":"x"},` + answerText + `]`:                 nil,
	`{"result":{"a":"\ud83d"},"error":null,"id":7.0,"jsonrpc":"2.0"}`:      nil,
	`{"jsonrpc":"2.0","id":7,"result":null,"error":{"code":1}}`:            nil,
	`{"jsonrpc":"2.0","id":7,"result":{"a":"[[[[[[[[[[[[\"[[[[[[[[[[[["}}`: nil,

	`{"jsonrpc":"2.0","id":7,"result":[[[[[[[[]]]]]]]]}`: errTooDeep,

	"":                                       errNotJSONRPC,
	"null":                                   errNotJSONRPC,
	"[]":                                     errNotJSONRPC,
	"[" + answerText:                         errNotJSONRPC,
	"[" + answerText + ",1]":                 errNotJSONRPC,
	answerText + answerText:                  errNotJSONRPC,
	`{"id":7,"result":{}}`:                   errNotJSONRPC,
	`{"jsonrpc":"2.0","id":7}`:               errNotJSONRPC,
	`{"jsonrpc":"2.0","id":7,"Result":{}}`:   errNotJSONRPC,
	`{"jsonrpc":"2.0","id":7,"error":"bad"}`: errNotJSONRPC,
	`{"jsonrpc":"2.0","id":7,"result":{},"error":{"code":1}}`:         errNotJSONRPC,
	`{"jsonrpc":"2.0","id":1,"id":"7","result":{}}`:                   nil,
	"[" + strings.Repeat(answerText+",", maxBatch) + answerText + "]": errNotJSONRPC,
}

func TestOnlyWellFormedMessagesAreRead(t *testing.T) {
	for text, want := range messages {
		got, err := parse([]byte(text), 8)
		if !errors.Is(err, want) || err == nil && !got[len(got)-1].answers(7) {
			t.Errorf("%.80q: got %v, want %v", text, err, want)
		}
	}
}

func TestOnlyAResponseWithTheSameNumberIsAnAnswer(t *testing.T) {
	for _, text := range []string{
		`{"jsonrpc":"2.0","id":7,"method":"ping","result":{}}`, `{"jsonrpc":"2.0","id":"seven","result":{}}`,
		`{"jsonrpc":"2.0","id":8,"result":{}}`, `{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}`,
	} {
		if got, err := parse([]byte(text), 8); err != nil || got[0].answers(7) {
			t.Errorf("%s: taken as the answer, or %v", text, err)
		}
	}
}

func TestAResultIsPassedOnAsAJavaScriptClientReadsIt(t *testing.T) {
	for result, want := range map[string]string{
		`{"isError":true,"isError":false}`:                   `{"isError":false}`,
		`{"a":{"b":1,"b":2},"c":[{"d":1,"\u0064":2}],"a":3}`: `{"c":[{"\u0064":2}],"a":3}`,
		"{\"a\":\"caf\xe9\"}":                                "{\"a\":\"caf\ufffd\"}",
	} {
		got, err := parse([]byte(`{"jsonrpc":"2.0","id":7,"result":`+result+`}`), 8)
		if err != nil || strings.ReplaceAll(string(got[0].Result), " ", "") != want {
			t.Errorf("%s: got %v, %v", result, got, err)
		}
	}
}

func TestANameThatAHeaderCannotCarryIsWrapped(t *testing.T) {
	for name, want := range map[string]string{
		"get-sum.v2": "get-sum.v2", "é": "=?base64?w6k=?=", "a\r\nb": "=?base64?YQ0KYg==?=", "=?base64??=": "=?base64?PT9iYXNlNjQ/Pz0=?=",
	} {
		if got := headerText(name); got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func TestHeaderAnnotationsAreReadOnlyUnderTheStatelessRevision(t *testing.T) {
	const region = `{"type":"string","x-mcp-header":"Region"}`
	modern, earlier := &Session{revision: stateless}, &Session{revision: preferred}
	mirrored, err := modern.Mirrored([]byte(`{"properties":{"x-mcp-header":{},"a":{"properties":{"b":` + region + `}}}}`))
	if name, given := mirrored.Given(`{"a":{"b":""}}`); err != nil || !given || name != "a.b" {
		t.Errorf("got %q, %v, %v", name, given, err)
	}
	if _, given := mirrored.Given(`{"a":{"b":null},"b":1}`); given {
		t.Error("a null argument counts as given")
	}
	for _, invalid := range []string{
		region,
		`{"properties":{"a":` + region + `,"b":{"type":"string","x-mcp-header":"REGION"}}}`,
		`{"properties":{"a":{"type":"string","x-mcp-header":"a b"}}}`,
		`{"properties":{"a":{"type":"object","x-mcp-header":"A"}}}`,
		`{"properties":{"a":{"anyOf":[` + region + `]}}}`,
		`{"$defs":{"a":` + region + `}}`,
	} {
		if _, err := modern.Mirrored([]byte(invalid)); !errors.Is(err, errMirror) {
			t.Errorf("%s: got %v", invalid, err)
		}
		if mirrored, err := earlier.Mirrored([]byte(invalid)); mirrored != nil || err != nil {
			t.Errorf("%s under %s: got %v, %v", invalid, preferred, mirrored, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range messages {
		f.Add([]byte(text[:min(len(text), 200)]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := parse(text, 8)
		if err != nil {
			return
		}
		text = bytes.TrimPrefix(text, []byte("\ufeff"))
		if !stdjson.Valid(text) {
			t.Fatal("invalid JSON was read")
		}
		var was, is any
		if utf8.Valid(text) && stdjson.Unmarshal(text, &was) == nil && (stdjson.Unmarshal(tidy(text), &is) != nil || !reflect.DeepEqual(was, is)) {
			t.Fatalf("tidied, it is %s", tidy(text))
		}
		for _, m := range got {
			// What is passed on or echoed is valid by itself, and is the server's own text.
			for _, raw := range [][]byte{m.Result, m.ID} {
				if len(raw) > 0 && (!stdjson.Valid(raw) || !utf8.Valid(raw) || !bytes.Contains(tidy(text), raw) || deeperThan(raw, 7)) {
					t.Fatalf("got %q", raw)
				}
			}
		}
	})
}

func FuzzListedTool(f *testing.F) {
	f.Add([]byte(`[{"name":"a","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}},{"name":"a","title":1},null]`))
	f.Fuzz(func(t *testing.T, page []byte) {
		list := listing{session: &Session{revision: stateless}, index: map[string]int{}}
		if len(page) > maxTools || elements(page, list.add) != nil {
			return
		}
		for i, listed := range list.tools {
			if list.index[listed.Name] != i || !utf8.ValidString(listed.Name+listed.Title+listed.Description) ||
				listed.Unusable == "" && (listed.InputSchema.Kind() != '{' || !stdjson.Valid(listed.InputSchema)) {
				t.Fatalf("got %+v", listed)
			}
		}
	})
}
