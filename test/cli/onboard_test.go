package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/harness"
)

// wantPrinted runs the CLI, and checks its exit code and that its output meets each pattern.
func wantPrinted(t *testing.T, c *harness.Client, code int, command string, patterns ...string) string {
	t.Helper()
	out := c.CLI(t, strings.Fields(command)...)
	for _, pattern := range append(patterns, "") {
		if out.Code != code || !regexp.MustCompile("(?m)"+pattern).MatchString(out.Stdout+out.Stderr) {
			t.Fatalf("lumen %s: want code %d and %q, got %d:\n%s%s", command, code, pattern, out.Code, out.Stdout, out.Stderr)
		}
	}
	return out.Stdout
}

// offeredCommand returns the command that some output offers, without "lumen" and its context.
func offeredCommand(t *testing.T, output, name string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^  lumen (?:--context \S+ )?(` + name + ` .*)$`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("%s is not offered in:\n%s", name, output)
	}
	return match[1]
}

func saved(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestARepositoryIsBroughtInAtOnce(t *testing.T) {
	t.Parallel()
	s, dir := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}}), t.TempDir()
	operator := s.Operator()
	reviewer := s.NewIdentity(t, "people/lead", "reviewer", "alpha", "beta")
	files := map[string]string{
		"repo-main/plugins/broken/.claude-plugin/plugin.json": "{",
		"repo-main/plugins/docs/.claude-plugin/plugin.json":   `{"name":"docs","mcpServers":{"main":{"url":"https://mcp.example.com/mcp"}}}`,
	}
	for i := range 120 {
		root := fmt.Sprintf("repo-main/plugins/p%03d/", i)
		files[root+".claude-plugin/plugin.json"], files[root+"skills/guide/SKILL.md"] = `{"name":"x"}`, "---\ndescription: Guides.\n---\n"
	}
	zipped := harness.Zip(files)
	report := harness.Report(zipped, harness.PluginServer{Name: "main", Tools: []harness.MCPTool{
		{Name: "get_page"}, {Name: "get_link", Schema: `{"type":"object","properties":{"n":{"minimum":"ten"}}}`}, {Name: "delete"},
	}})
	archive := " --archive " + saved(t, filepath.Join(dir, "repo.zip"), zipped) + " --archive-sha256 " + digest.Bytes(zipped).String()
	docs := " --plugin-root plugins/docs --mcp-discovery " + saved(t, filepath.Join(dir, "docs.json"), report) +
		" --mcp-discovery-sha256 " + digest.Bytes(report).String()
	fleet := filepath.Join(dir, "fleet.yaml")

	wantPrinted(t, operator, 0, "check-agent-plugin --all"+archive, `^122 plugins`, `^repo-main/plugins/p119 +p119 +reviewable +claude +1 +0`,
		`^repo-main/plugins/broken is rejected\n  \[PACKAGE_REJECTED\]`)
	var all struct {
		Plugins []struct {
			Status  string
			Version string `json:"version_digest"`
		}
	}
	if err := json.Unmarshal([]byte(wantPrinted(t, operator, 0, "check-agent-plugin --all --json"+archive)), &all); err != nil ||
		len(all.Plugins) != 122 || all.Plugins[0].Status != "rejected" {
		t.Fatalf("got %+v, %v", all, err)
	}

	// One plugin that would be refused, or an unclear flag, imports none.
	several := "import-agent-plugin" + archive + " --plugin-root plugins/p000"
	wantPrinted(t, operator, 2, several+" --plugin-root plugins/broken", `PACKAGE_REJECTED`, `plugins/broken: `)
	wantPrinted(t, operator, 2, several+" --plugin-root plugins/p001 --source-name p000", `would both be named p000`)
	wantPrinted(t, operator, 2, "import-agent-plugin --source-name x"+archive+" --plugin-root a --plugin-root b", `belongs to one of them`)
	wantPrinted(t, operator, 0, "catalog list", `^No versions`)

	several += docs + " --plugin-root plugins/p001 --source-name second"
	out := wantPrinted(t, operator, 0, several, `^p000 +imported +reviewable +1 +0 +0 +`+all.Plugins[2].Version, `^docs +imported .* 3 `, `^second `)
	wantPrinted(t, operator, 0, several, `^docs +unchanged`)

	add := strings.NewReplacer("fleet.yaml", fleet, "WORKSPACES", "alpha,beta").Replace(offeredCommand(t, out, "fleet add"))
	wantPrinted(t, operator, 2, add+" --tool got*", `--tool got\* picks no tool`)
	if _, err := os.Stat(fleet); err == nil {
		t.Fatal("a refused addition wrote the file")
	}
	wantPrinted(t, operator, 0, add+" --tool get_* --read-only --max-calls 9 --ttl 36h", `^docs .* 2 of 3$`)
	wantPrinted(t, operator, 0, "fleet add "+fleet+" docs --workspaces beta,alpha --tool docs/main/delete --timeout 2m", `^docs .* 3 of 3$`)
	out = wantPrinted(t, reviewer, 0, "plan "+fleet, `^  \+ enable docs/main/get_page at mcp.example.com, read-only$`,
		`^  \+ enable docs/main/delete at mcp.example.com, timeout 2m0s$`, `minimum.*\n    in docs/main/get_link\n\n`,
		`^Listing afterwards in 2 workspaces: alpha, beta\n  3 tools, about \d+ B`)
	wantPrinted(t, reviewer, 0, offeredCommand(t, out, "apply"), `^2 applied`)
	wantPrinted(t, reviewer, 0, "tool list --extension docs", `^The listing of beta is `+regexp.MustCompile(`3 tools, .*`).FindString(out))

	s.Disable(t, "beta", "docs/main/delete")
	exported := filepath.Join(dir, "exported.yaml")
	wantPrinted(t, reviewer, 0, "fleet export -o "+exported)
	wantPrinted(t, reviewer, 2, "fleet export -o "+exported, `already exists`)
	wantPrinted(t, reviewer, 0, "plan "+exported, `^No change in 2 workspaces`)
	wantPrinted(t, reviewer, 0, "fleet export", `extension: second\n.*\n    workspaces: \[alpha, beta\]`, `read_only: true`, `ttl: 36h$`)
	wantPrinted(t, reviewer, 0, "tool show docs/main/get_link -w alpha", `^Warnings\n.*minimum`, `declares no credential`)

	// The same plugin from an archive in which another has changed.
	files["repo-main/README.md"] = "New."
	header := &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: "p000"}, PluginRoot: "plugins/p000"}
	if _, err := operator.ImportArchive(t.Context(), header, harness.Zip(files), nil); err != nil {
		t.Fatal(err)
	}
	const unchanged = `The kept content is unchanged.*\n.*still resets the tools`
	wantPrinted(t, reviewer, 0, "preview p000 -w alpha", unchanged)
	wantPrinted(t, reviewer, 0, "catalog show p000 -w alpha", unchanged)
	wantPrinted(t, operator, 0, "fleet add "+fleet+" p000 --workspaces alpha,beta")
	wantPrinted(t, reviewer, 0, "plan "+fleet, unchanged)
}
