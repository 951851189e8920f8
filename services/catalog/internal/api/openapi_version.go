package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

// openAPIDraft makes a version of a manifest. It keeps the manifest once, and
// of each tool only the digest of its definition.
func openAPIDraft(header *catalogv1.OpenAPIHeader, document digest.Digest, m *openapi.Manifest) (store.Draft, error) {
	source, kept := header.GetSource(), openapiproto.Servers{Private: header.GetPrivateServers()}
	if all := m.Operations(); len(all) > 0 && !slices.ContainsFunc(all, func(op openapi.Operation) bool { return op.Server != "" }) {
		return store.Draft{}, fault.New(corev1.Reason_REASON_DOCUMENT_REJECTED, "the document is rejected: it names no absolute server; give one with --server-url")
	}
	info := m.Info()
	v := &catalogv1.Version{
		Summary: &catalogv1.VersionSummary{
			Extension: source.GetName(), SourceRevision: source.GetRevision(), Layout: "openapi", Status: catalogv1.VersionStatus_VERSION_STATUS_QUARANTINED,
		},
		ArchiveDigest: document.String(),
		Metadata: &catalogv1.Metadata{
			Name: fmt.Sprintf("%.200s", info.Title), Version: fmt.Sprintf("%.200s", info.Version),
			Description: fmt.Sprintf("%.2000s", info.Description), License: fmt.Sprintf("%.200s", info.License),
		},
		Findings: openapiproto.Findings(m, kept),
	}
	servers, definitions := map[string]string{}, map[string]string{}
	for _, op := range openapiproto.Reachable(m, kept) {
		definition, err := openapiproto.Definition(m, op.ID)
		if err != nil {
			return store.Draft{}, err
		}
		summary, err := definition.Summary(tool.OpenAPIID(source.GetName(), op.ID))
		if err != nil {
			return store.Draft{}, err
		}
		v.Tools, v.Summary.Status = append(v.Tools, summary), catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE
		servers[op.Server], definitions[op.ID] = summary.GetHost(), summary.GetDefinitionDigest()
	}
	slices.SortFunc(v.Tools, func(a, b *corev1.ToolSummary) int { return strings.Compare(a.GetId(), b.GetId()) })
	for _, url := range slices.Sorted(maps.Keys(servers)) {
		v.Servers = append(v.Servers, &catalogv1.Server{Name: strings.TrimPrefix(url, "https://"), Url: url, Host: servers[url]})
	}
	sum, err := digest.Of("lumen.openapi.version.v1", struct {
		Source      string            `json:"source"`
		Revision    string            `json:"revision"`
		Document    digest.Digest     `json:"document"`
		Manifest    digest.Digest     `json:"manifest"`
		Definitions map[string]string `json:"definitions"`
	}{source.GetName(), source.GetRevision(), document, m.Digest(), definitions})
	if err != nil {
		return store.Draft{}, err
	}
	v.Summary.VersionDigest = sum.String()
	encoded, err := m.Encode()
	return store.Draft{Version: v, Manifest: encoded}, err
}
