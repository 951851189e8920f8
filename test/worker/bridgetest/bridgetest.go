// Package bridgetest runs `lumen mcp` against a stack, for tests with any MCP client.
package bridgetest

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/lumen/lumen/internal/dev/githubsim"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// Bridge is a `lumen mcp` process that serves HTTP.
type Bridge struct {
	URL       string `json:"url"`
	Token     string `json:"token"`
	AttemptID string `json:"attempt_id"`

	cmd *exec.Cmd
	log strings.Builder
}

// Serve starts a bridge as a worker, until the test ends.
func Serve(t *testing.T, worker *harness.Client, args ...string) *Bridge {
	t.Helper()
	b := &Bridge{cmd: worker.Command(t, append([]string{"mcp", "--json", "--listen", "127.0.0.1:0"}, args...)...)}
	b.cmd.Stderr = &b.log
	out, err := b.cmd.StdoutPipe()
	if err == nil {
		err = b.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if log, _ := b.Stop(syscall.SIGKILL); t.Failed() {
			t.Logf("the bridge's log:\n%s", log)
		}
	})
	if line, _ := bufio.NewReader(out).ReadBytes('\n'); json.Unmarshal(line, b) != nil {
		t.Fatalf("the bridge printed %q", line)
	}
	return b
}

// Stop signals the bridge, and returns its log and how it exited.
func (b *Bridge) Stop(signal syscall.Signal) (string, error) {
	_ = b.cmd.Process.Signal(signal) // It may have exited.
	err := b.cmd.Wait()
	return b.log.String(), err
}

// RoundTrip adds the bridge's token to a request.
func (b *Bridge) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.Token)
	return http.DefaultTransport.RoundTrip(r)
}

// Pending returns a function that waits for the next call in a workspace that
// needs a decision.
func Pending(t testing.TB, s *harness.Stack, workspace string) func() *corev1.Operation {
	t.Helper()
	stream, err := s.Reviewer(workspace).Approvals.WatchApprovals(t.Context(), &policyv1.WatchApprovalsRequest{Workspace: workspace})
	if err != nil {
		t.Fatal(err)
	}
	return func() *corev1.Operation {
		t.Helper()
		for {
			change, err := stream.Recv()
			if err != nil {
				t.Fatal(err)
			}
			if op := change.GetOperation(); op.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL {
				return op
			}
		}
	}
}

const petsDocument = `{
	"openapi": "3.0.3", "info": {"title": "Pets", "version": "1"}, "servers": [{"url": "https://api.example.com"}],
	"paths": {"/pets/{name}": {"get": {"operationId": "getPet", "summary": "Read a pet",
		"parameters": [{"name": "name", "in": "path", "required": true, "schema": {"type": "string"}}],
		"responses": {"200": {"description": "The pet"}}}}}}`

// Kinds is a stack whose workspace alpha has tools of all three kinds.
type Kinds struct {
	*harness.Stack
	server *harness.MCPServer
	api    *harness.Upstream
}

// Call is a call by a bridge's tool name, with text that its result must hold.
type Call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Want      string          `json:"-"`
}

// StartKinds starts the four services that calls need, and an upstream of each kind.
func StartKinds(t *testing.T) *Kinds {
	t.Helper()
	return StartKindsWithGateways(t, 0)
}

// StartKindsWithGateways also starts some replicas of the gateway.
func StartKindsWithGateways(t *testing.T, gateways int) *Kinds {
	t.Helper()
	services := []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.GitHub}
	if gateways > 0 {
		services = append(services, harness.Gateway)
	}
	k := &Kinds{server: harness.NewMCPServer(t, "mcp.example.com")}
	k.api = harness.NewUpstream(t, "api.example.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"species":"axolotl"}`)
	}))
	k.Stack = harness.Start(t, harness.Options{
		Services: services, Replicas: map[harness.Service]int{harness.Gateway: gateways},
		Upstreams: []*harness.Upstream{k.server.Upstream, k.api}, AllowedHosts: []string{k.api.Host},
		Flags: map[harness.Service][]string{harness.GitHub: {"--write-interval", "0"}},
	})
	k.Provide(t, "alpha", k.server.Plugin("notes"))
	receipt, err := k.Operator().ImportOpenAPI(t.Context(), &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: "pets"}}, []byte(petsDocument))
	if err != nil {
		t.Fatal(err)
	}
	k.InstallAndEnable(t, "alpha", receipt.GetVersionDigest())
	k.InstallAndEnable(t, "alpha", "github")
	k.GitHubSim.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 7})
	return k
}

// Names returns the tools that a bridge for alpha lists, in order.
func (*Kinds) Names() []string {
	return []string{"github__create_issue_comment", "github__read_issue", "notes__main__echo", "pets__getPet"}
}

// Calls returns one call of each kind. Each needs an approval.
func (*Kinds) Calls() []Call {
	return []Call{
		{"notes__main__echo", []byte(`{"text":"through the bridge"}`), "through the bridge"},
		{"pets__getPet", []byte(`{"path":{"name":"rex"}}`), "axolotl"},
		{"github__create_issue_comment", []byte(`{"repository":"` + harness.Repository + `","issue":7,"body":"Seen."}`), "issuecomment-"},
	}
}

// WantSent checks that each of Calls has reached its upstream n times.
func (k *Kinds) WantSent(t *testing.T, n int) {
	t.Helper()
	calls, requests, comments := k.server.Calls(), k.api.Requests(), k.GitHubSim.Comments(harness.Repository, 7)
	if len(calls) != n || len(requests) != n || len(comments) != n {
		t.Fatalf("want %d of each; got MCP calls %v, API requests %v and comments %v", n, calls, requests, comments)
	}
	if n > 0 && (calls[0].Arguments != `{"text":"through the bridge"}` || requests[0].URI != "/pets/rex" || !strings.HasPrefix(comments[0].Body, "Seen.")) {
		t.Fatalf("the upstreams got %v, %v and %v", calls[0], requests[0], comments[0])
	}
}
