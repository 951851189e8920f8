//go:build unix

package skilltree

import (
	"os"
	"path/filepath"
	"testing"
)

// Each test here plays a shell that puts a link in place between two steps.

func TestAFileSwappedAfterItWasJudgedIsNotRead(t *testing.T) {
	dir := trapped(t, t.TempDir())
	w, err := newWalk(dir)
	must(t, err)
	defer w.close()
	name := filepath.Join(dir, "notes.txt")
	must(t, os.WriteFile(name, nil, 0o644), w.resolve("notes.txt"), os.Rename(name, name+".old"), os.Symlink("src/main.go", name))
	if content, err := w.read(); err == nil {
		t.Fatalf("it read %q through the link", content)
	}
}

func TestAFolderSwappedAfterItWasJudgedIsNotEntered(t *testing.T) {
	dir := trapped(t, t.TempDir())
	sandbox, err := os.OpenRoot(dir)
	must(t, err)
	defer sandbox.Close()
	judged, err := sandbox.Lstat("src")
	must(t, err, sandbox.Rename("src", "old"), sandbox.Symlink(".lumen/skills", "src"))
	if entered, err := enter(sandbox, "src", judged); err == nil {
		entered.Close()
		t.Fatal("it entered the skills through the link")
	}
}

func TestALinkPlantedInTheNewTreeIsNotWrittenThrough(t *testing.T) {
	dir := t.TempDir()
	staging, err := Stage(dir)
	must(t, err)
	defer staging.Close()
	must(t, os.Symlink("other.md", filepath.Join(dir, reservedName, stagingName, "SKILL.md")))
	if err := staging.Add("SKILL.md", []byte("reviewed")); err == nil {
		t.Fatal("it wrote through the link")
	}
}
