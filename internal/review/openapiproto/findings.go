package openapiproto

import (
	"fmt"
	"slices"

	"github.com/lumen/lumen/internal/review/advice"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/pkg/openapi"
)

const (
	needsCredential       = "needs-credential"
	needsCredentialReason = "the document requires a credential"
	needsCredentialCure   = "enable these with --connection (docs/connections.md)"
	maxCredentialFindings = 100
)

// Findings lists what cannot be called and why, then how the rest differs from
// the document.
func Findings(m *openapi.Manifest, servers Servers) []*catalogv1.Finding {
	var findings []*catalogv1.Finding
	judged := map[string]bool{"": true}
	credentialed, operations := 0, m.Operations()
	for _, op := range operations {
		if op.NeedsCredential {
			credentialed++
		}
		if !judged[op.Server] {
			judged[op.Server], findings = true, append(findings, servers.findings(op.Server)...)
		}
	}
	if credentialed > 0 {
		findings = append(findings, &catalogv1.Finding{
			Code: needsCredential, Path: fmt.Sprintf("%d of %d operations", credentialed, len(operations)),
			Reason: needsCredentialReason, Cure: needsCredentialCure,
		})
	}
	for _, s := range m.Skipped() {
		findings = append(findings, &catalogv1.Finding{
			Code: "operation-skipped", Path: fmt.Sprintf("%.32s %.400s", s.Method, s.Path), Reason: s.Reason,
		})
	}
	for _, f := range m.Findings() {
		findings = append(findings, &catalogv1.Finding{Code: f.Code, Path: f.Place, Reason: f.Message})
	}
	return findings
}

func (s Servers) findings(server string) []*catalogv1.Finding {
	refusal, public := s.check(server), Servers{}.check(server) == nil
	switch {
	case public:
		return nil
	case refusal == nil:
		return []*catalogv1.Finding{{
			Code: "server-private", Path: server, Reason: "the host is private, so egress never calls it",
			Cure: "enable its operations with a --connection that has networks",
		}}
	}
	cure := "name a public HTTPS server with --server-url"
	if (Servers{Private: true}).check(server) == nil {
		cure += ", or keep them for a connection with --private-servers"
	}
	return []*catalogv1.Finding{{
		Code: "server-refused", Path: server, Reason: refusal.Error() + ", so its operations are not tools", Cure: cure,
	}}
}

// Advise brings findings, which may have been stored long ago, up to what
// Lumen can do now, and adds one for each parameter that looks like a credential.
func Advise(findings []*catalogv1.Finding, m *openapi.Manifest) []*catalogv1.Finding {
	for _, f := range findings {
		if f.GetCode() == needsCredential {
			f.Reason, f.Cure = needsCredentialReason, needsCredentialCure
		}
	}
	declared := map[openapi.Parameter]bool{}
	for _, op := range m.Operations() {
		for _, p := range m.Parameters(op.ID) {
			declared[p] = true
		}
	}
	var places []string
	for p := range declared {
		if place, ok := advice.CredentialParameter(p.Bucket, p.Name); ok {
			places = append(places, place)
		}
	}
	slices.Sort(places)
	for _, place := range places[:min(len(places), maxCredentialFindings)] {
		findings = append(findings, &catalogv1.Finding{
			Code: "credential-parameter", Path: place,
			Reason: "the parameter looks like a credential: " + advice.CredentialRisk, Cure: advice.CredentialCure,
		})
	}
	return findings
}
