package rule

import (
	"maps"
	"slices"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

// GitHubVersion returns the built-in extension as the catalog would describe
// it. Its digest covers the definitions, and so the connector's host.
func GitHubVersion(definitions map[string]*tool.Definition) (*catalogv1.Version, error) {
	sum, err := digest.Of("lumen.builtin.v1", definitions)
	if err != nil {
		return nil, err
	}
	v := &catalogv1.Version{Summary: &catalogv1.VersionSummary{
		VersionDigest: sum.String(), Extension: tool.GitHubExtension, SourceRevision: "built-in",
		Status: catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE,
	}}
	for _, id := range slices.Sorted(maps.Keys(definitions)) {
		summary, err := definitions[id].Summary(id)
		if err != nil {
			return nil, err
		}
		v.Tools = append(v.Tools, summary)
	}
	return v, nil
}
