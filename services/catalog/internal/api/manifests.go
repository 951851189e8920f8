package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/cache"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

const (
	// maxManifestCacheBytes holds the largest manifest, and others beside it.
	maxManifestCacheBytes = 96 << 20
	// A decoded manifest takes about twice its text, and decoding and digesting it four times more.
	keptCopies, decodingCopies = 2, 6
	decodeTimeout              = time.Minute
)

// manifests keeps those that were read lately, since a document's tools tend to be enabled together.
type manifests struct {
	store    *store.Store
	kept     *cache.Cache[digest.Digest, *openapi.Manifest]
	decoding singleflight.Group
}

func newManifests(s *store.Store) *manifests {
	return &manifests{store: s, kept: cache.New[digest.Digest, *openapi.Manifest](maxManifestCacheBytes)}
}

// of decodes a manifest once for all who ask together, at the cost of the first.
func (ms *manifests) of(ctx context.Context, v store.Visible) (*openapi.Manifest, error) {
	if m, ok := ms.kept.Get(v.Manifest); ok {
		return m, nil
	}
	decoded, err, _ := ms.decoding.Do(v.Manifest.String(), func() (any, error) {
		// The others who wait must not fail because the first has left.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), decodeTimeout)
		defer cancel()
		return ms.decode(ctx, v)
	})
	m, _ := decoded.(*openapi.Manifest)
	return m, err
}

func (ms *manifests) decode(ctx context.Context, v store.Visible) (*openapi.Manifest, error) {
	size, err := ms.store.ManifestSize(ctx, v)
	if err != nil {
		return nil, err
	}
	if err := budget.Of(ctx).Charge(decodingCopies * size); err != nil {
		return nil, err
	}
	defer budget.Of(ctx).Refund(decodingCopies * size)
	encoded, err := ms.store.Manifest(ctx, v)
	if err != nil {
		return nil, err
	}
	m, err := openapi.Decode(encoded)
	if err == nil {
		ms.kept.Add(v.Manifest, m, keptCopies*size)
	}
	return m, err
}

// openAPITool builds a tool's definition from the version's manifest.
func (h *Handler) openAPITool(ctx context.Context, v store.Visible, toolID string) (*tool.Definition, error) {
	m, err := h.manifests.of(ctx, v)
	if err != nil {
		return nil, err
	}
	absent := fault.NotFound("the version has no tool %.200q; lumen catalog show lists them", toolID)
	id, ours := strings.CutPrefix(toolID, tool.OpenAPIID(v.Extension, ""))
	definition, err := openapiproto.Definition(m, id)
	if !ours || err != nil {
		return nil, absent
	}
	if _, err := address.CheckURL(definition.Endpoint); err == nil {
		return definition, nil
	}
	// Any other operation is a tool only if the import kept it.
	version, err := h.store.Version(ctx, v)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(version.GetTools(), func(t *corev1.ToolSummary) bool { return t.GetId() == toolID }) {
		return nil, absent
	}
	return definition, nil
}
