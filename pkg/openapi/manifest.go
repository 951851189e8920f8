package openapi

import (
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/pkg/openapi/internal/manifest"
)

// Manifest is an ingested document. It never changes, and is safe for
// concurrent use. All of its text comes from the document and is untrusted.
type Manifest struct {
	stored     *manifest.Manifest
	digest     digest.Digest
	operations map[string]callable
}

// callable is an operation whose schema is compiled at first use.
type callable struct {
	*manifest.Operation
	schema func() (*schema.Schema, error)
}

// Info is what a document says of itself, and the profile it was read under.
type Info struct {
	Title       string
	Version     string
	Description string
	License     string
	Profile     Profile
}

// Operation is one operation that can be called.
type Operation struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	// Path is the key under paths, as the document writes it.
	Path string `json:"path"`
	// Server is the base URL. It is empty if the extended profile found no
	// absolute one, and then no request can be made.
	Server string `json:"server"`
	// NeedsCredential is true if the document requires one. Invoke adds none.
	NeedsCredential bool   `json:"needs_credential"`
	Summary         string `json:"summary,omitzero"`
}

// Definition is all that describing and calling one operation takes.
type Definition struct {
	Operation
	Description string
	// InputSchema is a self-contained JSON Schema 2020-12 for the arguments: an
	// object with the members path, query, headers and body.
	InputSchema []byte
	// Binding is the method, path and serialisation, as JSON to be kept whole.
	Binding []byte
}

// Skipped is an operation that the extended profile cannot call. Its Method is
// "*" when the whole path item could not be read.
type Skipped struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Finding is a way in which the manifest differs from the document, such as a
// constraint that is not checked.
type Finding struct {
	Code string `json:"code"`
	// Place is a JSON pointer into the document.
	Place   string `json:"place"`
	Message string `json:"message"`
}

func newManifest(stored *manifest.Manifest) (*Manifest, error) {
	sum, err := stored.Digest()
	if err != nil {
		return nil, err
	}
	m := &Manifest{stored: stored, digest: sum, operations: make(map[string]callable, len(stored.Operations))}
	for i := range stored.Operations {
		op := &stored.Operations[i]
		m.operations[op.ID] = callable{op, sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(m.inputSchema(op)) })}
	}
	return m, nil
}

// Digest names the manifest. It is the same for a document in any form, key
// order or line ending, and does not cover examples or responses.
func (m *Manifest) Digest() digest.Digest { return m.digest }

// Info returns the document's title, version and the like.
func (m *Manifest) Info() Info {
	s := m.stored
	return Info{Title: s.Title, Version: s.Version, Description: s.Description, License: s.License, Profile: Profile(s.Profile)}
}

// Operations lists the operations that can be called, in order of path.
func (m *Manifest) Operations() []Operation { return convert(m.stored.Operations, operation) }

// Skipped lists the operations that cannot.
func (m *Manifest) Skipped() []Skipped {
	return convert(m.stored.Skipped, func(s manifest.Skipped) Skipped { return Skipped(s) })
}

// Findings lists what a reviewer should know.
func (m *Manifest) Findings() []Finding {
	return convert(m.stored.Findings, func(f manifest.Finding) Finding { return Finding(f) })
}

func convert[From, To any](from []From, each func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = each(item)
	}
	return to
}

func operation(op manifest.Operation) Operation {
	return Operation{ID: op.ID, Method: op.Binding.Method, Path: op.Key, Server: op.Server, NeedsCredential: op.NeedsCredential, Summary: op.Summary}
}

// Definition builds an operation's definition from the schemas that it reaches.
func (m *Manifest) Definition(operationID string) (*Definition, error) {
	op, err := m.find(operationID)
	if err != nil {
		return nil, err
	}
	binding, err := json.Marshal(op.Binding)
	if err != nil {
		return nil, err
	}
	return &Definition{Operation: operation(*op.Operation), Description: op.Description, InputSchema: m.inputSchema(op.Operation), Binding: binding}, nil
}

// Parameter is an argument that goes in a request's path, query, headers or form.
type Parameter struct {
	// Bucket is the member of the arguments that holds it.
	Bucket string
	Name   string
}

// Parameters lists an operation's parameters, or none if there is no such operation.
func (m *Manifest) Parameters(operationID string) []Parameter {
	op, ok := m.operations[operationID]
	if !ok {
		return nil
	}
	return convert(slices.Concat(op.Binding.Parameters, op.Binding.Fields), func(p binding.Parameter) Parameter {
		return Parameter{p.Bucket, p.Name}
	})
}

func (m *Manifest) find(operationID string) (callable, error) {
	op, ok := m.operations[operationID]
	if !ok {
		return op, fmt.Errorf("%w: no operation that can be called has the ID %.120q", ErrUnknownOperation, operationID)
	}
	return op, nil
}

func (m *Manifest) inputSchema(op *manifest.Operation) []byte {
	return manifest.SelfContained(op.Input, func(name string) manifest.Schema { return m.stored.Definitions[name] })
}

// Encode writes the manifest for storage.
func (m *Manifest) Encode() ([]byte, error) { return m.stored.Encode() }

// Decode reads what Encode wrote. Compare its Digest with the one you expect.
func Decode(encoded []byte) (*Manifest, error) {
	var stored manifest.Manifest
	if err := json.Unmarshal(encoded, &stored, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("read the manifest: %w", err)
	}
	if stored.Format != manifest.Format || slices.ContainsFunc(stored.Operations, func(op manifest.Operation) bool { return op.Input.Text.Kind() != '{' }) {
		return nil, fmt.Errorf("read the manifest: it is not in the format %s", manifest.Format)
	}
	return newManifest(&stored)
}
