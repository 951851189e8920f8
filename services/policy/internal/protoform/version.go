package protoform

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/call/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Version returns the version that the catalog describes.
func Version(p *catalogv1.Version) *rule.Version {
	summary := p.GetSummary()
	v := &rule.Version{
		Digest: summary.GetVersionDigest(), Extension: summary.GetExtension(), SourceRevision: summary.GetSourceRevision(),
		Reviewable: summary.GetStatus() == catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE,
		ImportedBy: summary.GetImportedBy(), ImportedAt: timeOf(summary.GetImportTime()),
	}
	for _, s := range p.GetServers() {
		v.Servers = append(v.Servers, rule.Server{Name: s.GetName(), URL: s.GetUrl(), Host: s.GetHost()})
	}
	for _, t := range p.GetTools() {
		v.Tools = append(v.Tools, rule.Tool{
			ID: t.GetId(), Kind: tool.KindOf(t.GetKind()), Host: t.GetHost(),
			DefinitionDigest: t.GetDefinitionDigest(), NeedsCredential: t.GetNeedsCredential(),
		})
	}
	slices.SortFunc(v.Tools, func(a, b rule.Tool) int { return cmp.Compare(a.ID, b.ID) })
	for _, s := range p.GetSkills() {
		files := pg.Column(s.GetFiles(), func(f *corev1.SkillFile) rule.SkillFile {
			return rule.SkillFile{Path: f.GetPath(), Digest: f.GetDigest(), Size: f.GetSize()}
		})
		v.Skills = append(v.Skills, rule.Skill{Name: s.GetName(), Description: s.GetDescription(), Files: files})
	}
	v.Bytes = int64(proto.Size(keptOf(v)))
	return v
}

// MarshalVersion returns a version as it is stored.
func MarshalVersion(v *rule.Version) ([]byte, error) { return proto.Marshal(keptOf(v)) }

// keptOf returns what is stored of a version. Who imported it differs
// by workspace, so that goes in the install record alone.
func keptOf(v *rule.Version) *catalogv1.Version {
	return &catalogv1.Version{
		Summary: &catalogv1.VersionSummary{VersionDigest: v.Digest, Extension: v.Extension},
		Skills:  pg.Column(v.Skills, SkillProto), Tools: pg.Column(v.Tools, ToolProto),
		Servers: pg.Column(v.Servers, func(s rule.Server) *catalogv1.Server {
			return &catalogv1.Server{Name: s.Name, Url: s.URL, Host: s.Host}
		}),
	}
}

// UnmarshalVersion reads a stored version.
func UnmarshalVersion(stored []byte) (*rule.Version, error) {
	p := &catalogv1.Version{}
	err := proto.Unmarshal(stored, p)
	return Version(p), err
}

// ToolProto returns a version's tool as the API carries it.
func ToolProto(t rule.Tool) *corev1.ToolSummary {
	return &corev1.ToolSummary{
		Id: t.ID, Kind: t.Kind.Proto(), Host: t.Host, DefinitionDigest: t.DefinitionDigest, NeedsCredential: t.NeedsCredential,
	}
}

// SkillProto returns a skill as the API carries it.
func SkillProto(s rule.Skill) *corev1.Skill {
	files := pg.Column(s.Files, func(f rule.SkillFile) *corev1.SkillFile {
		return &corev1.SkillFile{Path: f.Path, Digest: f.Digest, Size: f.Size}
	})
	return &corev1.Skill{Name: s.Name, Description: s.Description, Files: files}
}
