package mcp

import (
	"bytes"
	"errors"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON-RPC error codes that Lumen sends or acts on.
const (
	codeMethodNotFound     = -32601
	codeInternal           = -32603
	codeUnsupportedVersion = -32022
)

// maxBatch bounds the array of messages that revision 2025-03-26 allows.
const maxBatch = 1000

var (
	errNotJSONRPC = errors.New("it is not a JSON-RPC 2.0 message")
	errTooDeep    = errors.New("it is nested too deep")
)

// message is a JSON-RPC message. Its result stays the text that the server sent.
type message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  *string        `json:"method"`
	Params  jsontext.Value `json:"params"`
	Result  jsontext.Value `json:"result"`
	Error   *rpcError      `json:"error"`
}

type rpcError struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data"`
}

// answers reports whether m is the response to the request with this ID. A
// server numbers its own requests, so their IDs can equal ours.
func (m *message) answers(id uint64) bool { return m.Method == nil && isNumber(m.ID, id) }

// isProgressOf reports whether m is progress that was asked for. A call's token is its ID.
func (m *message) isProgressOf(id uint64) bool {
	var params struct {
		Token jsontext.Value `json:"progressToken"`
	}
	return m.Method != nil && *m.Method == "notifications/progress" && decode(m.Params, &params) == nil && isNumber(params.Token, id)
}

// isNumber allows quotes, since some servers make a string of every ID.
func isNumber(text jsontext.Value, want uint64) bool {
	n, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	return err == nil && n == float64(want)
}

func (m *message) valid() bool {
	hasResult := len(m.Result) > 0 && m.Result.Kind() != 'n'
	return m.Version == "2.0" && (m.Method != nil || hasResult != (m.Error != nil))
}

// decode accepts an escaped half of a surrogate pair, which is valid JSON and
// is what a JavaScript server sends when it cuts a string short.
func decode[T any](text []byte, into *T) error {
	return json.Unmarshal(text, into, jsontext.AllowInvalidUTF8(true))
}

// parse reads one message, or an array of them. Its errors quote nothing.
func parse(text []byte, maxDepth int) ([]message, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if deeperThan(text, maxDepth) {
		return nil, errTooDeep
	}
	messages, err := split(text)
	if err != nil || !utf8.Valid(text) {
		messages, err = split(tidy(text))
	}
	if err != nil || len(messages) == 0 {
		return nil, errNotJSONRPC
	}
	return messages, nil
}

func split(text []byte) ([]message, error) {
	if jsontext.Value(text).Kind() != '[' {
		one := make([]message, 1)
		if err := decode(text, &one[0]); err != nil || !one[0].valid() {
			return nil, errNotJSONRPC
		}
		return one, nil
	}
	var batch []message
	err := elements(text, func(item jsontext.Value) error {
		var m message
		if decode(item, &m) != nil || !m.valid() || len(batch) == maxBatch {
			return errNotJSONRPC
		}
		batch = append(batch, m)
		return nil
	})
	return batch, err
}

// elements visits an array's items one by one, so that visit can refuse a huge
// array before it has been built.
func elements(array []byte, visit func(jsontext.Value) error) error {
	if v := jsontext.Value(array); v.Kind() != '[' || !v.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return errNotJSONRPC
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(array), jsontext.AllowInvalidUTF8(true))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		var item jsontext.Value
		if item, err = dec.ReadValue(); err == nil {
			err = visit(item)
		}
	}
	return err
}

// deeperThan reports whether JSON text nests more than limit objects and arrays.
func deeperThan(text []byte, limit int) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= limit {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for dec.StackDepth() <= limit {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// quote returns s as a JSON string.
func quote(s string) string {
	quoted, _ := jsontext.AppendQuote(nil, s) // invalid UTF-8 is replaced
	return string(quoted)
}

// encode builds a request, or with ID zero a notification. members are the
// contents of its params object, as JSON text.
func encode(id uint64, method string, members ...string) []byte {
	size := 80 + len(method)
	for _, part := range members {
		size += len(part)
	}
	out := append(make([]byte, 0, size), `{"jsonrpc":"2.0",`...)
	if id != 0 {
		out = append(strconv.AppendUint(append(out, `"id":`...), id, 10), ',')
	}
	out = append(append(append(out, `"method":"`...), method...), `","params":{`...)
	for _, part := range members {
		out = append(out, part...)
	}
	return append(out, "}}"...)
}
