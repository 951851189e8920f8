//go:build conformance

package conformance_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lumen/lumen/test/worker/bridgetest"
)

// bridgeJob and bridgeReport are the input and output of bridge_client.mjs.
type bridgeJob struct {
	URL     string            `json:"url"`
	Token   string            `json:"token"`
	Command []string          `json:"command"`
	Calls   []bridgetest.Call `json:"calls"`
}

type bridgeReport struct {
	Tools    []string
	Outcomes []struct {
		TimedOut bool
		Result   struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
}

func TestTheTypeScriptSDKsClientCompletesAnApprovedCallOfEachKind(t *testing.T) {
	k := bridgetest.StartKinds(t)
	served := bridgetest.Serve(t, k.Worker("alpha"))
	stdio := k.Worker("alpha").Command(t, "mcp", "--stdio")
	for i, job := range []bridgeJob{{URL: served.URL, Token: served.Token}, {Command: stdio.Args}} {
		wantApprovedCalls(t, k, job, stdio.Env)
		k.WantSent(t, i+1)
	}
}

// wantApprovedCalls has the client make a call of each kind, which times out once and is then approved.
func wantApprovedCalls(t *testing.T, k *bridgetest.Kinds, job bridgeJob, env []string) {
	t.Helper()
	job.Calls = k.Calls()
	report := runBridgeClient(t, k, job, env)
	if diff := cmp.Diff(k.Names(), report.Tools); diff != "" || len(report.Outcomes) != len(job.Calls) {
		t.Fatalf("the client reports %+v\n%s", report, diff)
	}
	for j, got := range report.Outcomes {
		if !got.TimedOut || got.Result.IsError || !strings.Contains(got.Result.Content[0].Text, job.Calls[j].Want) {
			t.Errorf("%s gave %+v", job.Calls[j].Name, got)
		}
	}
}

// runBridgeClient approves each operation that the client's progress names.
func runBridgeClient(t *testing.T, k *bridgetest.Kinds, job bridgeJob, env []string) (report bridgeReport) {
	t.Helper()
	input, err := json.Marshal(job)
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", "bridge_client.mjs")
	node.Env, node.Stdin, node.Stdout = env, bytes.NewReader(input), &output
	messages, err := node.StderrPipe()
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	waiting, approved := regexp.MustCompile(`^progress: .* operation (\S+)\.$`), map[string]bool{}
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		t.Log(lines.Text())
		if match := waiting.FindStringSubmatch(lines.Text()); match != nil && !approved[match[1]] {
			approved[match[1]] = true
			k.Approve(t, k.Operation(t, match[1]))
		}
	}
	if err = node.Wait(); err == nil {
		err = json.Unmarshal(output.Bytes(), &report)
	}
	if err != nil {
		t.Fatal(err)
	}
	return report
}
