package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/call/tool"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Tool is a frozen tool, as it was reviewed. Its text is untrusted.
type Tool struct {
	// ID is what a Call names.
	ID string
	// Kind is "mcp", "openapi" or "github".
	Kind string
	// Name is what the upstream calls it.
	Name, Title, Description string
	// InputSchema is the JSON Schema of its arguments, less the parameters that its connection fills.
	InputSchema string
	// ReadOnly says that a call changes nothing, on its reviewer's word.
	ReadOnly bool
	// Connection names the credential that the apis service calls it with, if any.
	Connection string
}

// Tools returns the attempt's tools, sorted by ID.
func (a *Attempt) Tools() []Tool { return ToolsOf(a.grant.Load().GetManifest()) }

// ToolsOf returns the tools of a manifest, for a program that makes the RPCs itself.
func ToolsOf(manifest *policyv1.Manifest) []Tool {
	tools := make([]Tool, len(manifest.GetTools()))
	for i, f := range manifest.GetTools() {
		d := f.GetDefinition()
		tools[i] = Tool{
			ID: f.GetId(), Kind: string(tool.KindOf(d.GetKind())),
			Name: d.GetName(), Title: d.GetTitle(), Description: d.GetDescription(), InputSchema: d.GetInputSchemaJson(),
			ReadOnly: traitsOf(f.GetId(), f).ReadOnly, Connection: f.GetConnection(),
		}
	}
	return tools
}

func traitsOf(id string, frozen *policyv1.FrozenTool) tool.Traits {
	return caller.Traits(id, tool.KindOf(frozen.GetDefinition().GetKind()), tool.TermsOf(frozen))
}

func (a *Attempt) traits(id string) tool.Traits {
	tools := a.grant.Load().GetManifest().GetTools()
	byID := func(t *policyv1.FrozenTool, id string) int { return strings.Compare(t.GetId(), id) }
	if i, found := slices.BinarySearchFunc(tools, id, byID); found {
		return traitsOf(id, tools[i])
	}
	return traitsOf(id, nil)
}

// Skills returns the attempt's frozen skills, for a runner that has no folder to materialise them in. Do not change them.
func (a *Attempt) Skills() []*policyv1.FrozenSkills {
	return a.grant.Load().GetManifest().GetExtensions()
}

// ReadSkillFiles gives each the files with these digests, from one version among [Attempt.Skills]. It checks each file
// against its digest, and may give one again after an outage.
func (c *Client) ReadSkillFiles(ctx context.Context, version string, digests []string, each func(digest string, content []byte)) error {
	return c.retry(ctx, func() error { return c.services.ReadFiles(ctx, c.workspace, version, digests, each) })
}
