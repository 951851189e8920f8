// Package openapiproto puts an OpenAPI manifest in the terms of Lumen's API,
// so that the offline check and the catalog say the same of a document.
package openapiproto

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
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

// Reachable returns the operations whose server egress could ever call.
func Reachable(m *openapi.Manifest) []openapi.Operation {
	return slices.DeleteFunc(m.Operations(), func(op openapi.Operation) bool {
		_, err := address.CheckURL(op.Server)
		return err != nil
	})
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

// Findings lists what cannot be called and why, then how the rest differs from
// the document.
func Findings(m *openapi.Manifest) []*catalogv1.Finding {
	var findings []*catalogv1.Finding
	judged := map[string]bool{"": true}
	credentialed, operations := 0, m.Operations()
	for _, op := range operations {
		if op.NeedsCredential {
			credentialed++
		}
		if judged[op.Server] {
			continue
		}
		judged[op.Server] = true
		if _, err := address.CheckURL(op.Server); err != nil {
			findings = append(findings, &catalogv1.Finding{
				Code: "server-refused", Path: op.Server, Reason: err.Error() + ", so its operations are not tools",
				Cure: "name a public HTTPS server with --server-url",
			})
		}
	}
	if credentialed > 0 {
		findings = append(findings, &catalogv1.Finding{
			Code: "needs-credential", Path: fmt.Sprintf("%d of %d operations", credentialed, len(operations)),
			Reason: "the document requires a credential, and Lumen sends none", Cure: "these can be reviewed but not enabled",
		})
	}
	for _, s := range m.Skipped() {
		findings = append(findings, &catalogv1.Finding{Code: "operation-skipped", Path: fmt.Sprintf("%.32s %.400s", s.Method, s.Path), Reason: s.Reason})
	}
	for _, f := range m.Findings() {
		findings = append(findings, &catalogv1.Finding{Code: f.Code, Path: f.Place, Reason: f.Message})
	}
	return findings
}
