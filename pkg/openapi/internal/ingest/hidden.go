package ingest

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/platform/printable"
)

// hiddenIn notes the first of the texts to hold characters that a model reads
// and a reviewer does not see.
func hiddenIn(at *node, texts ...string) []note {
	for _, text := range texts {
		if shown := printable.Block(text); shown != text {
			first := 0
			for text[first] == shown[first] {
				first++
			}
			return []note{noteAt(at, hiddenCharacters, "its text holds characters that cannot be seen, starting at %.24s", printable.Line(text[first:]))}
		}
	}
	return nil
}

// hiddenInSchema is hiddenIn for every name and string of a schema.
func hiddenInSchema(at *node, schema jsontext.Value) []note {
	dec := jsontext.NewDecoder(bytes.NewBuffer(schema))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if token.Kind() != '"' {
			continue
		}
		if found := hiddenIn(at, token.String()); found != nil {
			return found
		}
	}
	return nil
}
