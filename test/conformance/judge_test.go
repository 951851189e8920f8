//go:build conformance

package conformance_test

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/lumen/lumen/test/egress/sloppy"
	"github.com/lumen/lumen/test/harness"
)

func TestWhatTheTypeScriptClientCanListAndCallLumenCan(t *testing.T) {
	servers := sloppy.Servers()
	plain := httptest.NewServer(sloppy.Handler(servers))
	defer plain.Close()
	type job struct {
		URL       string          `json:"url"`
		Arguments json.RawMessage `json:"arguments"`
		Result    string          `json:"result"`
	}
	var jobs []job
	for _, s := range servers {
		jobs = append(jobs, job{plain.URL + "/" + s.Name, json.RawMessage(s.Call()), sloppy.Result})
	}
	input, err := json.Marshal(jobs)
	if err != nil {
		t.Fatal(err)
	}
	judge := exec.CommandContext(t.Context(), "node", "judge.mjs")
	judge.Stdin = bytes.NewReader(input)
	var failures []string
	decodeOutput(t, harness.Run(t, judge).Stdout, &failures)
	for i, s := range servers {
		if failed := failures[i] != ""; failed != s.JudgeFails || s.Broken && !failed {
			t.Errorf("%s: the judge says %.300q, and the table that it fails: %v", s.Name, failures[i], s.JudgeFails)
		}
	}
	sloppy.Try(t, servers)
}
