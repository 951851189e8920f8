package rule

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/tool"
)

// notes returns a version with one server, its tool "echo" and one skill.
func notes(digest, host string) *Version {
	return &Version{
		Extension: "notes", Digest: digest, Reviewable: true,
		Servers: []Server{{Name: "main", Host: host, URL: "https://" + host + "/mcp"}},
		Tools:   []Tool{{ID: echo, Kind: tool.MCP, Host: host, DefinitionDigest: "d1"}},
		Skills:  []Skill{{Name: "guide", Files: []SkillFile{{Path: "SKILL.md", Digest: "f1"}}}},
	}
}

func TestDiffDigestsArePinned(t *testing.T) {
	v1, v2 := notes("v1", "a.example.com"), notes("v2", "b.example.com")
	v2.Tools[0].DefinitionDigest = "d2"
	v2.Tools = append(v2.Tools, Tool{ID: "notes/openapi:get", Host: "c.example.com", DefinitionDigest: "d3"})
	v2.Servers = append(v2.Servers, Server{Name: "idle", Host: "d.example.com", URL: "https://d.example.com"})
	for want, versions := range map[string][2]*Version{
		"sha256:8b8e7e918671c85e61e18aba7222e996fdee579f224204888bb9a7f80c32b613": {nil, v1},
		"sha256:5f0a83fae90178d8a25806d2f908d81621d8231982f0649ccb01999fa2632796": {v1, v2},
	} {
		if d, err := DiffOf("alpha", versions[0], versions[1]); err != nil || d.Digest != want {
			t.Errorf("got %v, %v; want %s", d, err, want)
		}
	}
}

func anyVersion(t *rapid.T, digest string) *Version {
	v := &Version{Extension: "notes", Digest: digest}
	names := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID)
	value := func(label string) string { return oneOf(t, label, "a", "x") }
	for _, name := range names.Draw(t, "servers") {
		v.Servers = append(v.Servers, Server{Name: name, Host: value("host"), URL: value("url")})
	}
	for _, name := range names.Draw(t, "tools") {
		v.Tools = append(v.Tools, Tool{ID: name, Host: value("host"), DefinitionDigest: value("definition")})
	}
	for _, name := range names.Draw(t, "skills") {
		v.Skills = append(v.Skills, Skill{Name: name, Files: []SkillFile{{Path: value("path"), Digest: value("file")}}})
	}
	return v
}

func TestADiffLeadsExactlyFromOneVersionToTheOther(t *testing.T) {
	property(t, func(t *rapid.T) {
		from, to := anyVersion(t, "v1"), anyVersion(t, "v2")
		diff := func(workspace string) Diff {
			d, err := DiffOf(workspace, from, to)
			if err != nil {
				t.Fatal(err)
			}
			return d
		}
		d, held := diff("alpha"), capabilities(from)
		for _, change := range d.Changes {
			c := capability{change.Kind, change.Name}
			if change.Before != held[c] || change.After == held[c] {
				t.Fatalf("%v is no change from %q", change, held[c])
			}
			if held[c] = change.After; held[c] == "" {
				delete(held, c)
			}
		}
		if !maps.Equal(held, capabilities(to)) {
			t.Fatalf("the diff leads to %v", held)
		}
		slices.Reverse(to.Tools)
		slices.Reverse(from.Servers)
		if !reflect.DeepEqual(d, diff("alpha")) || d.Digest == diff("beta").Digest {
			t.Fatal("the diff depends on order, or its digest does not on the workspace")
		}
	})
}
