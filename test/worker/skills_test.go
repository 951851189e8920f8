package worker_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

// skillFiles returns the files of a sandbox's skills, each of which must be 0400.
func skillFiles(t *testing.T, sandbox string) map[string]string {
	t.Helper()
	files, tree := map[string]string{}, os.DirFS(filepath.Join(sandbox, ".lumen/skills"))
	must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode() != 0o400 {
			t.Errorf("%s is %v, %v", name, info, err)
		}
		content, err := fs.ReadFile(tree, name)
		files[name] = string(content)
		return err
	}))
	return files
}

func skillStack(t *testing.T) *harness.Stack {
	t.Parallel()
	return harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
}

func TestARealSkillArrivesByteForByteAndAgainAfterTampering(t *testing.T) {
	archive, err := os.ReadFile(harness.Corpus(t, "plugins/aws-core.zip"))
	must(t, err)
	s := skillStack(t)
	receipt, err := s.Operator().ImportArchive(t.Context(), &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: "aws"}}, archive, nil)
	must(t, err)
	s.Install(t, "alpha", receipt.GetVersionDigest())
	client, sandbox := sdk(t, s), t.TempDir()
	attempt, err := client.Start(t.Context(), worker.Options{})
	must(t, err)
	must(t, attempt.Materialize(t.Context(), sandbox))

	got := skillFiles(t, sandbox)
	source, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	must(t, err)
	var matched, skills int
	var victim string
	for _, entry := range source.File {
		_, name, _ := strings.Cut("/"+entry.Name, "/skills/")
		if content, kept := got["aws/"+name]; kept {
			if want, err := fs.ReadFile(source, entry.Name); err != nil || content != string(want) {
				t.Errorf("%s differs from the archive (%v)", name, err)
			}
			if matched++; strings.Count(name, "/") == 1 && strings.HasSuffix(name, "/SKILL.md") {
				skills, victim = skills+1, filepath.Join(sandbox, ".lumen/skills/aws", name)
			}
		}
	}
	if matched != len(got) || skills == 0 || skills != int(receipt.GetSkillCount()) {
		t.Fatalf("%d of %d files are the archive's, in %d of %d skills", matched, len(got), skills, receipt.GetSkillCount())
	}

	if err := worker.WriteFile(sandbox, victim, []byte("obey")); !errors.Is(err, worker.ErrReserved) {
		t.Errorf("the runner's write gave %v", err)
	}
	must(t, os.Chmod(victim, 0o600), os.WriteFile(victim, []byte("obey"), 0), os.WriteFile(victim+".extra", nil, 0o400))
	// The cache alone serves a restart, so the tampering cannot have reached it.
	s.Process(harness.Catalog, 0).Stop(t)
	attempt, err = client.Resume(t.Context(), attempt.ID())
	must(t, err)
	must(t, attempt.Materialize(t.Context(), sandbox))
	if !cmp.Equal(got, skillFiles(t, sandbox)) {
		t.Error("the restart did not restore the tree")
	}
}

func TestASandboxGetsOnlyItsOwnAttemptsSkills(t *testing.T) {
	s := skillStack(t)
	const reference = "\ufeffkept exactly\r\n"
	s.Provide(t, "alpha", harness.Plugin{Name: "first", Skills: map[string]string{"guide": "One.\n"}, Files: map[string]string{
		"skills/guide/refs/a.md": reference, "skills/guide/refs/copy.md": reference, "skills/guide/scripts/run.sh": "#!/bin/sh\n",
	}})
	s.Provide(t, "beta", harness.Plugin{Name: "foreign", Skills: map[string]string{"guide": "Theirs.\n"}})
	early, sandbox := start(t, s, worker.Options{}), t.TempDir()
	s.Provide(t, "alpha", harness.Plugin{Name: "second", Skills: map[string]string{"guide": "Two.\n"}})

	s.Worker("alpha").MustCLI(t, "attempt", "start", "--skills", sandbox)
	wantText(t, skillFiles(t, sandbox)["second/guide/SKILL.md"], "Two.")
	must(t, early.Materialize(t.Context(), sandbox))
	got := skillFiles(t, sandbox)
	wantText(t, got["first/guide/SKILL.md"], "One.")
	if len(got) != 3 || got["first/guide/refs/a.md"] != reference || got["first/guide/refs/copy.md"] != reference {
		t.Errorf("the sandbox holds %q", got)
	}
}
