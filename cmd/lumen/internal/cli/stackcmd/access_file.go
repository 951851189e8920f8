package stackcmd

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/platform/access"
)

// checkEntry applies the access file's own rules to one identity.
func checkEntry(entry access.Entry) error {
	text, err := yaml.Dump(access.Document{Identities: []access.Entry{entry}})
	if err != nil {
		return err
	}
	// The outer error numbers the entry, which the user never wrote.
	if _, err = access.Parse(text); errors.Unwrap(err) != nil {
		return errors.Unwrap(err)
	}
	return err
}

// withEntry returns an access file with one more identity, and its comments intact.
func withEntry(text []byte, entry access.Entry) ([]byte, error) {
	file, err := access.Parse(text)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(file.Entries(), func(e access.Entry) bool { return e.ID == entry.ID }) {
		return nil, fmt.Errorf("it already lists %s; remove that entry first", entry.ID)
	}
	var document, added yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &document), added.Encode(entry)); err != nil {
		return nil, err
	}
	byHand := fmt.Errorf(`its layout is unusual; make it one "identities:" list, or add %s by hand`, entry.ID)
	if len(document.Content) != 1 {
		return nil, byHand
	}
	for field := range slices.Chunk(document.Content[0].Content, 2) {
		if len(field) == 2 && field[0].Value == "identities" {
			field[1].Content = append(field[1].Content, &added)
		}
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return nil, byHand
	}
	// Anchors and merges can make a list mean more than its entries.
	after, err := access.Parse(out.Bytes())
	if err != nil {
		return nil, byHand
	}
	granted := after.Described()
	_, listed := granted[entry.ID]
	if delete(granted, entry.ID); !listed || !maps.Equal(granted, file.Described()) {
		return nil, byHand
	}
	return out.Bytes(), nil
}
