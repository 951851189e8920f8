// Package lifecycle_test starts, restarts, rotates and watches the real services.
package lifecycle_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/dev/localstack"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/gateway/gatewaytest"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	echoTool  = "notes/main/echo"
	itemTool  = "billing/openapi:get"
	issueTool = "github.read_issue"
	anIssue   = `{"repository":"` + harness.Repository + `","issue":7}`

	// private is in a GitHub issue, and credential in a connection.
	private, credential = "private-words", "the-billing-token"

	connections = `connections:
  - {name: billing, url: "https://api.example.com", workspaces: [alpha], auth: {bearer: {token_file: token}}}`
	billing = `openapi: 3.0.3
info: {title: Billing, version: "1"}
servers: [{url: "https://api.example.com"}]
paths:
  /items/{id}:
    get: {operationId: get, parameters: [{name: id, in: path, required: true, schema: {type: string}}]}`
)

func text(words string) string { return `{"text":"` + words + `"}` }
func item(id string) string    { return `{"path":{"id":"` + id + `"}}` }

// site runs all seven services, and a server for each of the three that call out.
type site struct {
	*harness.Stack
	server *harness.MCPServer
	api    *harness.Upstream
}

func startSite(t *testing.T, o harness.Options) *site {
	s := &site{
		server: harness.NewMCPServer(t, "mcp.example.com"),
		api:    harness.NewUpstream(t, "api.example.com", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})),
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(credential), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "connections.yaml"), []byte(connections), 0o600))
	o.Services, o.Upstreams = localstack.Services(), []*harness.Upstream{s.server.Upstream, s.api}
	o.Env = map[harness.Service][]string{harness.APIs: {"LUMEN_CONNECTIONS_FILE=" + filepath.Join(dir, "connections.yaml")}}
	s.Stack = harness.Start(t, o)
	s.GitHubSim.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 7, Title: private})
	return s
}

// provide lets alpha call the three tools with no reviewer, and returns the MCP plugin's version.
func (s *site) provide(t *testing.T) string {
	s.InstallAndEnable(t, "alpha", "github")
	header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: tool.Extension(itemTool)}, Profile: "extended"}
	receipt, err := s.Operator().ImportOpenAPI(t.Context(), header, []byte(billing))
	check(t, err)
	enable, err := harness.EnableRequest(s.Install(t, "alpha", receipt.GetVersionDigest()), itemTool)
	check(t, err)
	enable.Connection = "billing"
	harness.Ask(t, s.Reviewer("alpha").Installations.EnableTool, enable)
	version := s.Provide(t, "alpha", s.server.Plugin("notes")).GetVersionDigest()
	s.GrantStanding(t, "alpha", echoTool, 1_000_000)
	s.GrantStanding(t, "alpha", itemTool, 1_000_000)
	return version
}

// wantAnswer sends a request, and wants 200 and some words in the answer.
func wantAnswer(send func(*http.Request) (*http.Response, error), request *http.Request, words string) error {
	response, err := send(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(body), words)) {
		err = fmt.Errorf("%s: %.500s", response.Status, body)
	}
	return err
}

// callAtGateway calls the echo tool once, and wants it to succeed.
func callAtGateway(ctx context.Context, session gatewaytest.Session, words string) error {
	message := `{"jsonrpc":"2.0","id":"` + words + `","method":"tools/call","params":{"name":"notes__main__echo","arguments":` +
		text(words) + `}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, session.URL, strings.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	return wantAnswer(session.RoundTrip, request, `"lumen/outcome":"succeeded"`)
}

// browser has the cookies of one visitor to the console.
type browser struct {
	http.Client
	// link signs alpha's reviewer in.
	link *url.URL
}

func (s *site) newBrowser(t *testing.T) *browser {
	var opened struct{ URL string }
	check(t, json.Unmarshal([]byte(s.Reviewer("alpha").MustCLI(t, "console", "open", "--json")), &opened))
	link, err := url.Parse(opened.URL)
	check(t, err)
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &browser{http.Client{Jar: jar}, link}
}

func (b *browser) at(path string) string {
	return b.link.ResolveReference(&url.URL{Path: path}).String()
}

// signInRequest posts the link's form, which body must give.
func (b *browser) signInRequest(ctx context.Context, t *testing.T, body io.Reader) *http.Request {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.at(b.link.Path), body)
	check(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func (s *site) signIn(t *testing.T) *browser {
	b := s.newBrowser(t)
	check(t, wantAnswer(b.Do, b.signInRequest(t.Context(), t, strings.NewReader(b.link.RawQuery)), "Sign out"))
	return b
}

// readExtensions reads a page that comes from policy.
func (b *browser) readExtensions(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.at("/extensions"), nil)
	if err != nil {
		return err
	}
	return wantAnswer(b.Do, request, "billing")
}
