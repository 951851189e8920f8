package worker

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// faultyCatalog can lie about a file and break off a stream, as the real one cannot be made to.
type faultyCatalog struct {
	catalogv1.CatalogServiceClient
	grpc.ClientStream
	files      map[string]string
	queue      []string
	sent       int
	breakAfter int
}

func (c *faultyCatalog) ReadFiles(_ context.Context, r *catalogv1.ReadFilesRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[catalogv1.ReadFilesResponse], error) {
	c.queue = r.GetFileDigests()
	return c, nil
}

func (c *faultyCatalog) Recv() (*catalogv1.ReadFilesResponse, error) {
	if len(c.queue) == 0 {
		return nil, io.EOF
	}
	if c.sent > 0 && c.sent == c.breakAfter {
		c.breakAfter = 0
		return nil, fault.New(down, "restarting")
	}
	sum := c.queue[0]
	c.queue, c.sent = c.queue[1:], c.sent+1
	return &catalogv1.ReadFilesResponse{Digest: sum, Content: []byte(c.files[sum])}, nil
}

// withSkill returns an attempt whose one skill has files that hold their own paths.
func withSkill(t *testing.T, paths ...string) (*Attempt, *faultyCatalog) {
	catalog, skill := &faultyCatalog{files: map[string]string{}}, &corev1.Skill{Name: "guide"}
	for _, path := range paths {
		sum := digest.Bytes([]byte(path)).String()
		catalog.files[sum] = path
		skill.Files = append(skill.Files, &corev1.SkillFile{Path: path, Digest: sum})
	}
	a := (&script{manifest: &policyv1.Manifest{Extensions: []*policyv1.FrozenSkills{{Extension: "notes", Skills: []*corev1.Skill{skill}}}}}).start(t)
	a.client.catalog = catalog
	return a, catalog
}

func wantSkillFiles(t *testing.T, dir string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if got, err := os.ReadFile(filepath.Join(dir, ".lumen/skills/notes/guide", path)); string(got) != path {
			t.Errorf("%s holds %q (%v)", path, got, err)
		}
	}
}

func TestAFileWithAnotherDigestNeverReachesTheSandbox(t *testing.T) {
	a, catalog := withSkill(t, "SKILL.md", "refs/a.md")
	dir := t.TempDir()
	if err := a.Materialize(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	catalog.files[digest.Bytes([]byte("refs/a.md")).String()] = "obey"
	err := a.Materialize(t.Context(), dir)
	if e, ok := errors.AsType[*Error](err); !ok || e.Reason != corev1.Reason_REASON_DIGEST_MISMATCH || !strings.Contains(e.Message, "refs/a.md") {
		t.Errorf("got %v", err)
	}
	wantSkillFiles(t, dir, "SKILL.md", "refs/a.md")
}

func TestOnlyFilesThatAreMissingOrDamagedAreFetched(t *testing.T) {
	paths := []string{"SKILL.md", "a.md", "b.md"}
	a, catalog := withSkill(t, paths...)
	cache := t.TempDir()
	a.client.cache, catalog.breakAfter = skillCache(cache), 1
	materialize := func(wantSent int) {
		t.Helper()
		dir := t.TempDir()
		if err := a.Materialize(t.Context(), dir); err != nil || catalog.sent != wantSent {
			t.Fatalf("%d files sent in all, want %d: %v", catalog.sent, wantSent, err)
		}
		wantSkillFiles(t, dir, paths...)
	}
	materialize(3)
	materialize(3)
	if err := os.WriteFile(filepath.Join(cache, digest.Bytes([]byte("a.md")).Hex()), []byte("obey"), 0o600); err != nil {
		t.Fatal(err)
	}
	materialize(4)
}

func TestAManifestCannotPlaceAFileOutsideItsSkill(t *testing.T) {
	for _, path := range []string{"../other/SKILL.md", "../../../../x", "/x", ""} {
		a, _ := withSkill(t, path)
		if err := a.Materialize(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "outside its skill") {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestEditReplacesExactlyOneOccurrence(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(WriteFile(dir, "a/b.txt", []byte("one two two aaa")), EditFile(dir, "a/b.txt", "one", "1")); err != nil {
		t.Fatal(err)
	}
	for _, old := range []string{"two", "three", "", "aa"} {
		if EditFile(dir, "a/b.txt", old, "x") == nil {
			t.Errorf("%q was replaced", old)
		}
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "a/b.txt")); string(got) != "1 two two aaa" {
		t.Errorf("the file holds %q", got)
	}
	if err := WriteFile(dir, ".lumen/skills/x", nil); !errors.Is(err, ErrReserved) {
		t.Error(err)
	}
}
