//go:build conformance

package conformance_test

import (
	"os/exec"
	"strings"
	"testing"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
	"github.com/lumen/lumen/test/worker/bridgetest"
)

func TestTheExampleWorkersMakeAnApprovedCallOverConnectJSON(t *testing.T) {
	server := harness.NewMCPServer(t, "mcp.example.com", harness.Echo())
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{server.Upstream}})
	s.Provide(t, "alpha", server.Plugin("notes"))
	files, policy, egress := s.Worker("alpha").Files, s.Peer(harness.Policy).Address, s.Peer(harness.Egress).Address
	pending := bridgetest.Pending(t, s, "alpha")
	for interpreter, program := range map[string]string{"python3": "examples/python/worker.py", "node": "examples/typescript/worker.mts"} {
		// run starts the program, and returns a function that waits for its end.
		run := func(policyAddress string) func() (string, error) {
			var output strings.Builder
			cmd := exec.CommandContext(t.Context(), interpreter, program, "--cert", files.Cert, "--key", files.Key, "--bundle", files.Bundle,
				"--workspace", "alpha", "--policy", policyAddress, "--egress", egress, "notes/main/echo", `{"text":"hello"}`)
			cmd.Dir, cmd.Stdout, cmd.Stderr = harness.Root(), &output, &output
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			return func() (string, error) {
				err := cmd.Wait()
				return output.String(), err
			}
		}
		before := len(server.Calls())
		if output, err := run(egress)(); err == nil || !strings.Contains(output, "is not spiffe://") {
			t.Errorf("%s took egress for policy: %s", program, output)
		}
		denied := run(policy)
		s.Deny(t, pending())
		if output, err := denied(); err == nil || !strings.Contains(output, "DENIED") || len(server.Calls()) != before {
			t.Errorf("%s, denied: %s", program, output)
		}
		approved := run(policy)
		s.Approve(t, pending())
		if output, err := approved(); err != nil || !strings.Contains(output, "hello") || len(server.Calls()) != before+1 {
			t.Errorf("%s, approved: %v: %s", program, err, output)
		}
	}
	attempts := harness.Ask(t, s.Reviewer("alpha").Attempts.ListAttempts, &policyv1.ListAttemptsRequest{Workspace: "alpha"}).GetAttempts()
	for _, attempt := range attempts {
		if attempt.GetState() != policyv1.AttemptState_ATTEMPT_STATE_ENDED {
			t.Errorf("an attempt was left %v", attempt.GetState())
		}
	}
}
