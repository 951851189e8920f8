package server

import (
	"context"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Versions is what can be installed: the catalog, and the built-in extension.
type Versions struct {
	catalog     catalogv1.CatalogServiceClient
	github      *catalogv1.Version
	githubTools map[string]*tool.Definition
}

// NewVersions returns the versions of a catalog and of a GitHub connector for one host.
func NewVersions(catalog catalogv1.CatalogServiceClient, githubHost string) (*Versions, error) {
	tools := tool.GitHubTools(tool.NormalHost(githubHost))
	github, err := rule.GitHubVersion(tools)
	return &Versions{catalog: catalog, github: github, githubTools: tools}, err
}

// version returns a version, if the workspace may see it.
func (v *Versions) version(ctx context.Context, workspace, digest string) (*catalogv1.Version, error) {
	if digest == tool.GitHubExtension || digest == v.github.GetSummary().GetVersionDigest() {
		return v.github, nil
	}
	res, err := v.catalog.GetVersion(ctx, &catalogv1.GetVersionRequest{Workspace: workspace, VersionDigest: digest})
	if err != nil {
		return nil, fault.From(err)
	}
	return res.GetVersion(), nil
}

// definition returns a tool's definition, or nil if there is no such tool.
func (v *Versions) definition(ctx context.Context, workspace, digest, toolID string) (*corev1.ToolDefinition, error) {
	if d := v.githubTools[toolID]; d != nil && digest == v.github.GetSummary().GetVersionDigest() {
		return d.Proto(), nil
	}
	if tool.Extension(toolID) == tool.GitHubExtension {
		return nil, nil
	}
	res, err := v.catalog.GetTool(ctx, &catalogv1.GetToolRequest{Workspace: workspace, VersionDigest: digest, ToolId: toolID})
	switch fault.ReasonOf(err) {
	case corev1.Reason_REASON_UNSPECIFIED, corev1.Reason_REASON_NOT_FOUND, corev1.Reason_REASON_INVALID_REQUEST:
		return res.GetDefinition(), nil
	default:
		return nil, fault.From(err)
	}
}
