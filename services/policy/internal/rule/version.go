package rule

import (
	"cmp"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Version is one immutable import, as far as policy needs it.
type Version struct {
	Digest, Extension, SourceRevision string
	// Reviewable says that it has a usable skill, server or operation.
	Reviewable bool
	ImportedBy string
	ImportedAt time.Time
	Servers    []Server
	// Tools are sorted by ID.
	Tools  []Tool
	Skills []Skill
	// Bytes is the size of its stored form.
	Bytes int64
}

// Server is a remote MCP endpoint.
type Server struct{ Name, URL, Host string }

// Tool names a tool of a version, without its definition.
type Tool struct {
	ID                     string
	Kind                   tool.Kind
	Host, DefinitionDigest string
	NeedsCredential        bool
}

// Skill is a folder of instructions.
type Skill struct {
	Name, Description string
	Files             []SkillFile
}

// SkillFile is one kept file.
type SkillFile struct {
	Path, Digest string
	Size         int64
}

// Definition is a tool's definition as the catalog gave it.
type Definition struct {
	// Tool is what the definition itself says, whatever its version's listing does.
	Tool Tool
	// Private says that egress would refuse its endpoint.
	Private bool
	// Stored is the form in which policy keeps it.
	Stored []byte
}

// ToolOf returns what a definition says of the tool with an ID.
func ToolOf(id string, d *tool.Definition) (Tool, error) {
	sum, err := d.Digest()
	return Tool{ID: id, Kind: d.Kind, Host: d.Host(), DefinitionDigest: sum.String(), NeedsCredential: d.NeedsCredential}, err
}

// Installable checks that the version has something to install.
func (v *Version) Installable() error {
	if !v.Reviewable {
		return fault.New(corev1.Reason_REASON_VERSION_QUARANTINED,
			"version %s is quarantined: it has no usable skill, server or operation; lumen catalog show lists its findings",
			v.Digest)
	}
	return nil
}

func (v *Version) tool(id string) (Tool, error) {
	i, found := slices.BinarySearchFunc(v.Tools, id, func(t Tool, id string) int { return cmp.Compare(t.ID, id) })
	if !found {
		return Tool{}, fault.NotFound("the installed version of %s has no tool %.200q; lumen tool list shows its tools",
			v.Extension, id)
	}
	return v.Tools[i], nil
}

// switchesOver lists the switches that would stop its install in a workspace.
func (v *Version) switchesOver(workspace string) []Switch {
	all := []Switch{{VersionSwitch, v.Digest}, {WorkspaceSwitch, workspace}}
	for _, s := range v.Servers {
		all = append(all, Switch{HostSwitch, tool.NormalHost(s.Host)})
	}
	for _, t := range v.Tools {
		all = append(all, Switch{HostSwitch, t.Host}, Switch{ToolSwitch, t.ID})
	}
	return all
}
