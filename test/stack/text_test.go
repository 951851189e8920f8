package stack

import (
	"os"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/test/harness"
)

func TestAnArgumentThatIsNotUTF8IsBadInput(t *testing.T) {
	t.Parallel()
	const latin1 = "caf\xe9"
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	document := harness.Root() + "/examples/status.openapi.yaml"
	operator, reviewer, worker := s.Operator(), s.Reviewer("alpha"), s.Worker("alpha")
	for _, c := range []struct {
		as   *harness.Client
		args []string
	}{
		{operator, []string{"suspend", "workspace", "alpha", "--reason", latin1}},
		{operator, []string{"audit", "--actor", latin1}},
		{operator, []string{"operation", "list", "--json", "-w", latin1}},
		{operator, []string{"operation", "show", latin1}},
		{operator, []string{"context", "set", "operator", "--policy", latin1}},
		{operator, []string{"import-openapi", "--source-name", "status", "--source-revision", latin1,
			"--document", document, "--document-sha256", digest.Bytes(must(os.ReadFile(document))).String()}},
		{reviewer, []string{"approvals", "deny", latin1, "--reason", "no"}},
		{worker, []string{"attempt", "start", "--task", latin1}},
	} {
		if out := c.as.CLI(t, c.args...); out.Code != 2 || !strings.Contains(out.Stderr, "UTF-8") {
			t.Errorf("%q exited with %d: %s", c.args, out.Code, out.Stderr)
		}
	}
}
