package lifecycle_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

func TestEachProgramLinksOnlyWhatItsJobNeeds(t *testing.T) {
	const lumen = "github.com/lumen/lumen/"
	var (
		drivers  = []string{"github.com/jackc/", "github.com/lib/pq", "github.com/golang-migrate/", lumen + "migrations/"}
		parsers  = []string{"archive/zip", lumen + "pkg/agentplugin"}
		openAPI  = []string{lumen + "pkg/openapi"}
		outbound = []string{lumen + "internal/call/dispatch"}
		signing  = []string{"github.com/golang-jwt/"}
		never    = []string{
			"testing", "os/exec", "plugin", "github.com/modelcontextprotocol/", "github.com/fergusstrange/",
			lumen + "cmd/lumen/internal/cli", lumen + "internal/dev/localstack", lumen + "internal/platform/pki", lumen + "internal/dev/githubsim",
		}
	)
	for program, c := range map[string]struct {
		own       string
		forbidden []string
	}{
		"cmd/lumen-catalog": {"catalog", slices.Concat(never, outbound, signing, []string{lumen + "migrations/policy"})},
		"cmd/lumen-policy":  {"policy", slices.Concat(never, outbound, signing, parsers, openAPI, []string{lumen + "migrations/catalog"})},
		"cmd/lumen-egress":  {"egress", slices.Concat(never, drivers, signing, parsers)},
		"cmd/lumen-github":  {"github", slices.Concat(never, drivers, parsers, openAPI)},
		"pkg/worker":        {"none", slices.Concat(never, drivers, signing, parsers, openAPI, []string{"github.com/prometheus/", "go.opentelemetry.io/"})},
	} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./"+program)
		list.Dir = harness.Root()
		out := harness.Run(t, list)
		if out.Code != 0 || !strings.Contains(out.Stdout, lumen+"internal/platform/identity\n") {
			t.Fatalf("%s: %+v", list, out)
		}
		for linked := range strings.FieldsSeq(out.Stdout) {
			anotherService := strings.HasPrefix(linked, lumen+"services/") && !strings.HasPrefix(linked, lumen+"services/"+c.own)
			if anotherService || slices.ContainsFunc(c.forbidden, func(prefix string) bool { return strings.HasPrefix(linked, prefix) }) {
				t.Errorf("%s links %s", program, linked)
			}
		}
	}
}
