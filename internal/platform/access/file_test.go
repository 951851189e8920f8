package access_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
)

const sample = `identities:
  - id: spiffe://example.org/ops
    role: operator
  - id: spiffe://example.org/review
    role: reviewer
    workspaces: [beta, alpha]
  - id: spiffe://example.org/runner
    role: worker
    workspaces: [gamma]
  - id: spiffe://example.org/audit
    role: auditor
    workspaces: ["*"]
  - id: spiffe://example.org/lumen/egress
    role: egress
`

func parse(t rapid.TB, text string) *access.File {
	t.Helper()
	file, err := access.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTheDigestIsPinnedAndIgnoresHowTheFileWasSaved(t *testing.T) {
	const want = "sha256:04340e0fd61d9f6b5ae2788e7004f6f7529c1ecf021988e000dc0782db3d40fa"
	for name, text := range map[string]string{
		"as it is":          sample,
		"CRLF and a BOM":    "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"comments, markers": "# who\n---\n" + sample + "---\n",
		"names reordered":   strings.Replace(sample, "[beta, alpha]", "[alpha, beta, alpha]", 1),
		"an anchor":         strings.Replace(sample, "[gamma]", "[&g gamma, *g]", 1),
		"an empty list":     sample + "    workspaces: []\n",
	} {
		if got := parse(t, text).Digest(); got != want {
			t.Errorf("%s: digest %s, want %s", name, got, want)
		}
	}
}

func TestAFaultyFileIsRefusedWithItsCause(t *testing.T) {
	one := func(fields string) string { return "identities: [{id: 'spiffe://example.org/a', " + fields + "}]" }
	for text, want := range map[string]string{
		"":                                               "names nobody",
		"identities: []":                                 "names nobody",
		sample + "---\n" + sample:                        "several YAML documents",
		sample + sample:                                  "already defined",
		"identites: []":                                  "identites",
		one("role: worker, workspace: [a]"):              "workspace",
		one("role: worker, role: operator"):              "already defined",
		one("role: Operator"):                            `"Operator" is not a role`,
		one("workspaces: [a]"):                           `"" is not a role`,
		one("role: worker"):                              "needs workspaces",
		one("role: policy, workspaces: [a]"):             "serves every workspace",
		one("role: reviewer, workspaces: ['*']"):         "only an auditor",
		one("role: auditor, workspaces: ['*', a]"):       "nothing beside it",
		one("role: worker, workspaces: [Alpha]"):         `"Alpha" is not a workspace name`,
		one("role: worker, workspaces: ['a*']"):          "not a workspace name",
		one(`role: worker, workspaces: ["a\n"]`):         "not a workspace name",
		"identities: [{id: alice, role: operator}]":      "spiffe://DOMAIN/PATH",
		"identities: [{id: 'spiffe://a', role: egress}]": "whole trust domain",
		sample + "  - {id: 'spiffe://example.org/ops', role: operator}\n": "listed twice",
	} {
		if _, err := access.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWorkspaceNamesThatLookLikeOtherYAMLValuesStayAsWritten(t *testing.T) {
	file := parse(t, "identities: [{id: 'spiffe://example.org/a', role: worker, workspaces: [010, 1.10, no, true, 2026-01-02]}]")
	if diff := cmp.Diff([]string{"010", "1.10", "2026-01-02", "no", "true"}, file.Workspaces()); diff != "" {
		t.Fatal(diff)
	}
}

func TestACallerMayNameOnlyItsWorkspaces(t *testing.T) {
	file := parse(t, sample)
	for _, c := range []struct{ who, workspace, reason string }{
		{"review", "alpha", ""},
		{"review", "gamma", "WORKSPACE_DENIED"},
		{"review", "", "INVALID_REQUEST"},
		{"runner", "alpha", "WORKSPACE_DENIED"},
		{"ops", "gamma", ""},
		{"ops", "delta", "WORKSPACE_DENIED"},
		{"audit", "beta", ""},
		{"audit", "*", "WORKSPACE_DENIED"},
		{"lumen/egress", "beta", ""},
		{"stranger", "alpha", "WORKSPACE_DENIED"},
	} {
		caller, _ := file.Lookup("spiffe://example.org/" + c.who)
		if _, err := caller.Workspace(c.workspace); fault.Name(fault.ReasonOf(err)) != c.reason {
			t.Errorf("%s names %q: got %v, want %q", c.who, c.workspace, err, c.reason)
		}
	}
}

func TestARefusalDoesNotSayWhetherAWorkspaceExists(t *testing.T) {
	caller, _ := parse(t, sample).Lookup("spiffe://example.org/review")
	_, present := caller.Workspace("gamma")
	_, absent := caller.Workspace("delta")
	if strings.Replace(present.Error(), "gamma", "delta", 1) != absent.Error() {
		t.Fatalf("%q differs from %q", present, absent)
	}
}

func TestNoCallerReachesAWorkspaceThatItsEntryDoesNotGive(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	rapid.Check(t, func(t *rapid.T) {
		var document access.Document
		for i := range rapid.IntRange(1, 5).Draw(t, "identities") {
			document.Identities = append(document.Identities, access.Entry{
				ID:         fmt.Sprintf("spiffe://example.org/%d", i),
				Role:       rapid.SampledFrom([]access.Role{access.Reviewer, access.Worker, access.Auditor}).Draw(t, "role"),
				Workspaces: rapid.SliceOfN(rapid.SampledFrom(names), 1, 4).Draw(t, "workspaces"),
			})
		}
		text, _ := yaml.Marshal(document)
		file := parse(t, string(text))
		for _, entry := range document.Identities {
			caller, _ := file.Lookup(entry.ID)
			everything, _ := caller.Scope("")
			for _, name := range names {
				_, err := caller.Workspace(name)
				named, _ := caller.Scope(name)
				if want := slices.Contains(entry.Workspaces, name); (err == nil) != want || everything.Has(name) != want || named.Has(name) != want {
					t.Fatalf("%v and %s: error %v, scopes %v and %v", entry, name, err, everything, named)
				}
			}
		}
	})
}

func TestAChangeIsAnnouncedOnceWithWhatDiffers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access.yaml")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(sample)
	source, err := access.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	var changes []access.Change
	source.OnChange(func(c access.Change) { changes = append(changes, c) })

	edited := strings.NewReplacer("/ops", "/ops2", "[gamma]", "[gamma, delta]").Replace(sample)
	for _, text := range []string{"# only a comment\n" + sample, "identities: {", edited, edited} {
		save(text)
		_, _ = source.Refresh()
	}
	want := []access.Change{{
		OldDigest: parse(t, sample).Digest(),
		NewDigest: parse(t, edited).Digest(),
		Added:     []access.Entry{{ID: "spiffe://example.org/ops2", Role: access.Operator}},
		Changed:   []access.Entry{{ID: "spiffe://example.org/runner", Role: access.Worker, Workspaces: []string{"delta", "gamma"}}},
		Removed:   []access.Entry{{ID: "spiffe://example.org/ops", Role: access.Operator}},
	}}
	if diff := cmp.Diff(want, changes); diff != "" {
		t.Fatal(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("identities: [&a {id: 'spiffe://a/b', role: worker, workspaces: [w]}, {<<: *a, id: 'spiffe://a/c'}]"))
	f.Add([]byte(sample + people))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := access.Parse(data)
		if err != nil {
			return
		}
		for _, entry := range file.Entries() {
			if caller, ok := file.Lookup(entry.ID); !ok || slices.Contains(caller.Workspaces(), "*") {
				t.Fatalf("%v gives %v, %t", entry, caller, ok)
			}
		}
		text, _ := yaml.Marshal(access.Document{Identities: file.Entries(), People: file.People()})
		if again := parse(t, string(text)); again.Digest() != file.Digest() {
			t.Fatalf("written again as %q, it grants something else", text)
		}
	})
}
