package rule

import (
	"cmp"
	"slices"

	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

type capability struct {
	kind policyv1.CapabilityKind
	name string
}

func capabilities(v *catalogv1.Version) map[capability]string {
	all := map[capability]string{}
	for _, s := range v.GetServers() {
		all[capability{policyv1.CapabilityKind_CAPABILITY_KIND_HOST, s.GetHost()}] = s.GetHost()
		all[capability{policyv1.CapabilityKind_CAPABILITY_KIND_SERVER, s.GetName()}] = s.GetUrl()
	}
	for _, t := range v.GetTools() {
		all[capability{policyv1.CapabilityKind_CAPABILITY_KIND_HOST, t.GetHost()}] = t.GetHost()
		all[capability{policyv1.CapabilityKind_CAPABILITY_KIND_TOOL, t.GetId()}] = t.GetDefinitionDigest()
	}
	for _, s := range v.GetSkills() {
		for _, f := range s.GetFiles() {
			all[capability{policyv1.CapabilityKind_CAPABILITY_KIND_FILE, s.GetName() + "/" + f.GetPath()}] = f.GetDigest()
		}
	}
	return all
}

// Diff returns what replacing one version, nil for none, by another changes
// for a workspace.
func Diff(workspace string, from, to *catalogv1.Version) (*policyv1.CapabilityDiff, error) {
	d := &policyv1.CapabilityDiff{
		Workspace: workspace, Extension: to.GetSummary().GetExtension(),
		FromVersionDigest: from.GetSummary().GetVersionDigest(), ToVersionDigest: to.GetSummary().GetVersionDigest(),
	}
	before, after := capabilities(from), capabilities(to)
	for c, value := range after {
		if before[c] != value {
			d.Changes = append(d.Changes, &policyv1.CapabilityChange{Kind: c.kind, Name: c.name, Before: before[c], After: value})
		}
	}
	for c, value := range before {
		if _, kept := after[c]; !kept {
			d.Changes = append(d.Changes, &policyv1.CapabilityChange{Kind: c.kind, Name: c.name, Before: value})
		}
	}
	slices.SortFunc(d.Changes, func(a, b *policyv1.CapabilityChange) int {
		return cmp.Or(cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
	})
	sum, err := diffDigest(d)
	d.Digest = sum.String()
	return d, err
}

func diffDigest(d *policyv1.CapabilityDiff) (digest.Digest, error) {
	changes := make([][4]string, len(d.GetChanges()))
	for i, c := range d.GetChanges() {
		changes[i] = [4]string{c.GetKind().String(), c.GetName(), c.GetBefore(), c.GetAfter()}
	}
	return digest.Of("lumen.diff.v1", struct {
		Workspace string      `json:"workspace"`
		Extension string      `json:"extension"`
		From      string      `json:"from"`
		To        string      `json:"to"`
		Changes   [][4]string `json:"changes"`
	}{d.GetWorkspace(), d.GetExtension(), d.GetFromVersionDigest(), d.GetToVersionDigest(), changes})
}
