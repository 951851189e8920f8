package agentplugin

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const bom = "\ufeff"

func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte(bom)) }

// object is one level of a JSON object. Deeper levels stay unparsed, so that a
// fault in one of them can be confined to it.
type object []member

type member struct {
	key   string
	value jsontext.Value
}

// parseObject is parseMembers, and refuses a repeated key.
func parseObject(text []byte) (object, error) {
	o, err := parseMembers(text)
	seen := make(map[string]bool, len(o))
	for _, m := range o {
		if seen[m.key] {
			return nil, fmt.Errorf("has the key %s twice", quote(m.key))
		}
		seen[m.key] = true
	}
	return o, err
}

// parseMembers reads a JSON object. Its error is a predicate, such as "is not a
// JSON object", and holds no value from the text, which may be a secret.
func parseMembers(text []byte) (object, error) {
	text = trimBOM(text)
	var whole jsontext.Value
	if err := json.Unmarshal(text, &whole, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, syntaxError(text, err)
	}
	if whole.Kind() != '{' {
		return nil, errors.New("is not a JSON object")
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(whole), jsontext.AllowDuplicateNames(true))
	_, err := d.ReadToken()
	var o object
	for err == nil && d.PeekKind() == '"' {
		var m member
		err = errors.Join(json.UnmarshalDecode(d, &m.key), json.UnmarshalDecode(d, &m.value))
		o = append(o, m)
	}
	if err != nil {
		return nil, syntaxError(text, err)
	}
	return o, nil
}

func syntaxError(text []byte, err error) error {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errNotText
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || len(bytes.TrimSpace(text)) == 0 {
		return errors.New("is empty or is not JSON")
	}
	before := text[:min(int(syntax.ByteOffset), len(text))]
	line, column := lineAt(text, len(before)), 1+utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("repeats a key at line %d, column %d", line, column)
	}
	return fmt.Errorf("is not valid JSON at line %d, column %d (JSON has no comments or trailing commas)", line, column)
}

var errNotText = errors.New("is not UTF-8 text")

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// get returns a member's value, or nil.
func (o object) get(key string) jsontext.Value {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// text returns a member's value if it is a string.
func (o object) text(key string) (string, bool) { return asText(o.get(key)) }

func asText(v jsontext.Value) (s string, ok bool) {
	ok = v.Kind() == '"' && json.Unmarshal(v, &s) == nil
	return s, ok
}

// asList returns an array's items, or any other value as a list of one.
func asList(v jsontext.Value) []jsontext.Value {
	var items []jsontext.Value
	if v.Kind() != '[' || json.Unmarshal(v, &items, jsontext.AllowDuplicateNames(true)) != nil {
		return []jsontext.Value{v}
	}
	return items
}

func absent(v jsontext.Value) bool { return v == nil || v.Kind() == 'n' }
