package ledger

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBatchesAreBoundedFairAndLoseNoStep(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	text := strings.Repeat("x", 2*maxBatchBytes)
	rapid.Check(t, func(t *rapid.T) {
		q, left := queue{}, map[string][]*Step{}
		for _, workspace := range []string{"a", "b", "c"} {
			bytes := rapid.SampledFrom([]int{0, 100, 30_000, len(text)}).Draw(t, "bytes")
			for range rapid.SampledFrom([]int{0, 1, 3 * maxBatchSteps}).Draw(t, "steps") {
				s := &Step{Outcome: &Outcome{Workspace: workspace, Result: text[:bytes]}}
				q.add(s)
				left[workspace] = append(left[workspace], s)
			}
		}
		for len(q) > 0 {
			waiting, served, bytes, largest := len(q), map[string]bool{}, 0, 0
			batch := q.take()
			for _, s := range batch {
				if left[s.workspace()][0] != s {
					t.Fatal("a step passed an earlier one of its workspace")
				}
				left[s.workspace()], served[s.workspace()] = left[s.workspace()][1:], true
				bytes, largest = bytes+s.Bytes(), max(largest, s.Bytes())
			}
			if len(batch) == 0 || len(batch) > maxBatchSteps || bytes > maxBatchBytes+3*largest || bytes >= 2*len(text) {
				t.Fatalf("a batch has %d steps and %d bytes", len(batch), bytes)
			}
			if largest < len(text) && len(served) != waiting {
				t.Fatalf("%d of %d workspaces had a part in a batch of small steps", len(served), waiting)
			}
		}
		if n := len(left["a"]) + len(left["b"]) + len(left["c"]); n > 0 {
			t.Fatalf("%d steps were lost", n)
		}
	})
}
