package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

func (m *meter) json(text []byte, depth int) (any, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	value, err := m.jsonValue(dec, depth)
	if err == nil {
		if _, err = dec.ReadToken(); errors.Is(err, io.EOF) {
			return value, nil
		}
		return nil, errors.New("more text follows its JSON")
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return nil, err
	}
	line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, errDuplicate(line, syntax.JSONPointer.LastToken())
	}
	return nil, fmt.Errorf("it is not valid JSON: line %d: %w", line, syntax.Err)
}

func errDuplicate(line int, key string) error {
	return fmt.Errorf("line %d: duplicate key %.80q; keep one of the two", line, key)
}

func (m *meter) jsonValue(dec *jsontext.Decoder, depth int) (any, error) {
	token, err := dec.ReadToken()
	if err == nil {
		err = m.count("", depth)
	}
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		items := []any{}
		for dec.PeekKind() != ']' {
			item, err := m.jsonValue(dec, depth+1)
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
			key, err := m.jsonValue(dec, depth+1)
			if err != nil {
				return nil, err
			}
			name, _ := key.(string) // the decoder allows nothing else here
			if members[name], err = m.jsonValue(dec, depth+1); err != nil {
				return nil, err
			}
		}
		_, err = dec.ReadToken()
		return members, err
	}
	return nil, nil
}
