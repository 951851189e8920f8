package inflight

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func TestACallIsBusyExactlyWhenOneOfItsLimitsIsReached(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 4)
		limits := Limits{limit.Draw(t, "host"), limit.Draw(t, "workspace"), limit.Draw(t, "pair")}
		counter, name := New(limits), rapid.SampledFrom([]string{"a", "b", "c"})
		var flying []key
		t.Repeat(map[string]func(*rapid.T){
			"enter": func(t *rapid.T) {
				call := key{name.Draw(t, "workspace"), name.Draw(t, "host")}
				count := func(same func(key) bool) int {
					return len(flying) - len(slices.DeleteFunc(slices.Clone(flying), same))
				}
				full := count(func(k key) bool { return k.host == call.host }) == limits.PerHost ||
					count(func(k key) bool { return k.workspace == call.workspace }) == limits.PerWorkspace ||
					count(func(k key) bool { return k == call }) == limits.PerPair
				err := counter.Enter(call.workspace, call.host)
				if busy := fault.ReasonOf(err) == corev1.Reason_REASON_BUSY; busy != full {
					t.Fatalf("%v beside %v: %v", call, flying, err)
				}
				if err == nil {
					flying = append(flying, call)
				}
			},
			"leave": func(t *rapid.T) {
				if len(flying) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(flying)-1).Draw(t, "call")
				counter.Leave(flying[i].workspace, flying[i].host)
				flying = slices.Delete(flying, i, i+1)
			},
			"": func(t *rapid.T) {
				if len(counter.counts) > 3*len(flying) {
					t.Fatalf("counts %v outlive calls %v", counter.counts, flying)
				}
			},
		})
	})
}
