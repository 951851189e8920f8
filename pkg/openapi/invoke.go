package openapi

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/pkg/allowlist"
)

// Limits on one call.
const (
	MaxArgumentBytes = 1 << 20
	MaxResponseBytes = 16 << 20
)

// Request is what an operation sends for some arguments.
type Request struct {
	Method string
	URL    string
	// Header holds each name as the document spells it.
	Header map[string]string
	Body   []byte
}

// Response is a server's answer, whatever its status. It is untrusted, and is
// not checked against the document.
type Response struct {
	Status      int
	ContentType string
	Body        []byte
}

// Request checks arguments and returns the request for them, without sending
// it. They are a JSON object with the members path, query, headers and body;
// empty text stands for {}. The error names the first that is invalid.
func (m *Manifest) Request(operationID string, arguments []byte) (*Request, error) {
	op, err := m.find(operationID)
	if err != nil {
		return nil, err
	}
	input, err := op.schema()
	if err != nil {
		return nil, fmt.Errorf("%w: operation %q: %w", ErrDocumentRejected, op.ID, err)
	}
	if len(arguments) > MaxArgumentBytes {
		return nil, fmt.Errorf("%w: they are %d bytes; send at most %d", ErrInvalidArguments, len(arguments), MaxArgumentBytes)
	}
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	value, err := schema.Parse(arguments)
	if err == nil {
		err = input.ValidateValue(value, binding.Path, binding.Query, binding.Headers, binding.Body)
	}
	var built *binding.Request
	if err == nil {
		built, err = op.Binding.Build(op.Server, value)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidArguments, err)
	}
	if op.Server == "" {
		return nil, fmt.Errorf("%w: operation %q has no server; give one with --server-url", ErrEgressDenied, op.ID)
	}
	return (*Request)(built), nil
}

// Invoke calls an operation with one RoundTrip, and follows no redirect.
// Invalid arguments give ErrInvalidArguments; then a host that is not allowed
// gives ErrEgressDenied; neither touches the transport.
//
// The allowlist judges the name in the URL. What that name resolves to, and
// any proxy, timeout or retry, is up to the transport and ctx.
func Invoke(ctx context.Context, m *Manifest, operationID string, arguments []byte, transport http.RoundTripper, allowed allowlist.List) (*Response, error) {
	request, err := m.Request(operationID, arguments)
	if err != nil {
		return nil, err
	}
	req, err := (*binding.Request)(request).HTTP(ctx)
	if err != nil {
		return nil, err
	}
	if !allowed.AllowsURL(req.URL) {
		return nil, fmt.Errorf("%w: %s is not an allowed host; add it to protocol_adapters.allowed_hosts", ErrEgressDenied, req.URL.Host)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("call %s: %w", req.URL.Host, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxResponseBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the answer of %s: %w", req.URL.Host, err)
	}
	if len(body) > MaxResponseBytes {
		return nil, fmt.Errorf("%w: %s sent more than %d bytes", ErrResponseTooLarge, req.URL.Host, MaxResponseBytes)
	}
	return &Response{Status: resp.StatusCode, ContentType: resp.Header.Get("Content-Type"), Body: body}, nil
}
