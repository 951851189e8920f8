package rule

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/tool"
)

func TestManifestDigestsArePinned(t *testing.T) {
	for want, m := range map[string]Manifest{
		"sha256:0634860029ce830064975e05265fdf60075e026544397a7175118247d570e091": Freeze("alpha", []Pin{echoPin()}, []ExtensionPin{{"notes", "in_1", "v1"}}, false),
		"sha256:2dd090c5e4e355285ec301bf373e7418482ecf3c434534e8a67a2f18e05072da": Freeze("alpha", nil, nil, false),
	} {
		if got, err := m.Digest(); err != nil || got.String() != want {
			t.Errorf("%v has the digest %s, %v", m, got, err)
		}
	}
}

func TestAManifestsDigestCoversTheTerms(t *testing.T) {
	digests := map[string]bool{}
	all := []tool.Terms{{}, {ReadOnly: true}, {Timeout: time.Second}, {Timeout: time.Minute}, {Connection: "billing"}}
	for _, terms := range all {
		pin := echoPin()
		pin.Terms = terms
		sum, err := Freeze("alpha", []Pin{pin}, nil, false).Digest()
		if digests[sum.String()] = true; err != nil {
			t.Fatal(err)
		}
	}
	if len(digests) != len(all) {
		t.Errorf("%d terms have %d digests", len(all), len(digests))
	}
}

func TestAManifestIsTheSameInWhateverOrderItsRowsArrive(t *testing.T) {
	tools := []Pin{{ToolID: "api/openapi:get"}, {ToolID: tool.CreateIssueComment}, {ToolID: tool.ReadIssue}, {ToolID: echo}}
	extensions := []ExtensionPin{{Extension: "api"}, {Extension: "github"}, {Extension: "notes"}}
	property(t, func(t *rapid.T) {
		planning, want := rapid.Bool().Draw(t, "planning"), tools
		if planning {
			want = []Pin{{ToolID: tool.ReadIssue}}
		}
		m := Freeze("alpha", rapid.Permutation(tools).Draw(t, "tools"), rapid.Permutation(extensions).Draw(t, "extensions"), planning)
		if !slices.Equal(m.Tools, want) || !slices.Equal(m.Extensions, extensions) {
			t.Fatalf("froze %v", m)
		}
	})
}
