package rule

import (
	"cmp"
	"slices"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/pkg/digest"
)

// Pin is a tool as an attempt froze it.
type Pin struct {
	ToolID           string    `json:"tool_id"`
	Kind             tool.Kind `json:"kind"`
	Host             string    `json:"host"`
	InstallationID   string    `json:"installation_id"`
	VersionDigest    string    `json:"version_digest"`
	DefinitionDigest string    `json:"definition_digest"`
	PolicyVersion    int64     `json:"policy_version"`
	tool.Terms
}

// Traits returns all that the rules of a call know of the tool.
func (p Pin) Traits() tool.Traits { return tool.TraitsOf(p.Kind, p.ToolID, p.ReadOnly) }

// ExtensionPin freezes an extension's skills: the version digest covers the
// digest of each of their files.
type ExtensionPin struct {
	Extension      string `json:"extension"`
	InstallationID string `json:"installation_id"`
	VersionDigest  string `json:"version_digest"`
}

// Manifest is all that an attempt froze.
type Manifest struct {
	Workspace  string
	Tools      []Pin
	Extensions []ExtensionPin
}

// Freeze builds the manifest of a workspace's enabled tools and installed
// extensions. A planning attempt keeps only the tools that need no approval.
func Freeze(workspace string, enabled []Pin, installed []ExtensionPin, planning bool) Manifest {
	m := Manifest{Workspace: workspace, Tools: slices.Clone(enabled), Extensions: slices.Clone(installed)}
	if planning {
		m.Tools = slices.DeleteFunc(m.Tools, func(p Pin) bool { return p.Traits().NeedsApproval })
	}
	slices.SortFunc(m.Tools, func(a, b Pin) int { return cmp.Compare(a.ToolID, b.ToolID) })
	slices.SortFunc(m.Extensions, func(a, b ExtensionPin) int { return cmp.Compare(a.Extension, b.Extension) })
	return m
}

// Digest returns the manifest digest.
func (m Manifest) Digest() (digest.Digest, error) {
	// A duration has no JSON form of its own.
	type coveredPin struct {
		Pin
		TimeoutSeconds int64 `json:"timeout_seconds,omitzero"`
	}
	tools := make([]coveredPin, len(m.Tools))
	for i, p := range m.Tools {
		tools[i] = coveredPin{p, int64(p.Timeout.Seconds())}
	}
	return digest.Of("lumen.manifest.v1", struct {
		Workspace  string         `json:"workspace"`
		Tools      []coveredPin   `json:"tools"`
		Extensions []ExtensionPin `json:"extensions"`
	}{m.Workspace, tools, m.Extensions})
}
