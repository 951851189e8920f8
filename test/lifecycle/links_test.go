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
		oauth    = []string{"golang.org/x/oauth2"}
		signIn   = []string{"github.com/coreos/go-oidc"}
		never    = []string{
			"testing", "os/exec", "plugin", "github.com/modelcontextprotocol/", "github.com/fergusstrange/",
			lumen + "cmd/lumen/internal/cli", lumen + "internal/dev/", lumen + "internal/platform/pki",
		}
		metrics = []string{"github.com/prometheus/", "go.opentelemetry.io/"}
	)
	for program, forbidden := range map[string][][]string{
		"cmd/lumen-catalog": {outbound, signing, oauth, signIn, {lumen + "migrations/policy"}},
		"cmd/lumen-policy":  {outbound, signing, oauth, signIn, parsers, openAPI, {lumen + "migrations/catalog"}},
		"cmd/lumen-egress":  {drivers, signing, oauth, signIn, parsers},
		"cmd/lumen-github":  {drivers, signIn, parsers, openAPI},
		"cmd/lumen-apis":    {drivers, signing, signIn, parsers},
		"cmd/lumen-gateway": {drivers, outbound, signing, oauth, signIn, parsers, openAPI},
		"cmd/lumen-console": {drivers, outbound, signing, parsers, openAPI},
		"pkg/worker":        {drivers, signing, oauth, signIn, parsers, openAPI, metrics},
	} {
		own, forbidden := strings.TrimPrefix(program, "cmd/lumen-"), append(slices.Concat(forbidden...), never...)
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./"+program)
		// As the image and the release are built, where only the root's go.mod and go.sum count.
		list.Dir, list.Env = harness.Root(), append(list.Environ(), "GOWORK=off")
		out := harness.Run(t, list)
		if out.Code != 0 || !strings.Contains(out.Stdout, lumen+"internal/platform/identity\n") {
			t.Fatalf("%s: %+v", list, out)
		}
		for linked := range strings.FieldsSeq(out.Stdout) {
			anotherService := strings.HasPrefix(linked, lumen+"services/") && !strings.HasPrefix(linked, lumen+"services/"+own)
			if anotherService || slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(linked, prefix) }) {
				t.Errorf("%s links %s", program, linked)
			}
		}
	}
}
