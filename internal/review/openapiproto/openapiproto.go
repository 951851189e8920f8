// Package openapiproto puts an OpenAPI manifest in the terms of Lumen's API,
// so that the offline check and the catalog say the same of a document.
package openapiproto

import (
	"errors"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/openapi"
)

// Fault gives an error of package openapi its reason. Any other is a bad request.
func Fault(err error) error {
	for kind, reason := range map[error]corev1.Reason{
		openapi.ErrDocumentRejected: corev1.Reason_REASON_DOCUMENT_REJECTED,
		openapi.ErrUnknownOperation: corev1.Reason_REASON_NOT_FOUND,
		openapi.ErrInvalidArguments: corev1.Reason_REASON_INVALID_ARGUMENTS,
		openapi.ErrEgressDenied:     corev1.Reason_REASON_EGRESS_DENIED,
	} {
		if errors.Is(err, kind) {
			return fault.New(reason, "%s", strings.Replace(err.Error(), openapi.ErrDocumentRejected.Error(), "the document is rejected", 1))
		}
	}
	return fault.Invalid("%v", err)
}

// Servers says which servers' operations become tools.
type Servers struct {
	// Private keeps those at private hosts too, which only a connection can reach.
	Private bool
}

func (s Servers) check(server string) (err error) {
	if s.Private {
		_, err = address.CheckPrivateURL(server)
	} else {
		_, err = address.CheckURL(server)
	}
	return err
}

// Reachable returns the operations that become tools.
func Reachable(m *openapi.Manifest, servers Servers) []openapi.Operation {
	return slices.DeleteFunc(m.Operations(), func(op openapi.Operation) bool { return servers.check(op.Server) != nil })
}

// Definition returns an operation as a tool.
func Definition(m *openapi.Manifest, operationID string) (*tool.Definition, error) {
	d, err := m.Definition(operationID)
	if err != nil {
		return nil, err
	}
	return &tool.Definition{
		Kind: tool.OpenAPI, Endpoint: d.Server, Name: d.ID, Title: d.Summary, Description: d.Description,
		InputSchema: d.InputSchema, Binding: d.Binding, NeedsCredential: d.NeedsCredential,
	}, nil
}
