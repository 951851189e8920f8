package render

import (
	"context"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Source is a review.Source that reads from the context's catalog.
type Source struct {
	App       *app.App
	Workspace string
	Version   string
}

func (s Source) source() review.Source {
	return review.Source{Catalog: s.App.Catalog(), Workspace: s.Workspace, Version: s.Version}
}

// Files returns kept files by their digests.
func (s Source) Files(ctx context.Context, digests []string) (map[string]string, error) {
	return s.source().Files(ctx, digests)
}

// Tool returns a tool's definition.
func (s Source) Tool(ctx context.Context, id, definitionDigest string) (*corev1.ToolDefinition, error) {
	return s.source().Tool(ctx, id, definitionDigest)
}

// Definition is review.Definition.
func Definition(d *corev1.ToolDefinition) string { return review.Definition(d) }
