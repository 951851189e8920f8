package catalog_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// paste runs, in a shell, the first command that an earlier one printed as next.
func paste(t *testing.T, c *harness.Client, dir, printed, stdin string) string {
	t.Helper()
	_, next, _ := strings.Cut(printed, "\nNext\n")
	lines := strings.Split(next, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "  lumen ") })
	if i < 0 {
		t.Fatalf("no next command in:\n%s", printed)
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", lines[i])
	cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(stdin), append(c.Env(t), "PATH="+harness.Build(t, "lumen"))
	out := harness.Run(t, cmd)
	if out.Code != 0 {
		t.Fatalf("%s: %+v", lines[i], out)
	}
	return out.Stdout
}

func TestPastingEachNextCommandLeadsFromAURLToAnImport(t *testing.T) {
	docs := harness.NewMCPServer(t, "docs.example.com", harness.Echo(),
		harness.MCPTool{Name: "erase", Description: "Erases.\x1b[8m\U000e0041"},
		harness.MCPTool{Name: "remote", Schema: `{"type":"object","properties":{"a":{"$ref":"https://schemas.example.com/a.json"}}}`})
	login := harness.NewUpstream(t, "login.example.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	down := harness.NewUpstream(t, "down.example.com", http.NotFoundHandler(), func(server *httptest.Server) {
		server.Config.ConnState = func(conn net.Conn, _ http.ConnState) { conn.Close() }
	})
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{docs.Upstream, login, down}})
	dir := filepath.Join(t.TempDir(), "it's here")
	check(t, os.Mkdir(dir, 0o700))

	made := harness.Run(t, offline(t, dir, "new-agent-plugin", "--server", "My Docs="+docs.URL(),
		"--server", "login=https://login.example.com/mcp", "--server", "down=https://down.example.com/mcp"))
	discovered := paste(t, s.Operator(), dir, made.Stdout, "")
	wantWords(t, discovered, "My Docs: 2 tools", "refused remote", "login: needs a login", "down: is down")
	report := filepath.Join(dir, "my-docs.discovery.json")
	if readReport(t, report).Reviewed {
		t.Error("discovery marked its own report as reviewed")
	}

	reviewed := paste(t, s.Operator(), dir, discovered, "2\ny\n")
	wantWords(t, reviewed, `Erases.\u001b[8m\U000e0041`, "hidden-characters", "1 tool kept, 1 dropped")
	wantWords(t, paste(t, s.Operator(), dir, reviewed, ""), "Imported my-docs", "3 servers, 1 tool", "lumen catalog show sha256:")
	if tools := readReport(t, report).Tools; len(tools) != 1 || tools[0].Name != "echo" || len(docs.Calls()) > 0 {
		t.Errorf("the report has %v, and the server saw the calls %v", tools, docs.Calls())
	}
	if !slices.ContainsFunc(s.AuditEvents(t, &policyv1.ReadAuditRequest{}), func(e *policyv1.AuditEvent) bool {
		return strings.HasPrefix(e.GetAction(), "discovery.") && e.GetActor() == s.Operator().ID
	}) {
		t.Error("the discovery was not audited")
	}

	archive := filepath.Join(dir, "my-docs.zip")
	again := s.Operator().CLI(t, "discover-mcp", "--archive", archive, "--output", report)
	if wantWords(t, again.Stderr, "already exists"); !readReport(t, report).Reviewed {
		t.Error("a reviewed report was replaced")
	}
	none := s.Operator().CLI(t, "discover-mcp", "--archive", archive, "--server", "login", "--output", report+"2")
	if _, err := os.Stat(report + "2"); none.Code == 0 || err == nil {
		t.Errorf("with no server listed: %+v", none)
	}
}

func readReport(t *testing.T, path string) *agentplugin.Report {
	text, err := os.ReadFile(path)
	check(t, err)
	report, err := agentplugin.ParseReport(text)
	check(t, err)
	return report
}

func TestAReportIsUnchangedUntilItsReviewIsConfirmed(t *testing.T) {
	p := notes("notes", nil)
	unreviewed := bytes.Replace(p.Report(), []byte("true"), []byte("false"), 1)
	report, otherArchive := write(t, "notes.json", unreviewed), write(t, "other.zip", notes("other", nil).Archive())
	for words, c := range map[string]struct {
		stdin string
		flags []string
	}{
		"no answer came":    {"", nil},
		"not confirmed":     {"n\n", nil},
		"numbers from 1 to": {"7\ny\n", nil},
		"pass --yes":        {"y\n", []string{"--json"}},
		"matches no tool":   {"", []string{"--yes", "--drop", "main/ecko"}},
		"does not go with":  {"", []string{"--yes", "--archive", otherArchive}},
	} {
		cmd := offline(t, t.TempDir(), append([]string{"review-discovery", report}, c.flags...)...)
		cmd.Stdin = strings.NewReader(c.stdin)
		out := harness.Run(t, cmd)
		wantWords(t, out.Stderr, words)
		if now, err := os.ReadFile(report); err != nil || out.Code == 0 || !bytes.Equal(now, unreviewed) {
			t.Fatalf("%s: %+v left %s", words, out, now)
		}
	}
	out := harness.Run(t, offline(t, t.TempDir(), "review-discovery", report, "--yes", "--drop", "main/echo", "--json"))
	now, err := os.ReadFile(report)
	check(t, err)
	if wantWords(t, out.Stdout, digest.Bytes(now).String()); !readReport(t, report).Reviewed || len(readReport(t, report).Tools) > 0 {
		t.Errorf("confirmed, the report is %s", now)
	}
}

