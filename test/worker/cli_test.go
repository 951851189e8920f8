package worker_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestAPersonCallsAToolAndNeverSeesTheCapability(t *testing.T) {
	f := setUp(t, nil)
	next, person := f.pending(t), f.Worker("alpha")
	var transcript string
	run := func(code int, args ...string) string {
		t.Helper()
		out := person.CLI(t, args...)
		if transcript += out.Stdout + out.Stderr; out.Code != code {
			t.Fatalf("lumen %q exited with %d, want %d:\n%s%s", args, out.Code, code, out.Stdout, out.Stderr)
		}
		return out.Stdout + out.Stderr
	}
	var started struct {
		ID string `json:"attempt_id"`
	}
	must(t, json.Unmarshal([]byte(run(0, "attempt", "start", "--json")), &started))
	wantText(t, run(0, "attempt", "start", "--resume", started.ID), echo, "lumen call", "lumen attempt end "+started.ID)
	file := filepath.Join(f.Dir, "attempts", started.ID+".capability")
	saved, err := os.ReadFile(file)
	grant := &policyv1.StartAttemptResponse{}
	must(t, err, proto.Unmarshal(saved, grant))

	call := []string{"call", echo, "--attempt", started.ID, "--key", "one", "--arguments", hello}
	wantText(t, run(7, append(call, "--no-wait")...), " awaiting-approval", "--key one --arguments '"+hello+"'")
	waiting := person.Command(t, call...)
	output := later(t, waiting.CombinedOutput)
	f.Approve(t, next())
	text, err := output()
	must(t, err)
	wantText(t, string(text), " succeeded", "untrusted", "hello")

	// The same arguments as an editor on Windows saves them are the same call.
	arguments := filepath.Join(t.TempDir(), "arguments.json")
	must(t, os.WriteFile(arguments, []byte("\ufeff{\r\n\t\"text\": \"hello\"\r\n}\r\n"), 0o600))
	wantText(t, run(0, "call", echo, "--attempt", started.ID, "--key", "one", "--arguments-file", arguments, "--json"), "OPERATION_STATE_SUCCEEDED")

	call[5] = "two"
	run(7, append(call, "--no-wait")...)
	f.Deny(t, next())
	wantText(t, run(5, call...), "APPROVAL_DENIED")
	wantText(t, run(2, "call", echo, "--attempt", started.ID, "--arguments", `{"a":1,"a":2}`), "INVALID_ARGUMENTS")
	wantText(t, run(2, "call", echo, "--attempt", started.ID, "--arguments-file", os.DevNull, "--no-wait"), "the arguments are empty")
	wantText(t, run(1, append(call, "-w", "beta")...), "belongs to workspace alpha, not beta")
	wantText(t, run(2, "attempt", "start", "--resume", started.ID, "--budget", "5"), "leave out --budget")

	run(0, "attempt", "end", started.ID)
	wantText(t, run(4, call...), "lumen attempt start")
	if _, err := os.Stat(file); err == nil || strings.Contains(transcript+string(text), grant.GetCapability()) {
		t.Error("the capability was left behind or shown")
	}
	f.wantSent(t, 1)
	if out := f.Reviewer("alpha").CLI(t, "attempt", "start"); out.Code != 3 {
		t.Errorf("a reviewer's start gave %v", out)
	}
	if all := f.attempts(t); len(all) != 1 || all[0].GetState() != policyv1.AttemptState_ATTEMPT_STATE_ENDED {
		t.Errorf("the attempts are %v", all)
	}
}
