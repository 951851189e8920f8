package gateway_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

// pull runs `lumen skills pull` as a sandbox would, with no context and no certificate.
func (f *fixture) pull(t *testing.T, s gatewaytest.Session, dir string, args ...string) harness.Output {
	t.Helper()
	token := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte(s.Token+"\n"), 0o600))
	cmd := f.Worker("alpha").Command(t, append([]string{"skills", "pull", "--url", s.URL, "--token-file", token, dir}, args...)...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return harness.Run(t, cmd)
}

// tree returns the mode, and the content or the target, of all that is in a folder.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	all, root := map[string]string{}, os.DirFS(dir)
	must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		content, _ := fs.ReadFile(root, name)
		target, _ := fs.ReadLink(root, name)
		all[name] = info.Mode().String() + " " + string(content) + target
		return nil
	}))
	return all
}

func read(uri string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"` + uri + `"}}`
}

// pullAsOnDisk pulls a new session's skills into a folder, which must then equal what --skills writes.
func (f *fixture) pullAsOnDisk(t *testing.T, workspace string) (s gatewaytest.Session, pulled string) {
	t.Helper()
	s, pulled, local := gatewaytest.Open(t, f.Worker(workspace)).At(f.proxy), t.TempDir(), t.TempDir()
	f.Worker(workspace).MustCLI(t, "attempt", "start", "--skills", local, "--skills-layout", "claude,codex")
	if out := f.pull(t, s, pulled, "--skills-layout", "claude,codex"); out.Code != 0 {
		t.Fatalf("the pull gave %+v", out)
	}
	if diff := cmp.Diff(tree(t, local), tree(t, pulled)); diff != "" {
		t.Errorf("%.2000s", diff)
	}
	return s, pulled
}

func (f *fixture) realSkillsArriveAsOnDisk(t *testing.T) {
	for _, name := range []string{"aws-agents", "stripe"} {
		archive, err := os.ReadFile(harness.Corpus(t, "plugins/"+name+".zip"))
		must(t, err)
		receipt, err := f.Operator().ImportArchive(t.Context(), &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: name}}, archive, nil)
		must(t, err)
		f.Install(t, "gamma", receipt.GetVersionDigest())
	}
	if _, pulled := f.pullAsOnDisk(t, "gamma"); len(tree(t, pulled)) < 20 {
		t.Errorf("only %d files arrived", len(tree(t, pulled)))
	}
}

func (f *fixture) skillsArriveAsOnDisk(t *testing.T) {
	f.Provide(t, "beta", harness.Plugin{
		Name: "handbook", Skills: map[string]string{"refunds": "Ask first.\r\n", "returns": "Ünïcode.\n"},
		Files: map[string]string{"skills/refunds/references/100% sure.md": "Limits.\n", "skills/refunds/references/empty.md": ""},
	})
	s, pulled := f.pullAsOnDisk(t, "beta")
	want := tree(t, pulled)
	wantText(t, want[".lumen/skills/handbook/refunds/references/100% sure.md"], "-r-------- Limits.")

	const uri = "skill://handbook/refunds/SKILL.md"
	wantText(t, post(t, s, read(uri)).body, "Ask first.")
	wantText(t, post(t, f.open(t), read(uri)).body, "no such resource")

	f.Worker("beta").MustCLI(t, "attempt", "end", s.AttemptID)
	if out := f.pull(t, s, pulled); out.Code == 0 || !cmp.Equal(want, tree(t, pulled)) {
		t.Errorf("with a dead token, the pull gave %+v", out)
	}
}
