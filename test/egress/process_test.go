package egress_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheBinaryIgnoresProxyVariablesAndKeepsToItsAllowlistAndRoutes(t *testing.T) {
	proxy := harness.NewUpstream(t, "proxy.example.com", http.NotFoundHandler())
	listed, unlisted := newPuppet(t, "listed.example.com", "", "", nil), newPuppet(t, "unlisted.example.com", "", "", nil)
	unrouted := newPuppet(t, "unrouted.example.com", "", "", nil)
	var env []string
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "ALL_PROXY"} {
		env = append(env, name+"=https://user:password@"+proxy.Address)
	}
	s := harness.Start(t, harness.Options{
		Upstreams: []*harness.Upstream{listed.Upstream, unlisted.Upstream},
		Env:       map[harness.Service][]string{harness.Egress: append(env, "NO_PROXY=", "no_proxy=", "LUMEN_ALLOWED_HOSTS=Listed.example.com,unlisted.example.com:8443,unrouted.example.com")},
	})
	listedTool, unlistedTool, unroutedTool := provide(t, s, listed), provide(t, s, unlisted), provide(t, s, unrouted)
	a := s.StartAttempt(t, "alpha")
	act(t, a, listedTool)
	_, err := a.TryCall(t.Context(), unlistedTool, `{}`, "unlisted")
	harness.WantReason(t, err, corev1.Reason_REASON_EGRESS_DENIED)
	_, err = a.TryCall(t.Context(), unroutedTool, `{}`, "unrouted")
	harness.WantReason(t, err, corev1.Reason_REASON_ADDRESS_REFUSED)
	if n := len(proxy.Requests()) + len(unlisted.Requests()) + len(unrouted.Requests()); n > 0 {
		t.Errorf("%d requests went astray", n)
	}
	if _, metrics := s.Process(harness.Egress, 0).Admin(t, "/metrics"); !strings.Contains(metrics, "\nlumen_egress_sessions 1\n") {
		t.Errorf("the metrics do not count one session:\n%s", metrics)
	}
}

func TestAPublishedPluginCompletesACallToTheOfficialSDK(t *testing.T) {
	archive, err := os.ReadFile(harness.Corpus(t, "plugins/aws-agents.zip"))
	if err != nil {
		t.Fatal(err)
	}
	// The package's host is routed to this loopback server, and is never looked up.
	server := harness.NewMCPServer(t, "knowledge-mcp.global.api.aws")
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{server.Upstream}})
	report := harness.Report(archive, harness.PluginServer{Name: "awsknowledge", Tools: []harness.MCPTool{harness.Echo()}})
	receipt, err := s.Operator().ImportArchive(t.Context(), &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: "aws-agents"}}, archive, report)
	if err != nil {
		t.Fatal(err)
	}
	s.InstallAndEnable(t, "alpha", receipt.GetVersionDigest())
	op := s.StartAttempt(t, "alpha").CallApproved(t, "aws-agents/awsknowledge/echo", `{"text":"regions"}`)
	harness.WantState(t, op, succeeded)
	if calls := server.Calls(); len(calls) != 1 || calls[0].Arguments != `{"text":"regions"}` || !strings.Contains(op.GetResult().GetJson(), "regions") {
		t.Errorf("the server got %v and the caller %v", calls, op.GetResult())
	}
}
