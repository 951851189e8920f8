package gateway_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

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

func (f *fixture) skillsArriveAsOnDisk(t *testing.T) {
	f.Provide(t, "beta", harness.Plugin{
		Name: "handbook", Skills: map[string]string{"refunds": "Ask first.\r\n", "returns": "Ünïcode.\n"},
		Files: map[string]string{"skills/refunds/references/100% sure.md": "Limits.\n", "skills/refunds/references/empty.md": ""},
	})
	s, pulled, local := gatewaytest.Open(t, f.Worker("beta")).At(f.proxy), t.TempDir(), t.TempDir()
	f.Worker("beta").MustCLI(t, "attempt", "start", "--skills", local, "--skills-layout", "claude,codex")
	if out := f.pull(t, s, pulled, "--skills-layout", "claude,codex"); out.Code != 0 {
		t.Fatalf("the pull gave %+v", out)
	}
	want := tree(t, local)
	wantText(t, want[".lumen/skills/handbook/refunds/references/100% sure.md"], "-r-------- Limits.")
	if diff := cmp.Diff(want, tree(t, pulled)); diff != "" {
		t.Error(diff)
	}

	const uri = "skill://handbook/refunds/SKILL.md"
	wantText(t, post(t, s, read(uri)).body, "Ask first.")
	wantText(t, post(t, f.open(t), read(uri)).body, "no such resource")

	f.Worker("beta").MustCLI(t, "attempt", "end", s.AttemptID)
	if out := f.pull(t, s, pulled); out.Code == 0 || !cmp.Equal(want, tree(t, pulled)) {
		t.Errorf("with a dead token, the pull gave %+v", out)
	}
}
