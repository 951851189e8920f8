//go:build conformance

package conformance_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

func TestOthersClientsWorkThroughTwoGateways(t *testing.T) {
	k := bridgetest.StartKindsWithGateways(t, 2)
	proxy := gatewaytest.Serve(t, gatewaytest.RoundRobin(k.Stack))

	t.Run("the TypeScript SDK", func(t *testing.T) {
		s := gatewaytest.Open(t, k.Worker("alpha"))
		wantApprovedCalls(t, k, bridgeJob{URL: proxy, Token: s.Token}, nil)
		k.WantSent(t, 1)
	})

	t.Run("the Inspector", func(t *testing.T) {
		inspect := func(s gatewaytest.Session, want string, args ...string) {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), "node", append([]string{
				"index.js", proxy, "--transport", "http", "--header", "Authorization: Bearer " + s.Token, "--method",
			}, args...)...)
			// It finds its own package.json only from this folder.
			cmd.Dir, cmd.Env = "node_modules/@modelcontextprotocol/inspector-cli/build", []string{"PATH=" + os.Getenv("PATH")}
			if out := harness.Run(t, cmd); out.Code != 0 || !strings.Contains(out.Stdout, want) {
				t.Errorf("%v: want %q, got %+v", args, want, out)
			}
		}
		k.GrantStanding(t, "alpha", "notes/main/echo", 2)
		plain, searching := gatewaytest.Open(t, k.Worker("alpha")), gatewaytest.Open(t, k.Worker("alpha"), "--search")
		inspect(plain, "pets__getPet", "tools/list")
		inspect(plain, "inspected", "tools/call", "--tool-name", "notes__main__echo", "--tool-arg", "text=inspected")
		inspect(plain, "skill://notes/guide/SKILL.md", "resources/list")
		inspect(plain, "name: guide", "resources/read", "--uri", "skill://notes/guide/SKILL.md")
		inspect(searching, "pets__getPet", "tools/call", "--tool-name", "find_tools", "--tool-arg", "query=read a pet", "limit=1")
		inspect(searching, "searched", "tools/call", "--tool-name", "call_tool",
			"--tool-arg", "name=notes__main__echo", `arguments={"text":"searched"}`)
	})
}

// serverScenario is one of @modelcontextprotocol/conformance's, for servers.
type serverScenario struct {
	name      string
	revisions []string
	// inapplicable names the checks that need a feature which Lumen does not offer.
	inapplicable []string
}

// serverScenarios leaves out those of prompts, completion, logging, sampling, elicitation, tasks, subscriptions to
// resources and resumable streams; those that read resources under fixed URIs; and those that want an upstream's
// progress, header annotations or whole schema passed on.
func serverScenarios() []serverScenario {
	stateless, older := []string{statelessRevision}, []string{"2025-06-18", "2025-11-25"}
	latest := []string{"2025-11-25", statelessRevision}
	return []serverScenario{
		{name: "server-initialize", revisions: older},
		{name: "server-session-lifecycle", revisions: older},
		{name: "ping", revisions: older},
		// These two need a tool that demands a capability of its client.
		{name: "server-stateless", revisions: stateless, inapplicable: []string{
			"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400",
		}},
		{name: "http-header-validation", revisions: stateless},
		{name: "caching", revisions: stateless, inapplicable: []string{"sep-2549-prompts-list-caching-hints"}},
		{name: "dns-rebinding-protection", revisions: latest},
		{name: "server-sse-multiple-streams", revisions: latest},
		{name: "tools-list", revisions: latest},
		{name: "tools-call-simple-text", revisions: latest},
		{name: "tools-call-image", revisions: latest},
		{name: "tools-call-audio", revisions: latest},
		{name: "tools-call-embedded-resource", revisions: latest},
		{name: "tools-call-mixed-content", revisions: latest},
		{name: "tools-call-error", revisions: latest},
		{name: "resources-list", revisions: latest},
		{name: "sep-2164-resource-not-found", revisions: stateless},
		{name: "sep-2640-skills-enumeration", revisions: stateless},
		{name: "sep-2640-skills-manifest", revisions: stateless},
	}
}

