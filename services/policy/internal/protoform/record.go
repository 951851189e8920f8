package protoform

import (
	"google.golang.org/protobuf/proto"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// DiffProto returns a diff as the API carries it.
func DiffProto(d rule.Diff) *policyv1.CapabilityDiff {
	return &policyv1.CapabilityDiff{
		Digest: d.Digest, Workspace: d.Workspace, Extension: d.Extension, FromVersionDigest: d.From, ToVersionDigest: d.To,
		Changes: pg.Column(d.Changes, func(c rule.CapabilityChange) *policyv1.CapabilityChange {
			kind := policyv1.CapabilityKind(policyv1.CapabilityKind_value[string(c.Kind)])
			return &policyv1.CapabilityChange{Kind: kind, Name: c.Name, Before: c.Before, After: c.After}
		}),
	}
}

// RecordProto returns an install record as the API carries it, and nil for none.
func RecordProto(r *rule.InstallRecord) *policyv1.InstallRecord {
	if r == nil {
		return nil
	}
	return &policyv1.InstallRecord{
		Diff: DiffProto(r.Diff), InstallationVersion: r.InstallationVersion,
		InstalledBy: r.InstalledBy, InstallTime: timestamp(r.InstalledAt),
		ImportedBy: r.ImportedBy, ImportTime: timestamp(r.ImportedAt),
	}
}

// MarshalRecord returns an install record as it is stored.
func MarshalRecord(r *rule.InstallRecord) ([]byte, error) { return proto.Marshal(RecordProto(r)) }

// UnmarshalRecord reads a stored install record.
func UnmarshalRecord(stored []byte) (*rule.InstallRecord, error) {
	p := &policyv1.InstallRecord{}
	err := proto.Unmarshal(stored, p)
	d := p.GetDiff()
	changes := pg.Column(d.GetChanges(), func(c *policyv1.CapabilityChange) rule.CapabilityChange {
		kind := rule.CapabilityKind(c.GetKind().String())
		return rule.CapabilityChange{Kind: kind, Name: c.GetName(), Before: c.GetBefore(), After: c.GetAfter()}
	})
	return &rule.InstallRecord{
		Diff: rule.Diff{
			Digest: d.GetDigest(), Workspace: d.GetWorkspace(), Extension: d.GetExtension(),
			From: d.GetFromVersionDigest(), To: d.GetToVersionDigest(), Changes: changes,
		},
		InstallationVersion: p.GetInstallationVersion(),
		InstalledBy:         p.GetInstalledBy(), InstalledAt: timeOf(p.GetInstallTime()),
		ImportedBy: p.GetImportedBy(), ImportedAt: timeOf(p.GetImportTime()),
	}, err
}
