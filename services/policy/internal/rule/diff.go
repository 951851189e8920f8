package rule

import (
	"cmp"
	"slices"

	"github.com/lumen/lumen/pkg/digest"
)

// CapabilityKind is a kind of thing that a version gives a workspace. Its text
// is the API's name for it, and diff digests cover that.
type CapabilityKind string

// The kinds of capability.
const (
	HostCapability   CapabilityKind = "CAPABILITY_KIND_HOST"
	ServerCapability CapabilityKind = "CAPABILITY_KIND_SERVER"
	ToolCapability   CapabilityKind = "CAPABILITY_KIND_TOOL"
	FileCapability   CapabilityKind = "CAPABILITY_KIND_FILE"
)

var diffOrder = []CapabilityKind{HostCapability, ServerCapability, ToolCapability, FileCapability}

// CapabilityChange is one line of a diff. An addition has no Before, and a removal no After.
type CapabilityChange struct {
	Kind                CapabilityKind
	Name, Before, After string
}

// Diff is what one install changes for one workspace.
type Diff struct {
	Digest, Workspace, Extension string
	// From and To are version digests. From is empty for a first install.
	From, To string
	Changes  []CapabilityChange
}

type capability struct {
	kind CapabilityKind
	name string
}

func capabilities(v *Version) map[capability]string {
	all := map[capability]string{}
	for _, s := range v.Servers {
		all[capability{HostCapability, s.Host}] = s.Host
		all[capability{ServerCapability, s.Name}] = s.URL
	}
	for _, t := range v.Tools {
		all[capability{HostCapability, t.Host}] = t.Host
		all[capability{ToolCapability, t.ID}] = t.DefinitionDigest
	}
	for _, s := range v.Skills {
		for _, f := range s.Files {
			all[capability{FileCapability, s.Name + "/" + f.Path}] = f.Digest
		}
	}
	return all
}

// DiffOf returns what replacing one version, nil for none, by another changes
// for a workspace.
func DiffOf(workspace string, from, to *Version) (Diff, error) {
	from = cmp.Or(from, &Version{})
	d := Diff{Workspace: workspace, Extension: to.Extension, From: from.Digest, To: to.Digest}
	before, after := capabilities(from), capabilities(to)
	for c, value := range after {
		if before[c] != value {
			d.Changes = append(d.Changes, CapabilityChange{c.kind, c.name, before[c], value})
		}
	}
	for c, value := range before {
		if _, kept := after[c]; !kept {
			d.Changes = append(d.Changes, CapabilityChange{c.kind, c.name, value, ""})
		}
	}
	slices.SortFunc(d.Changes, func(a, b CapabilityChange) int {
		return cmp.Or(slices.Index(diffOrder, a.Kind)-slices.Index(diffOrder, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	sum, err := diffDigest(d)
	d.Digest = sum.String()
	return d, err
}

func diffDigest(d Diff) (digest.Digest, error) {
	changes := make([][4]string, len(d.Changes))
	for i, c := range d.Changes {
		changes[i] = [4]string{string(c.Kind), c.Name, c.Before, c.After}
	}
	return digest.Of("lumen.diff.v1", struct {
		Workspace string      `json:"workspace"`
		Extension string      `json:"extension"`
		From      string      `json:"from"`
		To        string      `json:"to"`
		Changes   [][4]string `json:"changes"`
	}{d.Workspace, d.Extension, d.From, d.To, changes})
}
