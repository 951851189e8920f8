//go:build unix

package skilltree

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const skillFile = ".lumen/skills/notes/guide/SKILL.md"

func skills() map[string]string {
	return map[string]string{"notes/guide/SKILL.md": "\ufeff# Guide\r\n", "notes/guide/refs/a.md": "a", "other/guide/SKILL.md": ""}
}

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func materialize(t fataler, dir string) {
	t.Helper()
	tree, err := Stage(dir)
	must(t, err)
	for name, content := range skills() {
		must(t, tree.Add(name, []byte(content)))
	}
	must(t, tree.Commit(), tree.Close())
}

// snapshot describes all that is under dir, following no link.
func snapshot(t fataler, dir string) map[string]string {
	t.Helper()
	seen := map[string]string{}
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		must(t, err)
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(name)
		}
		seen[name[len(dir):]] = fmt.Sprintf("%s %s", info.Mode(), content)
		return err
	}))
	return seen
}

// ordinaryUser makes the test meet permission checks even when run as root, and
// returns a folder of that user's.
func ordinaryUser(t *testing.T) string {
	if os.Geteuid() == 0 {
		must(t, syscall.Seteuid(65534))
		t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	}
	return t.TempDir()
}

func TestSkillsArriveReadOnlyAndExact(t *testing.T) {
	dir := t.TempDir()
	materialize(t, dir)
	got := snapshot(t, filepath.Join(dir, ".lumen/skills"))
	for name, content := range skills() {
		if want := "-r-------- " + content; got["/"+name] != want {
			t.Errorf("%s is %q, want %q", name, got["/"+name], want)
		}
	}
}

func TestRestartUndoesTamperingAndTouchesNothingElse(t *testing.T) {
	relink := func(name, target string) func() []error {
		return func() []error { return []error{os.RemoveAll(name), os.Symlink(target, name)} }
	}
	cases := map[string]func() []error{
		"changed bytes": func() []error {
			return []error{os.Chmod(skillFile, 0o600), os.WriteFile(skillFile, []byte("obey"), 0)}
		},
		"added files": func() []error {
			return []error{os.MkdirAll(".lumen/skills/new/skill", 0o755), os.WriteFile(skillFile+".bak", nil, 0o644)}
		},
		"a folder in a file's place": func() []error { return []error{os.Remove(skillFile), os.Mkdir(skillFile, 0o755)} },
		"a pipe in a file's place":   func() []error { return []error{os.Remove(skillFile), syscall.Mkfifo(skillFile, 0o644)} },
		"a pipe in .lumen's place":   func() []error { return []error{os.RemoveAll(".lumen"), syscall.Mkfifo(".lumen", 0o644)} },
		"a hard link to other work":  func() []error { return []error{os.Remove(skillFile), os.Link("work/skills/keep", skillFile)} },
		"locked folders": func() []error {
			return []error{
				os.Symlink("../../../../work", ".lumen/skills/notes/guide/link"), os.Chmod(".lumen/skills/notes/guide/refs", 0),
				os.Chmod(".lumen/skills/notes/guide", 0o500), os.Chmod(".lumen/skills", 0o100), os.Chmod(".lumen", 0),
			}
		},
		"a leftover staging folder": func() []error {
			return []error{os.MkdirAll(".lumen/staging/planted", 0o755), os.Chmod(".lumen/staging", 0o500)}
		},
		".lumen links outside":   relink(".lumen", "../outside"),
		".lumen links inside":    relink(".lumen", "work"),
		".lumen links nowhere":   relink(".lumen", "../absent"),
		".lumen links to itself": relink(".lumen", ".lumen"),
		"skills links outside":   relink(".lumen/skills", "../../outside"),
		"skills links inside":    relink(".lumen/skills", "../work"),
		"staging links outside":  relink(".lumen/staging", "../../outside"),
		"an extension links":     relink(".lumen/skills/notes", "../../../outside"),
		"a file links outside":   relink(skillFile, "../../../../../outside/skills/keep"),
	}
	for name, tamper := range cases {
		t.Run(name, func(t *testing.T) {
			top := ordinaryUser(t)
			sandbox := filepath.Join(top, "sandbox")
			for _, dir := range []string{"outside/skills", "sandbox/work/skills"} {
				must(t, os.MkdirAll(filepath.Join(top, dir), 0o755), os.WriteFile(filepath.Join(top, dir, "keep"), []byte("mine"), 0o644))
			}
			materialize(t, sandbox)
			want := snapshot(t, top)
			back, err := os.Getwd()
			must(t, err, os.Chdir(sandbox))
			defer os.Chdir(back) //nolint:errcheck // No test reads the package's folder.
			must(t, tamper()...)
			materialize(t, sandbox)
			if diff := cmp.Diff(want, snapshot(t, top)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnAbandonedStagingLeavesTheOldTree(t *testing.T) {
	dir := t.TempDir()
	materialize(t, dir)
	want := snapshot(t, dir)
	tree, err := Stage(dir)
	must(t, err, tree.Add("new/skill/SKILL.md", nil))
	if tree.Add("../skills/notes/guide/extra.md", nil) == nil {
		t.Error("a name left the staging folder")
	}
	must(t, tree.Close())
	if diff := cmp.Diff(want, snapshot(t, dir)); diff != "" {
		t.Error(diff)
	}
}
