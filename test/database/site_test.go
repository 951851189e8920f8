package database_test

import (
	"net/http"
	"strings"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

// site is a stack with one enabled tool, and an attempt that can call it.
type site struct {
	*harness.Stack
	server  *harness.MCPServer
	tool    string
	attempt *harness.Attempt
}

func startSite(t *testing.T, o harness.Options) *site {
	s := &site{server: harness.NewMCPServer(t, "mcp.example.com")}
	o.Upstreams = []*harness.Upstream{s.server.Upstream}
	s.Stack = harness.Start(t, o)
	plugin := s.server.Plugin("notes")
	s.Provide(t, "alpha", plugin)
	s.tool, s.attempt = plugin.ToolID("echo"), s.StartAttempt(t, "alpha")
	return s
}

// toDatabase returns a Link that changes only the addresses of the database.
func toDatabase(change func(address string) string) func(_, _ harness.Service, _ string) (string, error) {
	return func(_, to harness.Service, address string) (string, error) {
		if to == "" {
			address = change(address)
		}
		return address, nil
	}
}

func (s *site) callOnce(t *testing.T, text string) *corev1.Operation {
	t.Helper()
	before := len(s.server.Calls())
	op := s.attempt.CallApproved(t, s.tool, `{"text":"`+text+`"}`)
	harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	if sent := len(s.server.Calls()) - before; sent != 1 {
		t.Fatalf("the server got %d calls", sent)
	}
	return op
}

// awaitUnready waits until policy's readiness gives a cause.
func (s *site) awaitUnready(t *testing.T, cause string) {
	t.Helper()
	harness.Eventually(t, "policy to report: "+cause, func() bool {
		status, text := s.Process(harness.Policy, 0).Admin(t, "/readyz")
		return status == http.StatusServiceUnavailable && strings.Contains(text, cause)
	})
}
