package digest

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Canonical returns JSON text in the form that digests cover: keys sorted as
// in RFC 8785, no white space, minimal escapes, and every number exactly as it
// was written. Duplicate keys and invalid UTF-8 are errors.
func Canonical(text []byte) ([]byte, error) {
	v := jsontext.Value(bytes.Clone(text))
	err := v.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return v, err
}

// Of returns the digest of a value's canonical JSON, after a line that names
// its encoding, such as "lumen.definition.v1". The name keeps digests of
// different things apart, and changes whenever the encoding does.
func Of[T any](encoding string, value T) (Digest, error) {
	text, err := json.Marshal(value)
	if err == nil {
		text, err = Canonical(text)
	}
	if err != nil {
		return Digest{}, fmt.Errorf("encode %s: %w", encoding, err)
	}
	return Bytes(append([]byte(encoding+"\n"), text...)), nil
}
