package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// arguments differ from call to call, so that no cache can answer one.
type arguments struct {
	Text string `json:"text"`
}

func newArguments() arguments { return arguments{rand.Text()} }

func (a arguments) echoedIn(text string) error {
	if !strings.Contains(text, a.Text) {
		return fmt.Errorf("the result %q does not echo %q", text, a.Text)
	}
	return nil
}

// caller does one thing, and checks its result.
type caller func(context.Context) error

// path is one way of doing it, and what has been measured of that.
type path struct {
	name      string
	callers   []caller
	processes []process

	times []time.Duration
	// medians, in milliseconds, and rates, in calls a second, have one entry a round.
	medians, rates []float64
	cpu            map[string]time.Duration
}

// interleave gives each path a turn in each round, after a round that warms
// them. The order rotates, so that none always follows the same one.
func interleave(t testing.TB, rounds int, turn time.Duration, paths ...*path) {
	for _, p := range paths {
		p.drive(t, turn/2)
		p.cpu = map[string]time.Duration{}
	}
	for round := range rounds {
		for i := range paths {
			paths[(round+i)%len(paths)].takeTurn(t, turn)
		}
	}
}

func (p *path) takeTurn(t testing.TB, turn time.Duration) {
	for _, process := range p.processes {
		p.cpu[process.name] -= process.cpu(t)
	}
	started := time.Now()
	times := p.drive(t, turn)
	p.rates = append(p.rates, float64(len(times))/time.Since(started).Seconds())
	for _, process := range p.processes {
		p.cpu[process.name] += process.cpu(t)
	}
	p.medians, p.times = append(p.medians, millis(quantile(times, 0.5))), append(p.times, times...)
}

// drive has each caller make one call after another, at least one.
func (p *path) drive(t testing.TB, length time.Duration) []time.Duration {
	times, errs := make([][]time.Duration, len(p.callers)), make([]error, len(p.callers))
	end := time.Now().Add(length)
	var running sync.WaitGroup
	for i, call := range p.callers {
		running.Go(func() {
			for errs[i] == nil && (times[i] == nil || time.Now().Before(end)) {
				started := time.Now()
				errs[i] = call(t.Context())
				times[i] = append(times[i], time.Since(started))
			}
		})
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%s: %v", p.name, err)
	}
	return slices.Concat(times...)
}

func (p *path) p50() float64 { return millis(quantile(p.times, 0.5)) }

// report prints and records a path's figures.
func (p *path) report() {
	p50, p99, rate := p.p50(), millis(quantile(p.times, 0.99)), quantile(p.rates, 0.5)
	record(p.name+".p50_ms", p50)
	record(p.name+".p99_ms", p99)
	record(p.name+".calls_per_second", rate)
	fmt.Printf("%-28s p50 %7.2f ms   p99 %7.2f ms %7.0f calls/s", p.name, p50, p99, rate)
	for _, process := range p.processes {
		micros := float64(p.cpu[process.name].Microseconds()) / float64(len(p.times))
		record(p.name+".cpu_us_per_call."+process.name, micros)
		fmt.Printf("   %s %.0f µs", process.name, micros)
	}
	fmt.Println()
}

// ratio compares two paths round by round, and takes the median, so that a
// change in the machine's pace counts against neither.
func ratio(over, under []float64) float64 {
	ratios := make([]float64, len(over))
	for i := range ratios {
		ratios[i] = over[i] / under[i]
	}
	return quantile(ratios, 0.5)
}

func quantile[T float64 | time.Duration](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
