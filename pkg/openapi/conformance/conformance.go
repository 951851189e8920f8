// Package conformance tests that a transport, or an adapter built around
// package openapi, keeps its promises: a valid call arrives once and unchanged,
// a refused one sends nothing, and a document always gets the same digest.
package conformance

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"

	"github.com/lumen/lumen/pkg/allowlist"
	"github.com/lumen/lumen/pkg/openapi"
)

// The golden document's host, and the digest of its manifest under the bounded profile.
const (
	Host   = "pets.example.com"
	Digest = "sha256:c80873caa586295599bfa3caa1d0c4b1ad5b69edd45521db393c8caf8c3aa46d"
)

//go:embed petstore.yaml
var document string

// Document returns the golden document, a small Petstore in YAML.
func Document() []byte { return []byte(document) }

// Subject is what is tested. A nil field stands for Lumen's own.
type Subject struct {
	// Transport returns a transport that delivers every request to server,
	// whatever its host. The default is InMemory.
	Transport func(server http.Handler) http.RoundTripper
	// Ingest is the adapter's openapi.Ingest.
	Ingest func(text []byte, options openapi.Options) (*openapi.Manifest, error)
	// Invoke is the adapter's openapi.Invoke.
	Invoke func(ctx context.Context, m *openapi.Manifest, operationID string, arguments []byte,
		transport http.RoundTripper, allowed allowlist.List) (*openapi.Response, error)
}

// Check runs the suite. Its error has a line for each case that failed.
func Check(ctx context.Context, s Subject) error {
	if s.Transport == nil {
		s.Transport = InMemory
	}
	if s.Ingest == nil {
		s.Ingest = openapi.Ingest
	}
	if s.Invoke == nil {
		s.Invoke = openapi.Invoke
	}
	var m *openapi.Manifest
	for range 2 {
		var err error
		if m, err = s.Ingest(Document(), openapi.Options{}); err != nil {
			return fmt.Errorf("the golden document is ingested: %w", err)
		}
		if got := m.Digest().String(); got != Digest {
			return fmt.Errorf("ingesting gives the pinned digest: got %s, want %s", got, Digest)
		}
	}
	far := &server{}
	transport := &counter{next: s.Transport(far)}
	var failures []error
	for _, c := range cases() {
		if err := c.run(ctx, s, m, far, transport); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return errors.Join(failures...)
}
