// Package manifest is the stored form of an ingested document.
package manifest

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/pkg/digest"
)

// Format names this encoding. Manifests are stored and digests are pinned, so
// a new field must be omitted when it is zero.
const Format = "lumen.openapi.manifest.v1"

// Manifest holds each schema once. Its operations are sorted by path and method.
type Manifest struct {
	Format      string            `json:"format"`
	Profile     string            `json:"profile"`
	Title       string            `json:"title"`
	Version     string            `json:"version"`
	Description string            `json:"description,omitzero"`
	License     string            `json:"license,omitzero"`
	Operations  []Operation       `json:"operations"`
	Definitions map[string]Schema `json:"definitions,omitempty"`
	Skipped     []Skipped         `json:"skipped,omitempty"`
	Findings    []Finding         `json:"findings,omitempty"`
}

// Operation is one operation that can be called.
type Operation struct {
	ID string `json:"id"`
	// Key is the path as the document writes it.
	Key         string `json:"key"`
	Summary     string `json:"summary,omitzero"`
	Description string `json:"description,omitzero"`
	// Server is empty when the document names no absolute one.
	Server          string          `json:"server,omitzero"`
	NeedsCredential bool            `json:"needs_credential,omitzero"`
	Binding         binding.Binding `json:"binding"`
	Input           Schema          `json:"input"`
}

// Schema is JSON Schema 2020-12 whose every reference is to "#/$defs/<name>".
type Schema struct {
	Text jsontext.Value `json:"schema"`
	// Uses lists the definitions that Text refers to.
	Uses []string `json:"uses,omitempty"`
}

// Skipped is an operation that cannot be called.
type Skipped struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Reason string `json:"reason,omitzero"`
}

// Finding is something that a reviewer should know of an operation that can.
type Finding struct {
	Code    string `json:"code"`
	Place   string `json:"place"`
	Message string `json:"message,omitzero"`
}

// Digest covers all but the wording of reasons and findings, which may improve.
func (m Manifest) Digest() (digest.Digest, error) {
	m.Skipped, m.Findings = slices.Clone(m.Skipped), slices.Clone(m.Findings)
	for i := range m.Skipped {
		m.Skipped[i].Reason = ""
	}
	for i := range m.Findings {
		m.Findings[i].Message = ""
	}
	return digest.Of(Format, m)
}

// Reach returns the definitions that s uses, directly or not, sorted by name.
func Reach(s Schema, definition func(name string) Schema) []string {
	seen := map[string]bool{}
	for queue := slices.Clone(s.Uses); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			queue = append(queue, definition(name).Uses...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// SelfContained returns the object schema s with the definitions that it
// reaches. It is in canonical form if they are, since "$defs" sorts first.
func SelfContained(s Schema, definition func(name string) Schema) []byte {
	names := Reach(s, definition)
	if len(names) == 0 {
		return slices.Clone(s.Text)
	}
	text := []byte(`{"$defs":{`)
	for _, name := range names {
		text = append(append(append(text, '"'), name...), `":`...) // a name needs no escape
		text = append(append(text, definition(name).Text...), ',')
	}
	text = append(text[:len(text)-1], "},"...)
	return append(text, s.Text[1:]...)
}

// Encode writes m the same way every time.
func (m Manifest) Encode() ([]byte, error) { return json.Marshal(m, json.Deterministic(true)) }
