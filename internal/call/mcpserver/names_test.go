package mcpserver

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/tool"
)

func TestToolNamesArePinned(t *testing.T) {
	for id, want := range map[string]string{
		"github.read_issue":                      "github__read_issue",
		"docs/main/search_docs":                  "docs__main__search_docs",
		"pets/openapi:listPets":                  "pets__listPets",
		"docs/my%20server/a.b":                   "docs_my_20server_a_b___ofbj5eb44ue5z3wi",
		"aws/main/aws___search":                  "aws_main_aws_search___ehkeb7sbkey44vu6",
		"docs/main/" + strings.Repeat("abc", 30): strings.Repeat("abc", 15) + "___7aikdszljnhxtddx",
	} {
		if got := toolName(id); got != want {
			t.Errorf("toolName(%q) = %q, want %q", id, got, want)
		}
	}
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func TestToolNamesAreValidAndNeverCollide(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	piece := rapid.SampledFrom([]string{
		"a", "b", "a_", "_b", "a__b", "a_b", "a.b", "a b", "a/b", "é", "github", "read_issue",
		strings.Repeat("a", 45), strings.Repeat("a", 70), strings.Repeat("a", 71),
	})
	id := rapid.Custom(func(t *rapid.T) string {
		x, y, z := piece.Draw(t, "x"), piece.Draw(t, "y"), piece.Draw(t, "z")
		return rapid.SampledFrom([]string{tool.MCPID(x, y, z), tool.OpenAPIID(x, y), tool.ReadIssue}).Draw(t, "id")
	})
	owners := map[string]string{}
	rapid.Check(t, func(t *rapid.T) {
		for _, id := range rapid.SliceOfN(id, 50, 50).Draw(t, "ids") {
			for name, limit := range map[string]int{toolName(id): 64, shortName(id): 48} {
				if owner, taken := owners[name]; !validName.MatchString(name) || len(name) > limit || taken && owner != id {
					t.Fatalf("%q is named %q, which is invalid or %q's", id, name, owner)
				}
				owners[name] = id
			}
		}
	})
}