// suiteTools are the tools that the scenarios call.
func suiteTools() (tools []harness.MCPTool) {
	text, image := &mcp.TextContent{Text: "Some text."}, &mcp.ImageContent{Data: []byte("image"), MIMEType: "image/png"}
	resource := &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "test://note", MIMEType: "text/plain", Text: "A note."}}
	for name, content := range map[string][]mcp.Content{
		"simple_text": {text}, "error_handling": {text}, "logging_tool": {text}, "streaming_elicitation": {text},
		"image_content": {image}, "audio_content": {&mcp.AudioContent{Data: []byte("sound"), MIMEType: "audio/wav"}},
		"embedded_resource": {resource}, "multiple_content_types": {text, image, resource},
	} {
		tools = append(tools, harness.MCPTool{
			Name: "test_" + name, Handler: func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: content, IsError: name == "error_handling"}, nil
			},
		})
	}
	return tools
}

// forSuite adds the token, which the suite cannot send, and gives its fixed tool names their prefix.
func forSuite(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		body = bytes.ReplaceAll(body, []byte(`"name":"test_`), []byte(`"name":"suite__main__test_`))
		if name := r.Header.Get("Mcp-Name"); strings.HasPrefix(name, "test_") {
			r.Header.Set("Mcp-Name", "suite__main__"+name)
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Header.Set("Authorization", "Bearer "+token)
		next.ServeHTTP(w, r)
	})
}

func TestTheConformanceSuitesServerScenariosThroughTwoGateways(t *testing.T) {
	server := harness.NewMCPServer(t, "mcp.example.com", suiteTools()...)
	front := http.NewServeMux()
	url := gatewaytest.Serve(t, front)
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Gateway},
		Replicas: map[harness.Service]int{harness.Gateway: 2}, Upstreams: []*harness.Upstream{server.Upstream},
		Flags: map[harness.Service][]string{harness.Gateway: {"--allow-origin", strings.TrimSuffix(url, "/mcp")}},
	})
	plugin := server.Plugin("suite")
	plugin.Files = map[string]string{"skills/guide/references/more.md": "More.\n"}
	s.Provide(t, "alpha", plugin)
	for _, tool := range suiteTools() {
		s.GrantStanding(t, "alpha", plugin.ToolID(tool.Name), 100)
	}
	front.Handle("/", forSuite(gatewaytest.Open(t, s.Worker("alpha")).Token, gatewaytest.RoundRobin(s)))

	for _, sc := range serverScenarios() {
		for _, revision := range sc.revisions {
			t.Run(sc.name+" "+revision, func(t *testing.T) {
				before := len(server.Calls())
				sc.run(t, url, revision)
				// The suite would take a refusal of Lumen's for the text or the error that it expects.
				if sent := len(server.Calls()) - before; strings.HasPrefix(sc.name, "tools-call") && sent != 1 {
					t.Errorf("the server got %d calls", sent)
				}
			})
		}
	}
}

func (sc serverScenario) run(t *testing.T, url, revision string) {
	results := t.TempDir()
	out := harness.Run(t, peerCommand(t, "conformance", "server", "--url", url, "--scenario", sc.name,
		"--spec-version", revision, "--force", "--timeout", "120000", "--output-dir", results))
	files, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	if len(files) != 1 {
		t.Fatalf("the suite wrote no checks: %+v", out)
	}
	text, _ := os.ReadFile(files[0])
	var checks []struct{ ID, Status string }
	decodeOutput(t, string(text), &checks)
	var passed int
	var faulted []string
	for _, check := range checks {
		switch check.Status {
		case "SUCCESS":
			passed++
		case "FAILURE", "WARNING":
			faulted = append(faulted, check.ID)
		}
	}
	if passed == 0 || !slices.Equal(faulted, sc.inapplicable) {
		t.Errorf("%d checks passed and %q did not:\n%s%s", passed, faulted, out.Stdout, out.Stderr)
	}
	t.Logf("%d checks passed", passed)
}
