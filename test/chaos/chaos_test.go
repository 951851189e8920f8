package chaos

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

var (
	wantOperations = flag.Int("operations", 0, "run TestChaos until this many operations are on record")
	wantFaults     = flag.Int("faults", 0, "and until this many faults have struck")
	seed           = flag.Uint64("seed", 1, "the seed of every random choice")
	timeLimit      = flag.Duration("limit", 20*time.Minute, "fail if that takes longer")
)

const (
	workers = 32
	// Short enough that a pause outlasts a lease, which is 2 s more.
	callTimeout = 1500 * time.Millisecond
	lease       = callTimeout + 2*time.Second
)

func TestMain(m *testing.M) { harness.Main(m) }

// run is one chaos run.
type run struct {
	t     *testing.T
	stack *harness.Stack
	links *links
	far   *upstreams
	// versions are the plugin's two, between which reviewers upgrade.
	versions [2]string

	operations, faults atomic.Int64
	// arrived lets a fault wait for the worst moment: a call begun, sent and unanswered.
	arrived chan struct{}

	mu      sync.Mutex
	history History
	tally   map[string]int
	// running holds the ID of each worker's attempt, for reviewers to cancel.
	running [workers]string
}

func TestChaos(t *testing.T) {
	if *wantOperations == 0 {
		t.Skip("make chaos runs this")
	}
	r := &run{t: t, arrived: make(chan struct{}), tally: map[string]int{}, history: History{Approvals: map[string]time.Time{}, Budgets: map[string]int64{}, Standing: map[string]int64{}}}
	r.history.Secret = fmt.Sprintf("canary-%016x", random("secret").Uint64())
	r.start()
	browsers := map[string]*browser{}
	for _, workspace := range r.stack.Workspaces {
		browsers[workspace] = r.signIn(workspace)
	}

	began := time.Now()
	ctx, stop := context.WithTimeout(t.Context(), *timeLimit)
	defer stop()
	var actors sync.WaitGroup
	for i := range workers {
		work := []func(context.Context, int){r.work, r.work, r.workWithSDK, r.workThroughGateway}[i/len(r.stack.Workspaces)%4]
		actors.Go(func() { work(ctx, i) })
	}
	for _, workspace := range r.stack.Workspaces {
		actors.Go(func() { r.decide(ctx, workspace, browsers[workspace]) })
		actors.Go(func() { r.govern(ctx, workspace) })
	}
	actors.Go(func() { r.operate(ctx) })
	r.strike(ctx)
	for r.operations.Load() < int64(*wantOperations) && ctx.Err() == nil {
		pause(ctx, 50*time.Millisecond)
	}
	stop()
	actors.Wait()
	took := time.Since(began)

	r.stack.WaitReady(t)
	r.readLedger()
	r.report(took)
}

func (r *run) report(took time.Duration) {
	t, h := r.t, &r.history
	for _, op := range h.Operations {
		r.count(strings.TrimSpace("operation " + strings.TrimPrefix(op.GetState().String(), "OPERATION_STATE_") + " " + fault.Name(op.GetReason())))
		if op.GetState() == succeeded {
			r.count("success of " + op.GetToolId())
		}
	}
	for _, v := range h.Revocations {
		r.count("revocation: " + v.Command)
	}
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(r.tally)) {
		fmt.Fprintf(&table, "\n%7d  %s", r.tally[what], what)
	}
	violations := Check(h)
	t.Logf("%s\n\nseed %d, %s: %d operations, %d arrivals, %d replies, %d revocations, %d faults, %d violations", table.String(),
		*seed, took.Round(time.Second), len(h.Operations), len(h.Arrivals), len(h.Replies)+len(h.Claims), len(h.Revocations), r.faults.Load(), len(violations))
	for _, v := range violations[:min(len(violations), 30)] {
		t.Errorf("broken: %s: %s", v.Rule, v.Detail)
	}

	// A run in which little happened proves little.
	if len(h.Operations) < *wantOperations || r.faults.Load() < int64(*wantFaults) {
		t.Errorf("the run fell short of %d operations and %d faults", *wantOperations, *wantFaults)
	}
	for _, id := range allTools() {
		if r.tally["success of "+id] == 0 {
			t.Errorf("no call of %s succeeded", id)
		}
	}
	for _, what := range []string{"SDK: succeeded", "gateway: succeeded", "console: approve"} {
		if r.tally[what] == 0 {
			t.Errorf("the run has no %q", what)
		}
	}
	if len(h.Arrivals) < len(h.Operations)/3 {
		t.Error("fewer than a third of the operations were sent")
	}
	if r.tally[sawLedger] < len(h.Arrivals)/2 {
		t.Error("the upstreams could rarely look for a Begin in the database")
	}
}

// random returns an actor's own stream of choices, which the seed decides.
func random(actor string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, *seed, " ", actor))))
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(rng.Int64N(int64(most-least)))
}

// pause sleeps, and reports whether the run goes on.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (r *run) note(change func(h *History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}

func (r *run) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally[what]++
}

// ok tallies an error. Faults excuse any but an internal one: a caller must
// always be able to tell whether to try again.
func (r *run) ok(err error) bool {
	if err == nil {
		return true
	}
	reason := fault.ReasonOf(err)
	r.count("error " + fault.Name(reason))
	if reason == corev1.Reason_REASON_INTERNAL || reason == corev1.Reason_REASON_INVALID_REQUEST {
		r.t.Errorf("a caller was told: %v", err)
	}
	return false
}
