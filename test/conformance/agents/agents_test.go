//go:build agents

// Package agents_test follows the recipes of docs/connect-an-agent.md with the real Claude Code and Codex.
// Run it with make agents, which installs them and cuts the network off.
package agents_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) {
	if addresses, err := net.InterfaceAddrs(); err != nil || len(addresses) > 2 {
		fmt.Println("the agents run only where loopback is the whole network; use make agents")
		os.Exit(1)
	}
	harness.Main(m)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// recipe returns the commands under a heading of the guide.
func recipe(t *testing.T, heading string) string {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs/connect-an-agent.md"))
	must(t, err)
	block := regexp.MustCompile("(?s)### " + heading + "\n\n```sh\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("the guide has no recipe for %s", heading)
	}
	return string(block[1])
}

// user has a home folder and a project, and agents that know only the scripted model.
type user struct {
	project string
	env     []string
	model   *model
}

func newUser(t *testing.T, s *harness.Stack) *user {
	u, home := &user{project: t.TempDir(), model: &model{}}, t.TempDir()
	api := httptest.NewServer(u.model)
	t.Cleanup(api.Close)
	bin := filepath.Join(home, "bin")
	claude, _ := filepath.Glob(filepath.Join(harness.Root(), "test/conformance/agents/node_modules/@anthropic-ai/claude-code-linux-*/claude"))
	if len(claude) == 0 {
		t.Fatal("Claude Code is not installed; use make agents")
	}
	// The guide's worker, dev-worker, is this stack's.
	lumen := fmt.Sprintf("#!/bin/bash\nLUMEN_CONFIG=%q exec %q \"${@/dev-worker/%s}\"\n",
		s.ContextsFile(), filepath.Join(harness.Build(t, "lumen"), "lumen"), s.Worker("alpha").Context(t))
	codex := fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
chatgpt_base_url = "%s/"
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "%[1]s/v1"
`, api.URL)
	must(t, os.Mkdir(bin, 0o755), os.Symlink(claude[0], filepath.Join(bin, "claude")), os.WriteFile(filepath.Join(bin, "lumen"), []byte(lumen), 0o755),
		os.Mkdir(filepath.Join(home, ".codex"), 0o755), os.WriteFile(filepath.Join(home, ".codex/config.toml"), []byte(codex), 0o644))
	u.env = []string{
		"HOME=" + home, "PATH=" + bin + ":" + filepath.Join(harness.Root(), "test/conformance/agents/node_modules/.bin") + ":" + os.Getenv("PATH"),
		"ANTHROPIC_BASE_URL=" + api.URL, "ANTHROPIC_API_KEY=none",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
	}
	return u
}

func (u *user) run(t *testing.T, script string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-ec", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.project, u.env, time.Second
	output, err := cmd.CombinedOutput()
	if t.Logf("%s\n%s", script, output); err != nil {
		t.Fatal(err)
	}
}

func TestTheRecipesGiveRealAgentsTheirToolsAndSkills(t *testing.T) {
	server := harness.NewMCPServer(t, "mcp.example.com", harness.MCPTool{
		Name: "search", Schema: `{"type":"object","anyOf":[{"properties":{"filter[id]":{"type":"string"}},"required":["filter[id]"]}]}`,
	})
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{server.Upstream}})
	plugin := server.Plugin("docs")
	plugin.Skills = map[string]string{"plain": "Read on."}
	plugin.Files = map[string]string{
		"skills/marked/SKILL.md": "\ufeff---\r\nname: marked\r\ndescription: The marked skill.\r\n---\r\nRead on.",
		"skills/active/SKILL.md": "---\nname: active\ndescription: The active skill.\nallowed-tools: Bash(touch *)\n---\nLoaded !`touch ran`",
	}
	s.Provide(t, "alpha", plugin)
	s.GrantStanding(t, "alpha", plugin.ToolID("search"), 10)

	for _, agent := range []string{"Claude Code", "Codex"} {
		t.Run(agent, func(t *testing.T) {
			u, before := newUser(t, s), len(server.Calls())
			u.run(t, recipe(t, agent))
			for _, skill := range []string{"plain", "marked", "active"} {
				// Both agents list a skill on a line of its own. Codex leaves its description out.
				if !strings.Contains(u.model.sawAll(), `\n- `+skill+":") {
					t.Errorf("the model was not told of the skill %s", skill)
				}
			}
			if calls := server.Calls()[before:]; len(calls) != 1 || !strings.Contains(fmt.Sprint(calls), `{"filter[id]":"refunds"}`) {
				t.Errorf("the server received %v", calls)
			}
		})
	}

	t.Run("Claude Code runs a skill's command from a bare link, and not from the layout", func(t *testing.T) {
		u := newUser(t, s)
		u.run(t, `lumen mcp --stdio --context dev-worker --skills . --skills-layout claude </dev/null
			claude -p /active
			test ! -e ran
			ln -sfn ../../.lumen/skills/docs/active .claude/skills/active
			claude -p /active
			test -e ran`)
		if !strings.Contains(u.model.sawAll(), "Loaded ! `touch ran`") {
			t.Error("the model was not given the skill")
		}
	})
}
