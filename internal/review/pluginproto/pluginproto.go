// Package pluginproto spells the verdicts of package agentplugin in the API's
// terms, alike for the catalog and for the offline check.
package pluginproto

import (
	"errors"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/agentplugin"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Fault gives a rejection its reason, and returns any other error as it is.
func Fault(err error) error {
	for kind, reason := range map[error]corev1.Reason{
		agentplugin.ErrOption:  corev1.Reason_REASON_INVALID_REQUEST,
		agentplugin.ErrDigest:  corev1.Reason_REASON_DIGEST_MISMATCH,
		agentplugin.ErrLimit:   corev1.Reason_REASON_LIMIT_EXCEEDED,
		agentplugin.ErrPackage: corev1.Reason_REASON_PACKAGE_REJECTED,
		agentplugin.ErrReport:  corev1.Reason_REASON_DISCOVERY_REPORT_REJECTED,
	} {
		if errors.Is(err, kind) {
			return fault.New(reason, "%v", err)
		}
	}
	return err
}

// Version returns all of a version but its tools and its summary's counts.
func Version(v *agentplugin.Version) *catalogv1.Version {
	out := &catalogv1.Version{
		Summary: &catalogv1.VersionSummary{
			VersionDigest: v.Digest.String(), Extension: v.Source.Name, SourceRevision: v.Source.Revision,
			Status: catalogv1.VersionStatus_VERSION_STATUS_QUARANTINED, Layout: string(v.Layout),
		},
		ArchiveDigest:   v.ArchiveDigest.String(),
		DiscoveryDigest: v.DiscoveryDigest.String(),
		Metadata:        &catalogv1.Metadata{Name: v.Metadata.Name, Version: v.Metadata.Version, Description: v.Metadata.Description, License: v.Metadata.License},
		Findings:        Findings(v.Findings),
	}
	if v.Status() == agentplugin.Reviewable {
		out.Summary.Status = catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE
	}
	for _, s := range v.Skills {
		skill := &corev1.Skill{Name: s.Name, Description: s.Description}
		for _, f := range s.Files {
			skill.Files = append(skill.Files, &corev1.SkillFile{Path: f.Path, Digest: f.Digest.String(), Size: f.Size})
		}
		out.Skills = append(out.Skills, skill)
	}
	for _, s := range v.Servers {
		out.Servers = append(out.Servers, &catalogv1.Server{Name: s.Name, Url: s.URL, Host: s.Host})
	}
	return out
}

// Findings converts findings, in their order.
func Findings(findings []agentplugin.Finding) []*catalogv1.Finding {
	out := make([]*catalogv1.Finding, len(findings))
	for i, f := range findings {
		out[i] = &catalogv1.Finding{Code: f.Code, Path: f.Path, Reason: f.Reason, Cure: f.Cure}
	}
	return out
}
