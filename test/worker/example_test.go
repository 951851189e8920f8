package worker_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheExampleProgramGoesFromACertificateToAnApprovedResult(t *testing.T) {
	f := setUp(t, nil)
	program := filepath.Join(t.TempDir(), "worker")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", program, "./examples/worker")
	build.Dir = harness.Root()
	if out := harness.Run(t, build); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	next, files := f.pending(t), f.Worker("alpha").Files
	output := later(t, exec.CommandContext(t.Context(), program,
		"-cert", files.Cert, "-key", files.Key, "-bundle", files.Bundle, "-workspace", "alpha",
		"-policy", f.Peer(harness.Policy).Address, "-egress", f.Peer(harness.Egress).Address, echo, hello).CombinedOutput)
	op := next()
	f.wantSent(t, 0)
	f.Approve(t, op)
	text, err := output()
	wantText(t, string(text), "hello")
	must(t, err)
	f.wantSent(t, 1)
	if state := f.attempts(t)[0].GetState(); state != policyv1.AttemptState_ATTEMPT_STATE_ENDED {
		t.Errorf("it left its attempt %v", state)
	}
}
