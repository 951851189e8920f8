package rule

import (
	"maps"
	"slices"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/pkg/digest"
)

// GitHubVersion returns the built-in extension as the catalog would describe
// it. Its digest covers the definitions, and so the connector's host.
func GitHubVersion(definitions map[string]*tool.Definition) (*Version, error) {
	sum, err := digest.Of("lumen.builtin.v1", definitions)
	if err != nil {
		return nil, err
	}
	v := &Version{Digest: sum.String(), Extension: tool.GitHubExtension, SourceRevision: "built-in", Reviewable: true}
	for _, id := range slices.Sorted(maps.Keys(definitions)) {
		t, err := ToolOf(id, definitions[id])
		if err != nil {
			return nil, err
		}
		v.Tools = append(v.Tools, t)
	}
	return v, nil
}
