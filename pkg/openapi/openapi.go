// Package openapi turns an OpenAPI 2.0 or 3.x document into an immutable
// manifest of operations, and calls them through a transport that you supply.
//
// Ingest touches no network and no file. Invoke checks the arguments, then the
// host, and only then uses the transport. Package conformance tests that a
// transport or a wrapper keeps to this.
package openapi

import (
	"errors"
	"fmt"

	"github.com/lumen/lumen/pkg/openapi/internal/document"
	"github.com/lumen/lumen/pkg/openapi/internal/ingest"
)

// MaxDocumentBytes is the size of the largest document that Ingest reads.
const MaxDocumentBytes = document.MaxBytes

// Errors to test for with errors.Is. The text of each is a stable code, and
// starts the text of the error that wraps it.
var (
	ErrDocumentRejected = errors.New("document_rejected")
	ErrUnknownOperation = errors.New("unknown_operation")
	ErrInvalidArguments = errors.New("invalid_arguments")
	ErrEgressDenied     = errors.New("egress_denied")
	ErrResponseTooLarge = errors.New("response_too_large")
)

// Profile is how much of OpenAPI is accepted.
type Profile string

const (
	// Bounded is a grammar small enough to review whole. Anything outside it
	// rejects the document.
	Bounded Profile = "bounded"
	// Extended reads APIs as they are published, and skips an operation that it
	// cannot call.
	Extended Profile = "extended"
)

// Options says how a document is read. The zero Options is the bounded profile.
type Options struct {
	Profile Profile
	// ServerURL replaces the document's servers. If it has no path, and the
	// document's server is a path alone, the two are joined.
	ServerURL string
}

// Ingest reads a document in JSON or YAML.
func Ingest(text []byte, options Options) (*Manifest, error) {
	return options.ingest(document.Read(text))
}

// IngestMemory estimates the bytes that Ingest holds at its peak for a document.
// The estimates of a document's pieces add up, so it can be counted as it arrives.
func IngestMemory(piece []byte) int64 { return document.Memory(piece) }

// IngestValue reads a document that is already parsed, and keeps no part of it.
// Decode with json.Decoder.UseNumber, or integers past 2^53 lose digits.
func IngestValue(value any, options Options) (*Manifest, error) {
	return options.ingest(document.FromValue(value))
}

func (o Options) ingest(tree any, err error) (*Manifest, error) {
	if o.Profile != "" && o.Profile != Bounded && o.Profile != Extended {
		return nil, fmt.Errorf("there is no profile %.40q; use %s or %s", o.Profile, Bounded, Extended)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDocumentRejected, err)
	}
	stored, err := ingest.Manifest(tree, o.Profile != Extended, o.ServerURL)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDocumentRejected, err)
	}
	m, err := newManifest(stored)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDocumentRejected, err)
	}
	return m, nil
}