func TestANewPluginIsReproducibleAndHoldsNoRefusedServer(t *testing.T) {
	dir := t.TempDir()
	run := func(flags ...string) harness.Output {
		return harness.Run(t, offline(t, dir, append([]string{"new-agent-plugin"}, flags...)...))
	}
	for words, server := range map[string]string{
		"https://": "docs=http://mcp.example.com", "credential": "docs=https://mcp.example.com/?key=hunter2", "a name before": "https://mcp.example.com/?a=hunter2",
	} {
		out := run("--server", server)
		if left, _ := os.ReadDir(dir); out.Code == 0 || len(left) > 0 || strings.Contains(out.Stderr, "hunter2") || !strings.Contains(out.Stderr, words) {
			t.Errorf("%s: %+v left %v", server, out, left)
		}
	}
	flags := []string{"--server", "docs=https://mcp.example.com/?a=b,c", "--server", "b=https://b.example.com", "--json"}
	first, refused, forced := run(flags...), run(flags...), run(append(flags, "--force")...)
	if first.Code != 0 || refused.Code == 0 || forced != first {
		t.Errorf("got %+v, %+v and %+v", first, refused, forced)
	}
}

func TestCheckPrintsEmptyListsAndExitsZeroForAQuarantinedPackage(t *testing.T) {
	archive := write(t, "bare.zip", harness.Zip(map[string]string{"gemini-extension.json": "{}"}))
	out := harness.Run(t, offline(t, filepath.Dir(archive), "check-agent-plugin", "--archive", "bare.zip", "--json"))
	wantWords(t, out.Stdout, `"status": "quarantined"`, `"layout": "gemini"`, `"skills": []`, `"servers": []`, `"findings": []`)
	if out.Code != 0 || strings.Contains(out.Stdout, "version_digest") {
		t.Errorf("%+v", out)
	}
}

func TestFindingsOn500ScriptsFitOneScreen(t *testing.T) {
	files := map[string]string{"skills/guide/a\x1b[2J.md": "", "skills/guide/b.md": "\u202egnp.exe"}
	for i := range 500 {
		files[fmt.Sprintf("skills/guide/scripts/%d.sh", i)] = ""
	}
	archive := write(t, "notes.zip", notes("notes", files).Archive())
	brief := harness.Run(t, offline(t, t.TempDir(), "check-agent-plugin", "--archive", archive)).Stdout
	wantWords(t, brief, "code-dropped (500)", "and 498 more", `\u202egnp`, `a\u001b[2J.md`)
	if strings.Count(brief, "\n") > 30 || strings.ContainsAny(brief, "\x1b\u202e") {
		t.Errorf("too long, or not escaped:\n%q", brief)
	}
	if all := harness.Run(t, offline(t, t.TempDir(), "check-agent-plugin", "--archive", archive, "--all-findings")).Stdout; strings.Count(all, ".sh\n") != 500 {
		t.Errorf("--all-findings gave:\n%s", all)
	}
}

func TestImportTakesOnlyAbsoluteLocalFilesWithTheirDigests(t *testing.T) {
	good := notes("notes", nil).ImportArgs(t)
	for words, flags := range map[string][]string{
		"absolute path":    {"--archive", "notes.zip"},
		"of a local file":  {"--archive", "https://example.com/notes.zip"},
		"--mcp-discovery ": {"--mcp-discovery", "report.json"},
		"is a folder":      {"--archive", t.TempDir()},
		"does not exist":   {"--archive", filepath.Join(t.TempDir(), "absent.zip")},
		`"sha256:"`:        {"--archive-sha256", strings.Repeat("a", 64)},
		"is missing":       {"--archive-sha256", ""},
		"go together":      {"--mcp-discovery-sha256", ""},
		"source name":      {"--source-name", "My Notes"},
	} {
		out := harness.Run(t, offline(t, t.TempDir(), slices.Concat(good, flags)...))
		if wantWords(t, out.Stderr, words); out.Code != 2 {
			t.Errorf("%v: %+v", flags, out)
		}
	}
}
