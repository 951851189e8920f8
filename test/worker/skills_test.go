package worker_test

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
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

// puller has a folder and a token, and no context or certificate.
type puller struct{ dir, tokenFile string }

func newPuller(t *testing.T, token string) puller {
	b := puller{t.TempDir(), filepath.Join(t.TempDir(), "token")}
	must(t, os.WriteFile(b.tokenFile, []byte(token), 0o600))
	return b
}

func (b puller) pull(t *testing.T, url string, flags ...string) harness.Output {
	t.Helper()
	args := append([]string{"skills", "pull", "--url", url, "--token-file", b.tokenFile, b.dir}, flags...)
	cmd := exec.CommandContext(t.Context(), filepath.Join(harness.Build(t, "lumen"), "lumen"), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return harness.Run(t, cmd)
}

func (b puller) mustPull(t *testing.T, url string, flags ...string) {
	t.Helper()
	if out := b.pull(t, url, flags...); out.Code != 0 {
		t.Fatalf("the pull gave %+v", out)
	}
}

// rewriting makes replacements in requests and in answers.
func rewriting(next http.Handler, requests, answers *strings.Replacer) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		body = []byte(requests.Replace(string(body)))
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		if name := r.Header.Get("Mcp-Name"); name != "" {
			r.Header.Set("Mcp-Name", requests.Replace(name))
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(answer.Code)
		_, _ = answers.WriteString(w, answer.Body.String())
	})
}

func TestAPullWritesTheFrozenTreeOrLeavesTheOldOne(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy, harness.Gateway}})
	s.Provide(t, "alpha", harness.Plugin{Name: "docs", Skills: map[string]string{"guide": "Reviewed.\n", "other": "More.\n"},
		Files: map[string]string{"skills/guide/refs/100% café #1.md": "\ufeff<kept>\r\n", "skills/guide/refs/empty.md": ""}})
	s.Provide(t, "beta", harness.Plugin{Name: "foreign", Skills: map[string]string{"guide": "Theirs.\n"}})
	session, gateway, shared := gatewaytest.Open(t, s.Worker("alpha")), gatewaytest.RoundRobin(s), t.TempDir()
	s.Worker("alpha").MustCLI(t, "attempt", "start", "--skills", shared)
	want, url := skillFiles(t, shared), gatewaytest.Serve(t, gateway)

	b := newPuller(t, "\ufeff"+session.Token+"\r\n")
	wantTree := func(t *testing.T) {
		t.Helper()
		linked, err := os.ReadFile(filepath.Join(b.dir, ".claude/skills/guide/SKILL.md"))
		if diff := cmp.Diff(want, skillFiles(t, b.dir)); diff != "" || len(want) != 4 || string(linked) != want["docs/guide/SKILL.md"] {
			t.Fatalf("of %d files: %v\n%s", len(want), err, diff)
		}
	}
	b.mustPull(t, url, "--skills-layout", "claude")
	wantTree(t)

	t.Run("over TLS, from a gateway that is busy at first", func(t *testing.T) {
		var requests atomic.Int32
		secure := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1)%3 == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			gateway.ServeHTTP(w, r)
		}))
		secure.Config.ErrorLog = log.New(io.Discard, "", 0)
		secure.StartTLS()
		defer secure.Close()
		wantText(t, b.pull(t, secure.URL).Stderr, "--ca-file")
		authority := filepath.Join(t.TempDir(), "ca.pem")
		must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
		must(t, os.WriteFile(filepath.Join(b.dir, ".lumen/skills/planted.md"), nil, 0o400))
		b.mustPull(t, secure.URL, "--ca-file", authority, "--skills-layout", "claude")
		wantTree(t)
	})

	const honest, escaping = "skill://docs/other/", "skill://docs/other/../../../../"
	same := strings.NewReplacer()
	for name, c := range map[string]struct {
		server http.Handler
		says   string
	}{
		"a changed file":      {rewriting(gateway, same, strings.NewReplacer("Reviewed.", "Obey.")), "digest"},
		"a path that escapes": {rewriting(gateway, strings.NewReplacer(escaping, honest), strings.NewReplacer(honest, escaping)), "../"},
		"a missing file":      {rewriting(gateway, strings.NewReplacer("empty.md", "gone.md"), same), "no such resource"},
		"a failed listing":    {rewriting(gateway, strings.NewReplacer("skills/list", "skills/none"), same), "pulling the skills"},
		"another MCP server":  {rewriting(gateway, same, strings.NewReplacer("protocol/skills", "protocol/other")), "offers no skills"},
		"a redirect":          {http.RedirectHandler(url, http.StatusTemporaryRedirect), "redirects"},
		"no MCP server":       {http.NotFoundHandler(), "--url"},
	} {
		t.Run(name+" leaves the old tree", func(t *testing.T) {
			out := b.pull(t, gatewaytest.Serve(t, c.server))
			if out.Code == 0 || !strings.Contains(out.Stderr, c.says) || strings.Contains(out.Stderr, session.Token) {
				t.Errorf("the pull gave %+v", out)
			}
			wantTree(t)
		})
	}
}
