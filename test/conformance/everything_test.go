//go:build conformance

package conformance_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func startEverything(t *testing.T) *url.URL {
	cmd := peerCommand(t, "mcp-server-everything", "streamableHttp")
	cmd.Env = append(cmd.Env, "PORT=0")
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "loopback "); ok {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return &url.URL{Host: address, Path: "/mcp"}
		}
	}
	t.Fatal("server-everything ended without listening")
	return nil
}

func TestServerEverythingFromDiscoveryToApprovedCalls(t *testing.T) {
	upstream := harness.NewUpstream(t, "everything.example.com", http.NotFoundHandler())
	front(upstream, startEverything(t))
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{upstream}})
	operator, dir := s.Operator(), t.TempDir()
	archive, report := filepath.Join(dir, "everything.zip"), filepath.Join(dir, "report.json")
	operator.MustCLI(t, "new-agent-plugin", "--server", "everything=https://everything.example.com/mcp", "--output", archive)
	operator.MustCLI(t, "discover-mcp", "--archive", archive, "--output", report)

	// One of these tools fetches a URL and the other reads the environment, so neither is imported.
	var reviewed struct {
		Import []string `json:"import_arguments"`
	}
	decodeOutput(t, operator.MustCLI(t, "review-discovery", report, "--archive", archive, "--source-name", "everything",
		"--drop", "gzip-file-as-resource", "--drop", "get-env", "--yes", "--json"), &reviewed)
	var imported struct {
		Receipt struct {
			Digest string `json:"version_digest"`
		}
	}
	decodeOutput(t, operator.MustCLI(t, append(reviewed.Import, "--json")...), &imported)
	s.InstallAndEnable(t, "alpha", imported.Receipt.Digest)

	attempt := s.StartAttempt(t, "alpha")
	for _, c := range [][3]string{
		{"echo", `{"message":"héllo"}`, "héllo"},
		{"get-sum", `{"a":2,"b":40}`, "42"},
		{"get-structured-content", `{"location":"Chicago"}`, `"structuredContent":{`},
		{"get-resource-links", `{"count":2}`, `"resource_link"`},
		{"get-tiny-image", `{}`, `"image/png"`},
		{"trigger-long-running-operation", `{"duration":1,"steps":2}`, "completed"},
	} {
		op := attempt.CallApproved(t, "everything/everything/"+c[0], c[1])
		harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED)
		if got := op.GetResult(); got.GetIsError() || !strings.Contains(got.GetJson(), c[2]) {
			t.Errorf("%s: got %.300v", c[0], got)
		}
	}
}

func decodeOutput[T any](t *testing.T, output string, into *T) {
	t.Helper()
	if err := json.Unmarshal([]byte(output), into); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
