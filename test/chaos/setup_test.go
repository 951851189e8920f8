package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/localstack"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	mcpHost   = "mcp.example.com"
	apiHost   = "api.example.com"
	keyedHost = "keyed.example.com"
	issues    = 200

	readTool  = "notes/main/read"
	writeTool = "notes/main/write"
	// A GET has no body, which is when HTTP clients like to send it again.
	getTool = "items/openapi:getItem"
	// keyedTool is bound to a connection.
	keyedTool   = "keyed/openapi:getItem"
	commentTool = tool.CreateIssueComment
)

const apiDocument = `
openapi: 3.0.3
info: {title: Items, version: "1"}
servers: [{url: "https://%s"}]
paths:
  /items/{key}:
    get:
      operationId: getItem
      parameters: [{name: key, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The item.}}
`

func allTools() []string { return []string{readTool, writeTool, getTool, keyedTool, commentTool} }

// standingTools are called under standing approvals while those last.
func standingTools() []string { return []string{readTool, getTool, keyedTool} }

// arguments returns a call's, in canonical form. n is past what a float64 holds.
func arguments(toolID, key string, n int) string {
	switch toolID {
	case getTool, keyedTool:
		return fmt.Sprintf(`{"path":{"key":%q}}`, key)
	case commentTool:
		return commentArguments(key, 1+n%issues)
	default:
		return fmt.Sprintf(`{"key":%q,"n":%d}`, key, 1<<60+n)
	}
}

func commentArguments(key string, issue int) string {
	return fmt.Sprintf(`{"body":%q,"issue":%d,"repository":%q}`, key, issue, harness.Repository)
}

// start runs two replicas of each service, with a proxy on every link between
// them, and enables every tool in four workspaces.
func (r *run) start() {
	t := r.t
	far := newUpstreams(r)
	r.far = far
	r.links = newLinks(t)
	routes := map[string]string{}
	for _, upstream := range []*harness.Upstream{far.mcp.Upstream, far.api, far.keyed} {
		routes[upstream.Host] = r.links.add("egress to "+upstream.Host, upstream.Address)
	}
	replicas := map[harness.Service]int{}
	for _, service := range localstack.Services() {
		replicas[service] = 2
	}
	adapter := []string{"--call-timeout", callTimeout.String(), "--drain-timeout", (2 * lease).String()}
	r.stack = harness.Start(t, harness.Options{
		Services:   localstack.Services(),
		Replicas:   replicas,
		Workspaces: []string{"w0", "w1", "w2", "w3"},
		Flags: map[harness.Service][]string{
			harness.Policy: {"--pending-ttl", "5s", "--approval-ttl", "15s", "--comment-settle", "2s", "--sweep-interval", (250 * time.Millisecond).String()},
			harness.Egress: adapter,
			harness.APIs:   slices.Concat(adapter, []string{"--connections-file", r.writeConnection()}),
			harness.GitHub: slices.Concat(adapter, []string{"--write-interval", "0", "--reconcile-interval", "500ms"}),
		},
		Routes: routes, AllowedHosts: []string{apiHost}, GitHubSim: far.github, OwnPostgres: true, Standby: true, Link: r.links.between,
	})
	far.watchLedger(r.stack.Database.SuperuserURL())

	plugin := far.mcp.Plugin("notes")
	for i := range r.versions {
		plugin.Version = fmt.Sprintf("1.0.%d", i)
		r.versions[i] = r.stack.Import(t, plugin).GetVersionDigest()
	}
	items, keyed := r.importAPI("items", apiHost), r.importAPI("keyed", keyedHost)
	for _, workspace := range r.stack.Workspaces {
		for _, version := range []string{r.versions[0], items, tool.GitHubExtension} {
			r.stack.InstallAndEnable(t, workspace, version)
		}
		r.stack.Install(t, workspace, keyed) // its reviewer enables it, with its connection
	}
}

func (r *run) importAPI(name, host string) string {
	header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name}}
	receipt, err := r.stack.Operator().ImportOpenAPI(r.t.Context(), header, fmt.Appendf(nil, apiDocument, host))
	if err != nil {
		r.t.Fatal(err)
	}
	return receipt.GetVersionDigest()
}

// writeConnection returns the path of a connections file.
func (r *run) writeConnection() string {
	dir := r.t.TempDir()
	for name, text := range map[string]string{
		"key": r.history.Secret,
		"connections.yaml": "connections: [{name: keyed, url: 'https://" + keyedHost + "', workspaces: [w0, w1, w2, w3], " +
			"auth: {header: {name: X-Key, value_file: key}}}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			r.t.Fatal(err)
		}
	}
	return filepath.Join(dir, "connections.yaml")
}
