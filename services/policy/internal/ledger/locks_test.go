package ledger_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

func nothing(*ledger.Tx) error { return nil }

// soon returns a context for what must not wait for a lock that the test holds.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestThoseWhoWaitForWorkspacesLeaveThePoolAndTheGlobalLockToOthers(t *testing.T) {
	w := newWorkspace(t)
	var waiters sync.WaitGroup
	var names []string
	for i := range 2 * db.Pool.Config().MaxConns {
		names = append(names, fmt.Sprint(w.name, i))
	}
	release := hold(t, "SELECT pg_advisory_xact_lock(1280658737, key) FROM unnest($1::integer[]) key", pg.Column(names, pg.LockKey))
	var done atomic.Int64
	for i := range 5 * len(names) {
		waiters.Go(func() {
			must(0, w.Change(t.Context(), "waiter", names[i%len(names)], nothing))
			done.Add(1)
		})
	}
	defer waiters.Wait()
	defer release()
	eventually(t, "one to wait in the database", func() bool { return waitingForLocks(t) > 0 })

	for range 20 {
		if err := w.Change(soon(t), "bystander", w.name, nothing); err != nil {
			t.Fatal(err)
		}
		if n := waitingForLocks(t); n > 1 {
			t.Fatalf("%d of the pool's four connections wait", n)
		}
	}
	if err := w.ChangeAll(soon(t), "operator", nothing); err != nil || done.Load() > 0 {
		t.Fatalf("a suspension gave %v, and %d waiters got through", err, done.Load())
	}
}

func TestASuspensionNeedsNoConnectionOfThePoolAndPassesTheQueue(t *testing.T) {
	w := newWorkspace(t)
	for range db.Pool.Config().MaxConns {
		defer must(db.Pool.Acquire(t.Context())).Release()
	}
	queued, leave := context.WithCancel(t.Context())
	var waiter sync.WaitGroup
	waiter.Go(func() { _ = w.Change(queued, "worker", w.name, nothing) })
	defer waiter.Wait()
	defer leave()
	must(0, w.ChangeAll(soon(t), "operator", nothing))
	must(0, w.ChangeFirst(soon(t), "operator", w.name, nothing))
}

func TestTheLocksAreThoseOfTheReleaseBefore(t *testing.T) {
	w := newWorkspace(t)
	for name, c := range map[string]struct {
		theirs []int32
		ours   func() error
	}{
		"its Begin holds up a suspension": {[]int32{pg.LockKey("other")}, func() error { return w.ChangeAll(t.Context(), "", nothing) }},
		"its Begin holds up a revocation": {[]int32{pg.LockKey(w.name)}, func() error { return w.Change(t.Context(), "", w.name, nothing) }},
		"its suspension holds up a Begin": {nil, func() error {
			_, err := w.Commit(t.Context(), ledger.Batch{Admissions: []*ledger.Admission{w.begin("key", "{}")}})
			return err
		}},
	} {
		release, returned := hold(t, "SELECT lock_workspaces($1)", c.theirs), make(chan error, 1)
		go func() { returned <- c.ours() }()
		eventually(t, "a wait or a return", func() bool { return waitingForLocks(t) > 0 || len(returned) > 0 })
		if len(returned) > 0 {
			t.Errorf("%s: it did not", name)
		}
		release()
		must(0, <-returned)
	}
}

func TestACommitIsDurableAndKeepsItsUsualLockTimeout(t *testing.T) {
	for _, lock := range []string{"lock_workspaces('{1}')", "lock_within('{1}', 0)", "lock_within(NULL, 5000)"} {
		for setting, want := range map[string]string{"off": "on", "local": "on", "remote_apply": "remote_apply"} {
			tx := must(superuser.Begin(t.Context()))
			must(tx.Exec(t.Context(), "SET LOCAL synchronous_commit = "+setting+"; SELECT "+lock))
			var got, timeout string
			must(0, tx.QueryRow(t.Context(), "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout')").Scan(&got, &timeout))
			must(0, tx.Rollback(t.Context()))
			if got != want || timeout != "0" {
				t.Errorf("after %s, %s is %s and lock_timeout %s", lock, setting, got, timeout)
			}
		}
	}
}

func TestTheSweepPassesAContendedWorkspace(t *testing.T) {
	w, bystander := newWorkspace(t), newWorkspace(t)
	held, other := w.check("key", "{}"), bystander.check("key", "{}")
	w.admit("AWAITING_APPROVAL AWAITING_APPROVAL", held, other)
	w.sql("UPDATE operations SET expires_at = now() WHERE workspace IN ($1, $2)", w.name, bystander.name)
	holdLocks(t, w.name)
	must(0, w.Sweep(soon(t)))
	w.wantState(held, rule.Awaiting)
	w.wantState(other, rule.Expired)
}

func TestOneWorkspacesRequestsGetHalfOfThePool(t *testing.T) {
	memory := budget.New(1 << 20)
	of := func(workspace string) context.Context { return budget.With(soon(t), memory.Open(workspace)) }
	release := hold(t, "SELECT pg_advisory_xact_lock(7)")
	var flood sync.WaitGroup
	defer flood.Wait()
	defer release()
	for range 5 * db.Pool.Config().MaxConns {
		flood.Go(func() { must(db.Pool.Exec(of("heavy"), "SELECT pg_advisory_xact_lock_shared(7)")) })
	}
	eventually(t, "half of the pool to be held", func() bool { return waitingForLocks(t) >= 2 })
	for range 20 {
		gone, leave := context.WithCancel(of("calm"))
		leave()
		if db.Pool.Ping(gone) == nil || db.Pool.Ping(of("calm")) != nil || waitingForLocks(t) > 2 {
			t.Fatalf("another workspace is not served, while %d of four connections are held", waitingForLocks(t))
		}
	}
}
