package serve_test

import (
	"sync"
	"testing"
	"time"
)

func TestRefusalsSlowTheReadingOfAWorkersConnection(t *testing.T) {
	f := open(t, smallBudget).start(succeed)
	worker := f.as("worker")
	f.whoAmI(worker)
	f.Memory.Open("alpha").Record(6 << 20)
	f.Memory.Open("alpha").Record(6 << 20)
	const refusals = 900
	started := time.Now()
	var flood sync.WaitGroup
	for range refusals {
		flood.Go(func() { _ = f.wait(worker, "alpha", 1) })
	}
	flood.Wait()
	// A read that had begun brings the first of these.
	check(t, f.wait(worker, "beta", 1))
	check(t, f.wait(worker, "beta", 1))
	if took := time.Since(started); took < refusals*time.Millisecond {
		t.Errorf("%d refusals took only %s", refusals, took)
	}
}
