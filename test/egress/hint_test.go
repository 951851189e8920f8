package egress_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

func TestDiscoverySuggestsReadOnlyToolsAndKeepsTheHintOutOfTheReport(t *testing.T) {
	server := newPuppet(t, "hints.example.com", "", "", onList(result(`{"tools":[
		{"name":"reads","inputSchema":{},"annotations":{"readOnlyHint":true}},
		{"name":"writes","inputSchema":{},"annotations":{"readOnlyHint":false}},
		{"name":"odd","inputSchema":{},"annotations":{"readOnlyHint":"yes"}}]}`)))
	s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{server.Upstream}})
	archive, report := filepath.Join(t.TempDir(), "hints.zip"), filepath.Join(t.TempDir(), "report.json")
	if err := os.WriteFile(archive, server.plugin("hints").Archive(), 0o600); err != nil {
		t.Fatal(err)
	}
	run := s.Operator().CLI(t, "discover-mcp", "--archive", archive, "--output", report)
	if !strings.Contains(run.Stdout, "3 tools") || !strings.Contains(run.Stdout, "--read-only:\n    reads\n") {
		t.Errorf("%+v", run)
	}
	if text, err := os.ReadFile(report); err != nil || strings.Contains(strings.ToLower(string(text)), "only") {
		t.Errorf("the report is %s (%v)", text, err)
	}
}
