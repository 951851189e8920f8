//go:build deploy

package deploy

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const (
	workspace = "support"
	allowlist = "repositories: [{name: " + harness.Repository + ", workspaces: [" + workspace + "]}]"
	// Nothing calls this connection.
	connections = `connections:
  - {name: billing, url: "https://api.example.com", workspaces: [support], auth: {bearer: {token_file: billing.token}}}`
)

// site is what an operator has before a deployment: lumen-pki in a shell's
// folder, and a GitHub, which here is a stand-in.
type site struct {
	*shell
	node   *node
	lumen  string
	github *githubsim.Server
	// webhooks is a webhooks file, with a receiver on loopback.
	webhooks string
}

func newSite(sh *shell) *site {
	s := &site{shell: sh, node: newNode(sh.t), github: must(githubsim.Start(githubsim.Options{}))}
	s.t.Cleanup(s.github.Close)
	s.github.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: 1})
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.t.Cleanup(receiver.Close)
	s.webhooks = `webhooks: [{name: chat, format: slack, url: "` + receiver.URL + `", workspaces: ["*"]}]`
	s.lumen = filepath.Join(s.node.bin, "lumen")
	s.run(s.lumen, "pki", "init", "--trust-domain", "example.org")
	s.run(s.lumen, "pki", "issue", "operator", "--role", "operator")
	for _, role := range []string{"reviewer", "worker"} {
		s.run(s.lumen, "pki", "issue", role, "--role", role, "--workspaces", workspace)
	}
	return s
}

func (s *site) files(name string) identity.Files {
	dir := s.path("lumen-pki/" + name)
	return identity.Files{Cert: dir + "/tls.crt", Key: dir + "/tls.key", Bundle: dir + "/ca.crt"}
}

// use needs every service, file and connection of a deployment to be right.
func (s *site) use(addresses map[string]string) {
	t := s.t
	for _, name := range []string{"operator", "reviewer", "worker"} {
		files := s.files(name)
		args := []string{"context", "set", name, "--cert", files.Cert, "--key", files.Key, "--bundle", files.Bundle,
			"--audit-key", strings.TrimSpace(read(s.path("lumen-pki/audit.pub")))}
		for _, service := range services {
			args = append(args, "--"+service, addresses[service])
		}
		s.run(s.lumen, args...)
	}
	s.awaitDoctor()

	t.Log("an import passes through the catalog's TMPDIR, and policy reads it there")
	document := inRepository("examples/status.openapi.yaml")
	receipt := s.run(s.lumen, "--context", "operator", "import-openapi", "--source-name", "status",
		"--document", document, "--document-sha256", digest.Bytes([]byte(read(document))).String())
	_, version, _ := strings.Cut(receipt, "catalog show ")
	if diff := s.run(s.lumen, "--context", "reviewer", "-w", workspace, "preview", strings.Fields(version)[0]); !strings.Contains(diff, "getComponent") {
		t.Errorf("the preview lacks the tool:\n%s", diff)
	}
	s.comment(t, addresses)
	s.useOptionalServices(addresses)
}

func (s *site) useOptionalServices(addresses map[string]string) {
	t := s.t
	as := func(who string, args ...string) []string {
		return append([]string{"--context", who, "-w", workspace}, args...)
	}
	if list := s.run(s.lumen, as("reviewer", "connection", "list")...); !strings.Contains(list, "billing") {
		t.Errorf("apis has the connections:\n%s", list)
	}
	harness.Eventually(t, "the log to verify", func() bool {
		return s.try(s.lumen, "--context", "operator", "audit", "verify").Code == 0
	})

	var session, link struct{ URL, Token string }
	must(0, json.Unmarshal([]byte(s.run(s.lumen, as("worker", "session", "open", "--json")...)), &session))
	must(0, json.Unmarshal([]byte(s.run(s.lumen, as("reviewer", "console", "open", "--json")...)), &link))
	if session.URL != gatewayURL || !strings.HasPrefix(link.URL, consoleURL+"/") {
		t.Fatalf("the session is at %s, and the link is %s", session.URL, link.URL)
	}
	// Each request goes to the container's port, as an ingress would pass it on.
	send := func(method, address, target, body string) string {
		request := must(http.NewRequest(method, target, strings.NewReader(body)))
		request.URL.Scheme, request.URL.Host = "http", address
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if body != "" {
			request.Header.Set("Authorization", "Bearer "+session.Token)
		}
		response, err := new(http.Transport).RoundTrip(request)
		must(0, err)
		defer response.Body.Close()
		return response.Status + " " + string(must(io.ReadAll(response.Body)))
	}
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	if answer := send(http.MethodPost, addresses["gateway-web"], session.URL, list); !strings.Contains(answer, "create_issue_comment") {
		t.Errorf("the gateway answered %s", answer)
	}
	if page := send(http.MethodGet, addresses["console-web"], link.URL, ""); !strings.HasPrefix(page, "200") {
		t.Errorf("the console answered %s", page)
	}
}

func (s *site) awaitDoctor() {
	var out harness.Output
	defer func() { s.t.Log(out.Stdout) }()
	harness.Eventually(s.t, "lumen doctor to pass", func() bool {
		out = s.try(s.lumen, "--context", "operator", "doctor", "--access-file", "lumen-pki/access.yaml")
		return out.Code == 0
	})
}

// comment makes one governed call.
func (s *site) comment(t *testing.T, addresses map[string]string) {
	const tool = "github.create_issue_comment"
	dial := func(who, service string) *grpc.ClientConn {
		conn := must(must(identity.Load(s.files(who))).Dial(service, identity.Peer{Address: addresses[service]}))
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	reviewer := dial("reviewer", "policy")
	installations := policyv1.NewInstallationServiceClient(reviewer)
	preview := harness.Ask(t, installations.PreviewInstall, &policyv1.PreviewInstallRequest{Workspace: workspace, VersionDigest: "github"})
	harness.Ask(t, installations.Install, harness.InstallRequest(preview))
	installed := harness.Ask(t, installations.GetInstallation, &policyv1.GetInstallationRequest{Workspace: workspace, Extension: "github"})
	harness.Ask(t, installations.EnableTool, must(harness.EnableRequest(installed.GetInstallation(), tool)))

	worker := &harness.Client{
		Attempts: policyv1.NewAttemptServiceClient(dial("worker", "policy")),
		GitHub:   githubv1.NewGitHubServiceClient(dial("worker", "github")),
	}
	attempt := worker.StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: workspace})
	call := func() *corev1.Operation {
		return attempt.Call(t, tool, `{"repository":"`+harness.Repository+`","issue":1,"body":"Deployed."}`, "step-1")
	}
	op := call()
	harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)
	harness.Ask(t, policyv1.NewApprovalServiceClient(reviewer).ApproveOperation,
		&policyv1.ApproveOperationRequest{Workspace: workspace, OperationId: op.GetId(), ArgumentsDigest: op.GetArgumentsDigest()})
	harness.WantState(t, call(), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	if comments := s.github.Comments(harness.Repository, 1); len(comments) != 1 {
		t.Errorf("the issue has the comments %v; want one", comments)
	}
}
