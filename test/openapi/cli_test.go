package openapi_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/openapi/conformance"
	"github.com/lumen/lumen/test/harness"
)

func corpus(t *testing.T, name string) []byte {
	text, err := os.ReadFile(harness.Corpus(t, "openapi/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// save writes the golden document with some text replaced, and returns its path and digest.
func save(t *testing.T, replacements ...string) (path, sum string) {
	text := []byte(strings.NewReplacer(replacements...).Replace(string(conformance.Document())))
	path = filepath.Join(t.TempDir(), "api.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path, digest.Bytes(text).String()
}

func wantOutput(t *testing.T, out harness.Output, ok bool, want string) {
	t.Helper()
	got := out.Stdout
	if !ok {
		got = out.Stderr
	}
	if (out.Code == 0) != ok || !strings.Contains(strings.Join(strings.Fields(got), " "), want) || strings.Contains(out.Stdout+out.Stderr, "\x1b") {
		t.Errorf("want success = %t and %q; got %+v", ok, want, out)
	}
}

func TestCheckGivesItsVerdictWithNoService(t *testing.T) {
	lumen := filepath.Join(harness.Build(t, "lumen"), "lumen")
	check := func(path string, args ...string) harness.Output {
		cmd := exec.CommandContext(t.Context(), lumen, append([]string{"check-openapi", "--document", filepath.Base(path)}, args...)...)
		cmd.Dir = filepath.Dir(path)
		return harness.Run(t, cmd)
	}
	golden, _ := save(t)
	wantOutput(t, check(golden), true, "getPet GET /pets/{petId}")
	wantOutput(t, check(golden, "--json"), true, `"digest": "`+conformance.Digest)
	wantOutput(t, check(golden, "--json"), true, `"skipped": [], "findings": [] }`)
	wantOutput(t, check(golden, "--json", "--operation", "getPet", "--arguments", `{"path":{"petId":"a b"}}`), true,
		`"request": { "method": "GET", "url": "https://pets.example.com/v1/pets/a%20b", "headers": {}, "body": "" }`)
	wantOutput(t, check(golden, "--operation", "listPets", "--arguments", `{"query":{"limit":0}}`), false, "invalid_arguments: query.limit")
	wantOutput(t, check(golden, "--operation", "nothing"), false, "unknown_operation")
	wantOutput(t, check(golden, "--document", "https://pets.example.com/api.yaml"), false, "Lumen fetches nothing")
	wantOutput(t, check(golden, "--profile", "wide"), false, "--profile extended")

	text, _ := save(t, "application/json", "text/plain", "title: Pet shelter", `title: "Pet \e[2J"`)
	wantOutput(t, check(text, "--json"), false, "--profile extended")
	wantOutput(t, check(text, "--profile", "extended"), true, "POST /pets")
	wantOutput(t, check(text, "--profile", "extended", "--json"), true, `"skipped": [ { "method": "POST", "path": "/pets", "reason": "unsupported body media type`)
}

func TestImportStoresOneVersionOrNothing(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog}})
	run := func(c *harness.Client, path, sum string, args ...string) harness.Output {
		return c.CLI(t, append([]string{"import-openapi", "--document", path, "--document-sha256", sum, "--source-name", "pets"}, args...)...)
	}
	operator := s.Operator()
	golden, sum := save(t)
	text, textSum := save(t, "application/json", "text/plain", "maximum: 50", "pattern: '(?=a)'")
	relative, relativeSum := save(t, "https://pets.example.com", "")
	wantOutput(t, run(operator, golden, textSum), false, "DIGEST_MISMATCH")
	wantOutput(t, run(operator, "api.yaml", sum), false, "absolute path")
	wantOutput(t, run(operator, text, textSum), false, "DOCUMENT_REJECTED")
	wantOutput(t, run(operator, relative, relativeSum, "--profile", "extended"), false, "--server-url")
	wantOutput(t, run(s.Reviewer("alpha"), golden, sum), false, "ROLE_DENIED")
	if got := harness.Ask(t, operator.Catalog.ListVersions, &catalogv1.ListVersionsRequest{}).GetVersions(); len(got) > 0 {
		t.Fatalf("refused imports left %v", got)
	}

	const pinned = "sha256:6c5c74c16cafb31d8363fad61b36f5ac585c11386835e907bc99480ac37aaf26"
	wantOutput(t, run(operator, golden, sum), true, "Imported pets. version "+pinned)
	wantOutput(t, run(operator, golden, sum), true, "it is unchanged. version "+pinned)
	for _, server := range []string{"http://pets.example.com", "https://pets.internal"} {
		wantOutput(t, run(operator, golden, sum, "--server-url", server), true, "status quarantined")
	}
	var imported struct {
		Receipt struct {
			Version  string         `json:"version_digest"`
			Findings map[string]int `json:"finding_counts"`
		}
	}
	out := run(operator, text, textSum, "--profile", "extended", "--json")
	if err := json.Unmarshal([]byte(out.Stdout), &imported); err != nil || imported.Receipt.Findings["operation-skipped"] != 1 || imported.Receipt.Findings["pattern-not-enforced"] != 1 {
		t.Errorf("%v: %+v", err, out)
	}
	for _, id := range []string{"pets/openapi:admitPet", "other/openapi:getPet", "getPet"} {
		_, err := operator.Catalog.GetTool(t.Context(), &catalogv1.GetToolRequest{VersionDigest: imported.Receipt.Version, ToolId: id})
		harness.WantReason(t, err, corev1.Reason_REASON_NOT_FOUND)
	}
}
