package neighbours

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

var (
	out   = flag.String("out", "", "run TestNeighbours, and write its figures to this file")
	flood = flag.Duration("flood", 0, "also run each row for this long with ten times its callers")
)

// The targets. Memory and counts fail the test; times are only reported, since they depend on the machine.
const (
	maxMiB        = 768
	maxP99Ratio   = 5
	maxSuspension = 2 * time.Second
	// patience is how long a row's callers have to get through.
	patience = 5 * time.Minute
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(bystanderVariable); dir != "" {
		standBy(dir)
		return
	}
	harness.Main(m)
}

// figures are one run of a row.
type figures struct {
	Callers int     `json:"callers"`
	Seconds float64 `json:"seconds"`
	// Done counts the deeds that got through, and Failures the others, by reason.
	Done            int                `json:"done"`
	Failures        map[string]int     `json:"failures"`
	BusyCores       float64            `json:"busy_cores"`
	CPUSeconds      map[string]float64 `json:"cpu_seconds"`
	PeakMiB         map[string]float64 `json:"peak_mib"`
	Ambiguous       int                `json:"ambiguous"`
	AmbiguousUnsent int                `json:"ambiguous_unsent"`
	Bystander       experience         `json:"bystander"`
	P99Ratio        float64            `json:"bystander_p99_ratio,omitempty"`
	Suspension      float64            `json:"slowest_suspension_ms,omitempty"`
}

func TestNeighbours(t *testing.T) {
	if *out == "" {
		t.Skip("make neighbours runs this")
	}
	var mu sync.Mutex
	all := map[string]*figures{}
	keep := func(name string, f *figures) {
		mu.Lock()
		defer mu.Unlock()
		all[name] = f
	}
	t.Cleanup(func() { check(t, os.WriteFile(*out, append(must(json.MarshalIndent(all, "", "  ")), '\n'), 0o644)) })
	var usual []*figures
	if *flood > 0 {
		t.Run("ordinary", func(t *testing.T) {
			s := newScene(t, newServer(16, plainTool()))
			do := ordinary(s)
			for _, callers := range []int{1, 4, 64} {
				f := s.measure(do, callers, *flood/3)
				keep(fmt.Sprint("ordinary_", callers), f)
				usual = append(usual, f)
				t.Logf("%+v", *f)
			}
		})
	}
	for _, r := range rows() {
		t.Run(r.name, func(t *testing.T) {
			if *flood == 0 {
				t.Parallel() // No latency is compared, and some rows mostly wait.
			}
			s := newScene(t, r.server)
			do := r.prepare(s)
			f := s.measure(do, r.callers, 0)
			if keep(r.name, f); f.Done != r.callers {
				t.Errorf("%d of %d heavy callers got through", f.Done, r.callers)
			}
			judge(t, f, usual)
			if *flood > 0 {
				f := s.measure(do, 10*r.callers, *flood)
				if keep(r.name+"_tenfold", f); f.Done == 0 {
					t.Error("none of ten times the callers got through")
				}
				judge(t, f, usual)
			}
			if left := s.query("SELECT id FROM policy.attempts a WHERE state = 'RUNNING' AND budget = 100"); len(left) > 0 {
				t.Errorf("%d attempts were left running", len(left))
			}
		})
	}
}

func judge(t *testing.T, f *figures, usual []*figures) {
	if len(usual) > 0 {
		// The comparison is with the lightest ordinary load that uses as much of the machine.
		like := usual[len(usual)-1]
		if i := slices.IndexFunc(usual, func(u *figures) bool { return u.BusyCores >= f.BusyCores }); i >= 0 {
			like = usual[i]
		}
		f.P99Ratio = float64(int(100*f.Bystander.P99/like.Bystander.P99)) / 100
	}
	shown := *f
	shown.Bystander.Failures = nil
	t.Logf("%+v", shown)
	if f.P99Ratio > maxP99Ratio || f.Suspension > millis(maxSuspension) {
		t.Logf("MISSED: the p99 ratio is to be at most %d, and a suspension within %s", maxP99Ratio, maxSuspension)
	}
	for service, peak := range f.PeakMiB {
		if peak > maxMiB {
			t.Errorf("%s reached %.0f MiB", service, peak)
		}
	}
	if failures := f.Bystander.Failures; len(failures) > 0 {
		t.Errorf("%d of the bystander's calls failed, first with: %s", len(failures), failures[0])
	}
	if f.AmbiguousUnsent > 0 {
		t.Errorf("%d calls that never left are ambiguous", f.AmbiguousUnsent)
	}
}

// measure has each caller do its deed once or, with a length, over and over.
// No call is cancelled, since that alone may make it ambiguous.
func (s *scene) measure(do deed, callers int, length time.Duration) *figures {
	f := &figures{Callers: callers, Failures: map[string]int{}}
	var mu sync.Mutex
	work := func(caller int, started time.Time) {
		end := started.Add(length)
		if length == 0 {
			end = started.Add(patience)
		}
		for n := 0; n == 0 || length > 0 && time.Now().Before(end); n++ {
			key := fmt.Sprintf("%d-%d-%d", callers, caller, n)
			err := do(s.t.Context(), caller, key)
			for ; repeatable(err) && time.Now().Before(end); err = do(s.t.Context(), caller, key) {
				backoff.Sleep(context.Background(), retryAfter(err))
			}
			mu.Lock()
			if err == nil {
				f.Done++
			} else if f.Failures[reasonOf(err)]++; f.Failures[reasonOf(err)] == 1 && !repeatable(err) {
				s.t.Log(err)
			}
			mu.Unlock()
			if err != nil && length > 0 {
				backoff.Sleep(context.Background(), min(time.Second, time.Until(end)))
			}
		}
	}
	s.suspensions = nil
	before := s.cpuSeconds()
	f.Bystander = s.bystander.beside(s.t, s.config(s.calm, -1), func() {
		started, cores := time.Now(), busyCores()
		var running sync.WaitGroup
		for caller := range callers {
			running.Go(func() { work(caller, started) })
		}
		running.Wait()
		f.Seconds, f.BusyCores = time.Since(started).Round(100*time.Millisecond).Seconds(), cores()
	})
	f.CPUSeconds = s.cpuSeconds()
	for name, used := range f.CPUSeconds {
		f.CPUSeconds[name] = math.Round(10*(used-before[name])) / 10
	}
	f.PeakMiB, f.Suspension = s.peaks(), millis(slices.Max(append(s.suspensions, 0)))
	f.Ambiguous, f.AmbiguousUnsent = s.ambiguous()
	return f
}

func reasonOf(err error) string {
	if e, ok := errors.AsType[*worker.Error](err); ok {
		return fault.Name(e.Reason)
	}
	return fault.Name(fault.ReasonOf(err))
}

func repeatable(err error) bool {
	return errors.Is(err, worker.ErrUnavailable) || err != nil && reasonOf(err) == fault.Name(corev1.Reason_REASON_BUSY)
}

func retryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*worker.Error](err); ok {
		return e.RetryAfter
	}
	wait, _ := time.ParseDuration(fault.From(err).Metadata[fault.RetryAfter])
	return wait
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
