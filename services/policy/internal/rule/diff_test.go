package rule

import (
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// notes returns a version with one server, its tool "echo" and one skill.
func notes(digest, host string) *catalogv1.Version {
	return &catalogv1.Version{
		Summary: &catalogv1.VersionSummary{Extension: "notes", VersionDigest: digest, Status: catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE},
		Servers: []*catalogv1.Server{{Name: "main", Host: host, Url: "https://" + host + "/mcp"}},
		Tools:   []*corev1.ToolSummary{{Id: echo, Host: host, DefinitionDigest: "d1"}},
		Skills:  []*corev1.Skill{{Name: "guide", Files: []*corev1.SkillFile{{Path: "SKILL.md", Digest: "f1"}}}},
	}
}

func TestDiffDigestsArePinned(t *testing.T) {
	v1, v2 := notes("v1", "a.example.com"), notes("v2", "b.example.com")
	v2.Tools[0].DefinitionDigest = "d2"
	v2.Tools = append(v2.Tools, &corev1.ToolSummary{Id: "notes/openapi:get", Host: "c.example.com", DefinitionDigest: "d3"})
	v2.Servers = append(v2.Servers, &catalogv1.Server{Name: "idle", Host: "d.example.com", Url: "https://d.example.com"})
	for want, versions := range map[string][2]*catalogv1.Version{
		"sha256:8b8e7e918671c85e61e18aba7222e996fdee579f224204888bb9a7f80c32b613": {nil, v1},
		"sha256:5f0a83fae90178d8a25806d2f908d81621d8231982f0649ccb01999fa2632796": {v1, v2},
	} {
		if d, err := Diff("alpha", versions[0], versions[1]); err != nil || d.GetDigest() != want {
			t.Errorf("got %v, %v; want %s", d, err, want)
		}
	}
}

func anyVersion(t *rapid.T, digest string) *catalogv1.Version {
	v := &catalogv1.Version{Summary: &catalogv1.VersionSummary{Extension: "notes", VersionDigest: digest}}
	names, value := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID), rapid.SampledFrom([]string{"a", "x"})
	for _, name := range names.Draw(t, "servers") {
		v.Servers = append(v.Servers, &catalogv1.Server{Name: name, Host: value.Draw(t, "host"), Url: value.Draw(t, "url")})
	}
	for _, name := range names.Draw(t, "tools") {
		v.Tools = append(v.Tools, &corev1.ToolSummary{Id: name, Host: value.Draw(t, "host"), DefinitionDigest: value.Draw(t, "definition")})
	}
	for _, name := range names.Draw(t, "skills") {
		v.Skills = append(v.Skills, &corev1.Skill{Name: name, Files: []*corev1.SkillFile{{Path: value.Draw(t, "path"), Digest: value.Draw(t, "file")}}})
	}
	return v
}

func TestADiffLeadsExactlyFromOneVersionToTheOther(t *testing.T) {
	property(t, func(t *rapid.T) {
		from, to := anyVersion(t, "v1"), anyVersion(t, "v2")
		diff := func(workspace string) *policyv1.CapabilityDiff {
			d, err := Diff(workspace, from, to)
			if err != nil {
				t.Fatal(err)
			}
			return d
		}
		d, held := diff("alpha"), capabilities(from)
		for _, change := range d.GetChanges() {
			c := capability{change.GetKind(), change.GetName()}
			if change.GetBefore() != held[c] || change.GetAfter() == held[c] {
				t.Fatalf("%v is no change from %q", change, held[c])
			}
			if held[c] = change.GetAfter(); held[c] == "" {
				delete(held, c)
			}
		}
		if !maps.Equal(held, capabilities(to)) {
			t.Fatalf("the diff leads to %v", held)
		}
		slices.Reverse(to.GetTools())
		slices.Reverse(from.GetServers())
		if !proto.Equal(d, diff("alpha")) || d.GetDigest() == diff("beta").GetDigest() {
			t.Fatal("the diff depends on order, or its digest does not on the workspace")
		}
	})
}
