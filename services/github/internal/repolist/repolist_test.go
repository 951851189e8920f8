package repolist

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/services/github/internal/target"
)

const sample = `# Reviewed by the platform team.
repositories:
  - name: Acme/Widgets
    workspaces: [alpha]
  - name: acme/2048
    workspaces: [beta, 007]
`

func allows(l List, workspace, name string) bool {
	repository, err := target.ParseRepository(name)
	return err == nil && l.Allows(workspace, repository)
}

func TestEntryServesExactlyItsRepositoryAndWorkspaces(t *testing.T) {
	for form, text := range map[string]string{
		"plain": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample, "document start": "---\n" + sample,
		"JSON": `{"repositories": [{"name": "acme/widgets", "workspaces": ["alpha"]}, {"name": "acme/2048", "workspaces": ["beta", "007"]}]}`,
	} {
		list, err := Parse([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		for pair, want := range map[[2]string]bool{
			{"alpha", "acme/widgets"}: true, {"alpha", "ACME/widgets"}: true, {"beta", "acme/2048"}: true, {"007", "acme/2048"}: true,
			{"beta", "acme/widgets"}: false, {"alpha", "acme/widgets2"}: false, {"alpha", "acme/widget"}: false, {"alpha", "other/widgets"}: false,
		} {
			if got := allows(list, pair[0], pair[1]); got != want {
				t.Errorf("%s: %v allowed = %t", form, pair, got)
			}
		}
	}
}

func TestEmptyListAllowsNothing(t *testing.T) {
	for _, text := range []string{"", "\n", "# none yet\n", "repositories:\n", "repositories: []"} {
		if list, err := Parse([]byte(text)); err != nil || allows(list, "alpha", "acme/widgets") {
			t.Errorf("%q: got %v, %v", text, list, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"repositories: [{name: acme/*, workspaces: [alpha]}]":      `entry 1: "acme/*" is not a repository`,
		"repositories: [{name: acme/widgets}]":                     "names no workspace",
		`repositories: [{name: acme/widgets, workspaces: ["*"]}]`:  `"*" is not a workspace`,
		"repositories: [{name: acme/widgets, workspace: [alpha]}]": "workspace not found",
		"repositories: [acme/widgets]":                             "the form is",
		"repositories: []\n---\n" + sample:                         "more than one YAML document",
		"repositories: []\nrepositories: []":                       "already defined",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		if list, err := Parse(data); err != nil && len(list.grants) > 0 || allows(list, "", "acme/widgets") || allows(list, "*", "acme/widgets") {
			t.Fatalf("got %v, %v", list, err)
		}
	})
}
