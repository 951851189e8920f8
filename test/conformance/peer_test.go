//go:build conformance

package conformance_test

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	"github.com/lumen/lumen/test/harness"
)

const statelessRevision = "2026-07-28"

// peerCommand is an npm package's program, confined to loopback, with PATH for its whole environment.
func peerCommand(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "node", append([]string{"--require", "./loopback.cjs", "node_modules/.bin/" + program}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	return cmd
}

// front passes what an upstream receives to a peer's plain HTTP endpoint on loopback.
func front(upstream *harness.Upstream, peer *url.URL) {
	upstream.Wrap(func(http.Handler) http.Handler {
		return &httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL, r.Out.Host = &url.URL{Scheme: "http", Host: "127.0.0.1:" + peer.Port(), Path: peer.Path}, peer.Host
			},
			Transport: &http.Transport{DisableKeepAlives: true}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		}
	})
}

// withoutInitialize makes a server one that has only the stateless revision.
func withoutInitialize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte(`"method":"initialize"`)) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// peer is a server's tools as Lumen discovered them, enabled for an attempt.
type peer struct {
	t       *testing.T
	found   *egressv1.DiscoveredServer
	plugin  harness.Plugin
	attempt *harness.Attempt
}

func meet(t *testing.T, s *harness.Stack, name string, upstream *harness.Upstream) *peer {
	t.Helper()
	server := harness.PluginServer{Name: "main", URL: "https://" + upstream.Host + "/mcp"}
	found := harness.Ask(t, s.Operator().Egress.DiscoverTools, &egressv1.DiscoverToolsRequest{
		ArchiveDigest: digest.Bytes([]byte(name)).String(), Servers: []*egressv1.ServerAddress{{Name: server.Name, Url: server.URL}},
	}).GetServers()[0]
	if found.GetReason() != corev1.Reason_REASON_UNSPECIFIED {
		t.Fatalf("discovery: %s: %s", fault.Name(found.GetReason()), found.GetMessage())
	}
	for _, tool := range found.GetTools() {
		server.Tools = append(server.Tools, harness.MCPTool{Name: tool.GetName(), Title: tool.GetTitle(), Description: tool.GetDescription(), Schema: tool.GetInputSchemaJson()})
	}
	p := &peer{t: t, found: found, plugin: harness.Plugin{Name: name, Servers: []harness.PluginServer{server}}}
	if len(server.Tools) > 0 {
		s.Provide(t, "alpha", p.plugin)
		p.attempt = s.StartAttempt(t, "alpha")
	}
	return p
}

// call makes an approved call that must succeed, and returns its result.
func (p *peer) call(name, arguments string) string {
	p.t.Helper()
	op := p.attempt.CallApproved(p.t, p.plugin.ToolID(name), arguments)
	harness.WantState(p.t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	return op.GetResult().GetJson()
}
