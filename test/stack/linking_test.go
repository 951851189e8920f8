package stack

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

func TestEachProgramLinksOnlyWhatItsJobNeeds(t *testing.T) {
	const lumen = "github.com/lumen/lumen/"
	mayLink := map[string][]string{
		"github.com/jackc/pgx/v5":                    {"lumen", "lumen-catalog", "lumen-policy"},
		"github.com/modelcontextprotocol/go-sdk/mcp": {"lumen"},
		"archive/zip":                {"lumen", "lumen-catalog"},
		lumen + "pkg/agentplugin":    {"lumen", "lumen-catalog"},
		lumen + "pkg/openapi":        {"lumen", "lumen-catalog"},
		lumen + "internal/githubsim": {},
		lumen + "services/catalog":   {"lumen-catalog"},
		lumen + "services/policy":    {"lumen-policy"},
		lumen + "services/egress":    {"lumen-egress"},
		lumen + "services/github":    {"lumen-github"},
	}
	for _, program := range []string{"lumen", "lumen-catalog", "lumen-policy", "lumen-egress", "lumen-github"} {
		list := exec.Command("go", "list", "-deps", "./cmd/"+program)
		list.Dir = harness.Root()
		out, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		linked := strings.Fields(string(out))
		for pkg, programs := range mayLink {
			if got, want := slices.Contains(linked, pkg), slices.Contains(programs, program); got != want {
				t.Errorf("%s links %s: %t, want %t", program, pkg, got, want)
			}
		}
	}
}
