package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func listing(t *testing.T, c *harness.Client, req *catalogv1.ListVersionsRequest) (extensions []string, pages int) {
	for ; pages == 0 || req.GetPageToken() != ""; pages++ {
		page := harness.Ask(t, c.Catalog.ListVersions, req)
		for _, v := range page.GetVersions() {
			extensions = append(extensions, v.GetExtension())
		}
		req.PageToken = page.GetNextPageToken()
	}
	return extensions, pages
}

func TestAnotherWorkspacesVersionAndFilesCannotBeRead(t *testing.T) {
	s := startCatalog(t)
	p := notes("private", nil)
	p.Workspace = "alpha"
	private, public := s.Import(t, p).GetVersionDigest(), s.Import(t, notes("public", nil)).GetVersionDigest()
	own := version(t, s.Reviewer("alpha"), private)
	file, beta, absent := own.GetSkills()[0].GetFiles()[0].GetDigest(), s.Reviewer("beta"), digest.Bytes(nil).String()

	for name, read := range map[string]func(workspace, version string) error{
		"GetVersion": func(workspace, version string) error {
			_, err := beta.Catalog.GetVersion(t.Context(), &catalogv1.GetVersionRequest{Workspace: workspace, VersionDigest: version})
			return err
		},
		"GetTool": func(workspace, version string) error {
			_, err := beta.Catalog.GetTool(t.Context(), &catalogv1.GetToolRequest{Workspace: workspace, VersionDigest: version, ToolId: p.ToolID("echo")})
			return err
		},
		"ReadFiles": func(workspace, version string) error {
			_, err := readFiles(t, s.Worker("beta"), workspace, version, file)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.WantReason(t, read("alpha", private), corev1.Reason_REASON_WORKSPACE_DENIED)
			for _, workspace := range []string{"", "beta"} {
				hidden, missing := read(workspace, private), read(workspace, absent)
				harness.WantReason(t, hidden, corev1.Reason_REASON_NOT_FOUND)
				if strings.ReplaceAll(hidden.Error(), private, absent) != missing.Error() {
					t.Errorf("a hidden version gives %q, and a missing one %q", hidden, missing)
				}
			}
		})
	}
	_, err := s.AsService(harness.Policy).Catalog.GetVersion(t.Context(), &catalogv1.GetVersionRequest{Workspace: "beta", VersionDigest: private})
	harness.WantReason(t, err, corev1.Reason_REASON_NOT_FOUND)
	_, err = beta.Catalog.ListVersions(t.Context(), &catalogv1.ListVersionsRequest{Workspace: "alpha"})
	harness.WantReason(t, err, corev1.Reason_REASON_WORKSPACE_DENIED)
	if got, _ := listing(t, beta, &catalogv1.ListVersionsRequest{}); !slices.Equal(got, []string{"public"}) {
		t.Errorf("beta lists %v", got)
	}

	// Knowing a file's digest is not enough, even beside a file that may be read.
	allowed := version(t, beta, public).GetSkills()[0].GetFiles()[0].GetDigest()
	got, err := readFiles(t, beta, "", public, allowed, file)
	harness.WantReason(t, err, corev1.Reason_REASON_NOT_FOUND)
	if len(got) > 0 {
		t.Errorf("got %q", got)
	}

	p.Workspace = "beta"
	if again := s.Import(t, p); again.GetVersionDigest() != private || again.GetCreated() {
		t.Errorf("for another workspace, the receipt is %v", again)
	}
	if got, err := readFiles(t, s.Worker("beta"), "beta", private, file); err != nil || !strings.Contains(got[0], "Notes of private.") {
		t.Errorf("once imported for beta: %q, %v", got, err)
	}
	if !version(t, beta, private).GetSummary().GetImportTime().AsTime().After(own.GetSummary().GetImportTime().AsTime()) {
		t.Error("beta is told of alpha's import")
	}
}

func TestAListingPagesNewestFirstAndShowsEachVersionOnce(t *testing.T) {
	s := startCatalog(t)
	for _, step := range []string{"a alpha", "b ", "c beta", "a beta", "d ", "b alpha", "e alpha"} {
		name, workspace, _ := strings.Cut(step, " ")
		s.Import(t, harness.Plugin{Name: name, Workspace: workspace})
	}
	for want, c := range map[string]struct {
		client  *harness.Client
		request *catalogv1.ListVersionsRequest
	}{
		"[e d c b a] 3": {s.Auditor(), &catalogv1.ListVersionsRequest{PageSize: 2}},
		"[e d b a] 2":   {s.Reviewer("alpha"), &catalogv1.ListVersionsRequest{PageSize: 2}},
		"[d a c b] 4":   {s.Operator(), &catalogv1.ListVersionsRequest{PageSize: 1, Workspace: "beta"}},
		"[a] 1":         {s.Operator(), &catalogv1.ListVersionsRequest{Extension: "a"}},
	} {
		if got := fmt.Sprint(listing(t, c.client, c.request)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, bad := range []*catalogv1.ListVersionsRequest{{PageToken: "bm90"}, {PageSize: -1}, {Extension: "a\x00"}} {
		_, err := s.Operator().Catalog.ListVersions(t.Context(), bad)
		harness.WantReason(t, err, corev1.Reason_REASON_INVALID_REQUEST)
	}
}

func TestFilesComeBackExactAndInTheOrderAsked(t *testing.T) {
	s := startCatalog(t)
	files := references(600)
	files["skills/guide/empty.md"], files["skills/guide/crlf.md"] = "", "\ufeffa\r\n"
	files["skills/guide/30.txt"], files["skills/guide/31.txt"] = strings.Repeat("a", 8<<20), strings.Repeat("b", 3<<20)
	sum := s.Import(t, notes("notes", files)).GetVersionDigest()
	var digests, want []string
	for _, path := range sortedKeys(files) {
		digests, want = append(digests, digest.Bytes([]byte(files[path])).String()), append(want, files[path])
	}
	if got, err := readFiles(t, s.Worker("alpha"), "alpha", sum, digests...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d of %d files, or other bytes: %v", len(got), len(want), err)
	}
}

func TestADamagedFileIsNeverServed(t *testing.T) {
	s := startCatalog(t)
	sum := s.Import(t, notes("notes", map[string]string{"skills/guide/a.md": "reviewed"})).GetVersionDigest()
	file := digest.Bytes([]byte("reviewed")).String()
	_, err := readFiles(t, s.Worker("alpha"), "alpha", sum, slices.Repeat([]string{file}, 30_000)...)
	harness.WantReason(t, err, corev1.Reason_REASON_LIMIT_EXCEEDED)

	// Only a superuser, or a failing disk, gets past the trigger and the check.
	if _, err := connect(t, s.Database.SuperuserURL()).Exec(t.Context(), "ALTER TABLE catalog.blobs DISABLE TRIGGER ALL, DROP CONSTRAINT blobs_check; UPDATE catalog.blobs SET content = 'replaced'"); err != nil {
		t.Fatal(err)
	}
	if got, err := readFiles(t, s.Worker("alpha"), "alpha", sum, file); err == nil || len(got) > 0 {
		t.Errorf("got %q and %v", got, err)
	}
}
