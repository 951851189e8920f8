package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Exact arithmetic on a number costs by its digits and its exponent. These
// limits allow every float64, written either way.
const (
	maxNumberBytes = 400
	maxExponent    = 400
)

// Parse reads one JSON value as nil, bool, json.Number, string, []any or
// map[string]any. It refuses repeated keys, and nesting and numbers past the
// limits. Its error is an *Error.
func Parse(text []byte) (any, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	value, err := read(dec)
	if err == nil {
		if _, err = dec.ReadToken(); errors.Is(err, io.EOF) {
			return value, nil
		}
		return nil, &Error{Problem: "more text follows the JSON value"}
	}
	e := &Error{Problem: err.Error()}
	pointer := dec.StackPointer()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		pointer, e.Problem = syntax.JSONPointer, fmt.Sprintf("not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	} else if errors.Is(err, io.EOF) {
		e.Problem = "there is no JSON value"
	}
	for token := range pointer.Tokens() {
		e.Place = append(e.Place, token)
	}
	return nil, e
}

func read(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("is nested more than %d deep", MaxDepth)
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		number := token.String()
		return json.Number(number), CheckNumber(number)
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		items := []any{}
		for dec.PeekKind() != ']' {
			item, err := read(dec)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err = dec.ReadToken()
		return items, err
	case '{':
		members := map[string]any{}
		for dec.PeekKind() != '}' {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			name := token.String()
			if members[name], err = read(dec); err != nil {
				return nil, err
			}
		}
		_, err = dec.ReadToken()
		return members, err
	}
	return nil, nil
}

// CheckNumber refuses a JSON number that is too long or too large to compute with.
func CheckNumber(number string) error {
	exponent := 0
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(number[i+1:]) // out of range gives the nearest int
	}
	if len(number) > maxNumberBytes || exponent > maxExponent || exponent < -maxExponent {
		return fmt.Errorf("a number may have at most %d characters and an exponent within ±%d", maxNumberBytes, maxExponent)
	}
	return nil
}

// exact returns the value of a number that has passed CheckNumber.
func exact(number json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(number))
	return r
}

// integerFormat is OpenAPI's int32 or int64. It judges only the range.
func integerFormat(name string, bits int) *jsonschema.Format {
	return &jsonschema.Format{Name: name, Validate: func(value any) error {
		number, ok := value.(json.Number)
		if !ok || len(number) < 10 && !strings.ContainsAny(string(number), "eE") {
			return nil
		}
		if r := exact(number); r.IsInt() {
			_, err := strconv.ParseInt(r.Num().String(), 10, bits)
			return err
		}
		return nil
	}}
}
