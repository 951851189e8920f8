//go:build unix

package skilltree

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// trapped returns a sandbox full of ways into its skills and out of itself.
func trapped(t fataler, top string) string {
	dir := filepath.Join(top, "sandbox")
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.MkdirAll(in("src/deep"), 0o755), os.Mkdir(filepath.Join(top, "outside"), 0o755))
	materialize(t, dir)
	must(t,
		os.Chmod(in(skillFile), 0o600), // The guard must not lean on the mode.
		os.WriteFile(in("src/main.go"), []byte("old"), 0o750),
		os.Symlink(".lumen/skills", in("tree")),
		os.Symlink("tree/notes", in("chain")),
		os.Symlink(in(".lumen"), in("absolute")),
		os.Symlink("../"+skillFile, in("src/file")),
		os.Symlink(".lumen/skills/new.md", in("dangling")),
		os.Symlink("src/deep", in("deep")),
		os.Symlink("src/main.go", in("alias")),
		os.Symlink(".", in("self")),
		os.Symlink("loop", in("loop")),
		os.Symlink("../outside", in("out")),
		os.Link(in(skillFile), in("hard")),
		syscall.Mkfifo(in("pipe"), 0o644),
	)
	return dir
}

func overwrite([]byte) ([]byte, error) { return []byte("new"), nil }

func TestWriteAndEditRefuseTheReservedTreeByAnySpelling(t *testing.T) {
	top := t.TempDir()
	dir := trapped(t, top)
	before := snapshot(t, top)
	refusals := map[error][]string{
		ErrReserved: {
			skillFile, ".lumen", ".lumen/skills/new/SKILL.md", "./" + skillFile, ".//.lumen/./skills/x",
			"src/../" + skillFile, "absent/../" + skillFile, "deep/../../" + skillFile, dir + "/" + skillFile, dir + "/src/../.lumen/x",
			".LUMEN/skills/x", ".Lumen/Skills/notes/guide/SKILL.md", "self/self/.lumen/x",
			"tree/notes/guide/SKILL.md", "tree/a/b/c", "chain/x", "absolute/skills/x", "src/file", "dangling", "hard",
		},
		errOutside: {"../outside/x", "out/x", top + "/outside/x", dir + "-other/x", "../sandbox/" + skillFile},
	}
	for want, names := range refusals {
		for _, name := range names {
			if err := Write(dir, name, []byte("new")); !errors.Is(err, want) {
				t.Errorf("Write(%q) = %v, want %v", name, err, want)
			}
			if err := Edit(dir, name, overwrite); !errors.Is(err, want) {
				t.Errorf("Edit(%q) = %v, want %v", name, err, want)
			}
		}
	}
	for _, name := range []string{"", ".", "src", "src/..", "loop", "pipe", "src/main.go/x", strings.Repeat("a/", maxPathBytes)} {
		if Write(dir, name, nil) == nil || Edit(dir, name, overwrite) == nil {
			t.Errorf("%.20q was written", name)
		}
	}
	if diff := cmp.Diff(before, snapshot(t, top)); diff != "" {
		t.Error(diff)
	}
}

func TestTheTreeIsReservedWhereverItWasMoved(t *testing.T) {
	for _, moved := range []string{".lumen", ".lumen/skills"} {
		dir := t.TempDir()
		materialize(t, dir)
		from, to := filepath.Join(dir, moved), filepath.Join(dir, "moved")
		must(t, os.Rename(from, to), os.Symlink(to, from))
		if err := Write(dir, "moved/x", nil); !errors.Is(err, ErrReserved) {
			t.Errorf("with %s moved: %v", moved, err)
		}
	}
}

func TestOrdinaryWritesLandWhereTheKernelWouldPutThem(t *testing.T) {
	dir := trapped(t, t.TempDir())
	for name, want := range map[string]string{
		"new/folders/file": "new/folders/file", dir + "/by-absolute": "by-absolute", "alias": "src/main.go",
		"deep/../up": "src/up", ".lumens": ".lumens", "src/.lumen/x": "src/.lumen/x",
	} {
		must(t, Write(dir, name, []byte(name)))
		if got, err := os.ReadFile(filepath.Join(dir, want)); string(got) != name {
			t.Errorf("after writing %q, %s holds %q (%v)", name, want, got, err)
		}
	}
	must(t, Edit(dir, "src/main.go", overwrite))
	if got := snapshot(t, dir)["/src/main.go"]; got != "-rwxr-x--- new" {
		t.Errorf("the edited file is %q", got)
	}
	must(t, os.Chmod(filepath.Join(dir, "src/up"), 0o444))
	if err := Write(dir, "src/up", nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("writing a read-only file: %v", err)
	}
}

func TestEditRefusesAFileOverItsLimit(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(dir, "big", nil), os.Truncate(filepath.Join(dir, "big"), MaxEditBytes+1))
	if err := Edit(dir, "big", overwrite); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Error(err)
	}
}

func protected(t fataler, top string) [2]map[string]string {
	return [2]map[string]string{snapshot(t, filepath.Join(top, "sandbox/.lumen")), snapshot(t, filepath.Join(top, "outside"))}
}

func TestNoPathChangesTheSkillsOrLeavesTheSandbox(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	top := t.TempDir()
	dir := trapped(t, top)
	want := protected(t, top)
	part := rapid.SampledFrom(strings.Fields(". .. .lumen .LUMEN skills notes guide SKILL.md src deep tree chain absolute file dangling self out hard sandbox outside x"))
	rapid.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(part, 1, 6), 10, 10).Draw(t, "paths") {
			_ = Write(dir, strings.Join(parts, "/"), []byte("new"))
			_ = Write(dir, dir+"/"+strings.Join(parts, "/"), []byte("new"))
		}
		if diff := cmp.Diff(want, protected(t, top)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzWrite(f *testing.F) {
	for _, seed := range []string{skillFile, "deep/../../tree/x", "self/hard", "out/x", "a\x00b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		// Whatever the guard does, the path stays within this test's folder.
		if filepath.IsAbs(name) || strings.Count(name, "..") > 2 {
			t.Skip()
		}
		top := filepath.Join(t.TempDir(), "a", "b")
		dir := trapped(t, top)
		want := protected(t, top)
		_ = Write(dir, name, []byte("new"))
		if diff := cmp.Diff(want, protected(t, top)); diff != "" {
			t.Fatal(diff)
		}
	})
}
