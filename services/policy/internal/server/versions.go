package server

import (
	"context"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Versions is what can be installed: the catalog, and the built-in extension.
type Versions struct {
	catalog      catalogv1.CatalogServiceClient
	builtIn      *rule.Version
	builtInTools map[string]*tool.Definition
}

// NewVersions returns the versions of a catalog and of a GitHub connector for one host.
func NewVersions(catalog catalogv1.CatalogServiceClient, githubHost string) (*Versions, error) {
	tools := tool.GitHubTools(tool.NormalHost(githubHost))
	builtIn, err := rule.GitHubVersion(tools)
	return &Versions{catalog: catalog, builtIn: builtIn, builtInTools: tools}, err
}

// version returns a version, if the workspace may see it.
func (v *Versions) version(ctx context.Context, workspace, digest string) (*rule.Version, error) {
	if digest == v.builtIn.Extension || digest == v.builtIn.Digest {
		return v.builtIn, nil
	}
	res, err := v.catalog.GetVersion(ctx, &catalogv1.GetVersionRequest{Workspace: workspace, VersionDigest: digest})
	if err != nil {
		return nil, fault.From(err)
	}
	return protoform.Version(res.GetVersion()), nil
}

// definition returns a tool's definition, or nil if there is no such tool.
func (v *Versions) definition(ctx context.Context, workspace, digest, toolID string) (*rule.Definition, error) {
	if tool.Extension(toolID) == v.builtIn.Extension {
		if d := v.builtInTools[toolID]; d != nil && digest == v.builtIn.Digest {
			return protoform.Definition(toolID, d.Proto())
		}
		return nil, nil
	}
	res, err := v.catalog.GetTool(ctx, &catalogv1.GetToolRequest{Workspace: workspace, VersionDigest: digest, ToolId: toolID})
	switch fault.ReasonOf(err) {
	case corev1.Reason_REASON_UNSPECIFIED:
		return protoform.Definition(toolID, res.GetDefinition())
	case corev1.Reason_REASON_NOT_FOUND, corev1.Reason_REASON_INVALID_REQUEST:
		return nil, nil
	default:
		return nil, fault.From(err)
	}
}
