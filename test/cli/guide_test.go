package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/test/harness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", name))
	must(t, err)
	return string(text)
}

// codeBlocks returns a page's fenced blocks in one language.
func codeBlocks(text, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// newcomer follows a page in an empty home folder.
type newcomer struct {
	t       *testing.T
	home    string
	env     []string
	offered []string
}

func (n *newcomer) shell(line string) *exec.Cmd {
	cmd := exec.Command("bash", "-c", "exec "+line)
	cmd.Dir, cmd.Env = n.home, n.env
	return cmd
}

// startDev adds the flags that keep the stack on loopback.
func (n *newcomer) startDev(line string, upstream *harness.Upstream) {
	t := n.t
	github, err := githubsim.Start(githubsim.Options{})
	must(t, err)
	t.Cleanup(github.Close)
	must(t, os.WriteFile(filepath.Join(n.home, "ca.pem"), harness.WebCA().CertPEM(), 0o600))
	log, err := os.Create(filepath.Join(n.home, "dev.log"))
	must(t, err)
	defer log.Close()
	cmd := n.shell(line + " --dev-route " + upstream.Host + "=" + upstream.Address + " --dev-route-ca ca.pem --github-base-url " + github.URL())
	cmd.Stdout, cmd.Stderr = log, log
	dev, err := child.Start(cmd, syscall.SIGKILL)
	must(t, err)
	t.Cleanup(func() { must(t, dev.Stop(syscall.SIGINT, time.Minute)) })
	harness.Eventually(t, "lumen dev is ready", func() bool {
		select {
		case <-dev.Done():
			t.Fatalf("lumen dev stopped:\n%s", child.Tail(log.Name()))
		default:
		}
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), "Lumen is running")
	})
}

// paste returns the line itself or, if it has gaps, the command that the last
// step offered in exactly that form.
func (n *newcomer) paste(line string) string {
	if !strings.Contains(line, "…") {
		return line
	}
	form := regexp.MustCompile("^  " + strings.ReplaceAll(regexp.QuoteMeta(line), "…", `\S+`) + "$")
	i := slices.IndexFunc(n.offered, form.MatchString)
	if i < 0 {
		n.t.Fatalf("the page says to paste\n  %s\nand the last step offered\n%s", line, strings.Join(n.offered, "\n"))
	}
	return n.offered[i]
}

// follow runs a block, answering yes when asked, and returns its last output.
func (n *newcomer) follow(block string) (output string) {
	for line := range strings.Lines(block) {
		line = strings.TrimSpace(line)
		if variable, ok := strings.CutPrefix(line, "export "); ok {
			n.env = append(n.env, variable)
			continue
		}
		cmd := n.shell(n.paste(line))
		cmd.Stdin = strings.NewReader("y\n")
		out := harness.Run(n.t, cmd)
		n.t.Logf("$ %s\n%s%s", line, out.Stdout, out.Stderr)
		if out.Code != 0 {
			n.t.Fatalf("exit code %d", out.Code)
		}
		_, offered, _ := strings.Cut(out.Stdout, "\nNext\n")
		n.offered, output = strings.Split(offered, "\n"), out.Stdout
	}
	return output
}

// connect starts the bridge as a client with this configuration would.
func (n *newcomer) connect(configuration string, options *mcp.ClientOptions) *mcp.ClientSession {
	var config struct {
		Servers map[string]struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		} `json:"mcpServers"`
	}
	must(n.t, json.Unmarshal([]byte(configuration), &config, json.RejectUnknownMembers(true)))
	server := config.Servers["lumen"]
	cmd := n.shell(server.Command + " " + strings.Join(server.Args, " "))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, options).Connect(n.t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(n.t, err)
	n.t.Cleanup(func() { session.Close() })
	return session
}

func TestTheGuideLeadsFromAServersURLToAnApprovedCall(t *testing.T) {
	t.Parallel()
	guide, _, _ := strings.Cut(page(t, "connect-an-agent.md"), "\n## Recipes")
	steps, configurations := codeBlocks(guide, "sh"), codeBlocks(guide, "json")
	if len(steps) != 5 || len(configurations) != 1 {
		t.Fatalf("the guide has %d steps and %d configurations; this test follows 5 and 1", len(steps), len(configurations))
	}
	server := harness.NewMCPServer(t, "mcp.example.com", harness.MCPTool{Name: "search"}, harness.MCPTool{Name: "delete"})
	bin := harness.Build(t, "lumen", "lumen-catalog", "lumen-policy", "lumen-egress", "lumen-github",
		"lumen-apis", "lumen-gateway", "lumen-console")
	n := &newcomer{t: t, home: t.TempDir()}
	n.env = append(child.Environ(), "HOME="+n.home, "XDG_CONFIG_HOME=", "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))

	n.startDev(strings.TrimSpace(steps[0]), server.Upstream)
	n.follow(steps[1])
	n.follow(steps[2])

	waiting := make(chan string, 100)
	session := n.connect(configurations[0], &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { waiting <- r.Params.Message },
	})
	listed, err := session.ListTools(t.Context(), nil)
	must(t, err)
	if len(listed.Tools) != 1 || !strings.Contains(guide, "`"+listed.Tools[0].Name+"`") {
		t.Fatalf("the client has the tools %v, and not the one that the guide names", listed.Tools)
	}
	answers := make(chan string, 2)
	ask := func(query string) {
		params := &mcp.CallToolParams{Name: listed.Tools[0].Name, Arguments: map[string]string{"query": query}}
		params.SetProgressToken(query)
		result, err := session.CallTool(t.Context(), params)
		text, _ := json.Marshal(result)
		answers <- fmt.Sprintf("%s %v", text, err)
	}
	want := func(from <-chan string, text string, sent int) {
		t.Helper()
		for deadline := time.After(time.Minute); ; {
			select {
			case got := <-from:
				if t.Log(got); !strings.Contains(got, text) {
					continue
				}
				if calls := server.Calls(); len(calls) != sent {
					t.Fatalf("the server has received %v, want %d calls", calls, sent)
				}
				return
			case <-deadline:
				t.Fatalf("the client was never told %q", text)
			}
		}
	}

	go ask("refunds")
	want(waiting, "Waiting for a person", 0)
	n.follow(steps[3])
	want(answers, "refunds", 1)

	if listing := n.follow(steps[4]); !strings.Contains(listing, "succeeded") {
		t.Errorf("the call is not on record:\n%s", listing)
	}
	go ask("invoices")
	want(answers, "invoices", 2)
}
