package console_test

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/test/harness"
)

func TestTheDemoHasSomethingOnEachPageAndAWayInForEachRole(t *testing.T) {
	t.Parallel()
	bin := harness.Build(t, "lumen", "lumen-catalog", "lumen-policy", "lumen-egress", "lumen-github", "lumen-apis",
		"lumen-gateway", "lumen-console")
	demo := filepath.Join(t.TempDir(), "consoledemo")
	build := exec.Command("go", "build", "-C", harness.Root(), "-o", demo, "./examples/consoledemo")
	if built := harness.Run(t, build); built.Code != 0 {
		t.Fatal(built)
	}
	cmd := exec.Command(demo, "-bin", bin)
	cmd.Stderr = os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	running := must(child.Start(cmd, syscall.SIGTERM))
	defer func() { check(t, running.Stop(syscall.SIGTERM, time.Minute)) }()

	var v *visitor
	for _, role := range []string{"reviewer", "operator", "auditor"} {
		for !strings.Contains(lines.Text(), "The "+role) {
			if !lines.Scan() {
				t.Fatalf("the demo ended with no link for the %s", role)
			}
		}
		lines.Scan()
		link := strings.TrimSpace(lines.Text())
		origin, _, _ := strings.Cut(link, "/signin")
		v = (&world{origin: origin}).visitor(t)
		v.follow(t, link).want(t, http.StatusOK, `"roles">`+role)
	}
	for path, parts := range map[string][]string{
		"/":                      {"(10) Inbox", "Has a twin", "via billing"},
		"/calls?state=ambiguous": {"close_ticket", "createRefund", "create_issue_comment"},
		"/calls":                 {"Succeeded", "Denied", "Refused"},
		"/drift":                 {"last five messages", "share_with"},
		"/catalog":               {"v1.5.0"},
		"/standing":              {"calls left"},
		"/switches":              {"old-crm.example.com"},
	} {
		v.get(t, path).want(t, http.StatusOK, parts...)
	}
}
