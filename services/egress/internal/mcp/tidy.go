package mcp

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// tidy returns JSON text as a JavaScript client reads it: a byte that is not UTF-8 becomes U+FFFD, and of members with
// one name the last stands. Whoever reads a result after Lumen then cannot read it otherwise.
func tidy(text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	}
	dec := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	text = bytes.Clone(text)
	_ = blankRepeats(dec, text) // what is not JSON stays so
	return text
}

// blankRepeats reads one value, and overwrites with spaces each member that a later one replaces.
func blankRepeats(dec *jsontext.Decoder, text []byte) error {
	token, err := dec.ReadToken()
	kind := token.Kind()
	if err != nil || kind != '{' && kind != '[' {
		return err
	}
	var starts []int64 // of the members
	latest := map[string]int{}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		if kind == '{' {
			quoted, err := dec.ReadValue()
			if err != nil {
				return err
			}
			starts = append(starts, dec.InputOffset()-int64(len(quoted)))
			name, _ := jsontext.AppendUnquote(nil, quoted) // half of a surrogate pair is replaced
			if earlier, repeated := latest[string(name)]; repeated {
				for i := starts[earlier]; i < starts[earlier+1]; i++ {
					text[i] = ' '
				}
			}
			latest[string(name)] = len(starts) - 1
		}
		if err := blankRepeats(dec, text); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}
