package stackcmd

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/access"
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
	// Parse let in one key alone, whose value is the list.
	top := document.Content[0]
	if top.Kind != yaml.MappingNode || len(top.Content) != 2 {
		return nil, errors.New(`it must begin with "identities:"`)
	}
	top.Content[1].Content = append(top.Content[1].Content, &added)

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}
