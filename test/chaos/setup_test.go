package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	mcpHost = "mcp.example.com"
	apiHost = "api.example.com"
	issues  = 200

	readTool  = "notes/main/read"
	writeTool = "notes/main/write"
	// A GET has no body, which is when HTTP clients like to send it again.
	getTool     = "items/openapi:getItem"
	commentTool = tool.CreateIssueComment
)

const apiDocument = `
openapi: 3.0.3
info: {title: Items, version: "1"}
servers: [{url: "https://` + apiHost + `"}]
paths:
  /items/{key}:
    get:
      operationId: getItem
      parameters: [{name: key, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The item.}}
`

func allTools() []string { return []string{readTool, writeTool, getTool, commentTool} }

// standingTools are called under standing approvals while those last.
func standingTools() []string { return []string{readTool, getTool} }

// arguments returns a call's, in canonical form. n is past what a float64 holds.
func arguments(toolID, key string, n int) string {
	switch toolID {
	case getTool:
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
	r.links = newLinks(t)
	routes := map[string]string{}
	for _, upstream := range []*harness.Upstream{far.mcp.Upstream, far.api} {
		routes[upstream.Host] = r.links.add("egress to "+upstream.Host, upstream.Address)
	}
	services := []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.GitHub}
	adapter := []string{"--call-timeout", callTimeout.String(), "--drain-timeout", (2 * lease).String()}
	r.stack = harness.Start(t, harness.Options{
		Services:   services,
		Replicas:   map[harness.Service]int{harness.Catalog: 2, harness.Policy: 2, harness.Egress: 2, harness.GitHub: 2},
		Workspaces: []string{"w0", "w1", "w2", "w3"},
		Flags: map[harness.Service][]string{
			harness.Policy: {"--pending-ttl", "5s", "--approval-ttl", "15s", "--comment-settle", "2s", "--sweep-interval", (250 * time.Millisecond).String()},
			harness.Egress: adapter,
			harness.GitHub: slices.Concat(adapter, []string{"--write-interval", "0", "--reconcile-interval", "500ms"}),
		},
		Routes: routes, AllowedHosts: []string{apiHost}, GitHubSim: far.github, OwnPostgres: true, Link: r.links.between,
	})
	far.watchLedger(r.stack.Database.SuperuserURL())

	plugin := far.mcp.Plugin("notes")
	for i := range r.versions {
		plugin.Version = fmt.Sprintf("1.0.%d", i)
		r.versions[i] = r.stack.Import(t, plugin).GetVersionDigest()
	}
	api, err := r.stack.Operator().ImportOpenAPI(t.Context(), &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: "items"}}, []byte(apiDocument))
	if err != nil {
		t.Fatal(err)
	}
	for _, workspace := range r.stack.Workspaces {
		for _, version := range []string{r.versions[0], api.GetVersionDigest(), tool.GitHubExtension} {
			r.stack.InstallAndEnable(t, workspace, version)
		}
	}
}
