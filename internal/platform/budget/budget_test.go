package budget_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	mib   = 1 << 20
	limit = 192 * mib
)

// fill opens accounts of one size until one is refused, and returns how many were not.
func fill(b *budget.Budget, owner string, size int64) (granted int) {
	for granted < 1e6 && b.Open(owner).Charge(size) == nil {
		granted++
	}
	return granted
}

func retryAfter(t *testing.T, err error) time.Duration {
	t.Helper()
	if fault.ReasonOf(err) != corev1.Reason_REASON_BUSY {
		t.Fatalf("got %v, want BUSY", err)
	}
	wait, parseErr := time.ParseDuration(fault.From(err).Metadata[fault.RetryAfter])
	if parseErr != nil || wait <= 0 {
		t.Fatalf("%v has no time to retry", err)
	}
	return wait
}

func TestOneOwnerGetsHalfAndItsSmallWorkStillPasses(t *testing.T) {
	b := budget.New(limit)
	if got := fill(b, "greedy", mib); got != 96 {
		t.Errorf("it holds %d MiB, want 96", got)
	}
	if err := b.Open("greedy").Charge(20 << 10); err != nil {
		t.Error(err)
	}
}

func TestANewcomerHasRoomBesideManyGreedyOwners(t *testing.T) {
	b := budget.New(limit)
	for range limit / mib {
		for i := range 16 {
			_ = b.Open(fmt.Sprint("greedy", i)).Charge(mib)
		}
	}
	if got := fill(b, "bystander", mib); got < 4 {
		t.Errorf("the bystander got %d MiB", got)
	}
}

func TestWorkLargerThanTheBudgetRunsOnePieceAtATime(t *testing.T) {
	b := budget.New(limit)
	first := b.Open("a")
	if err := first.Charge(3 * limit); err != nil {
		t.Fatal(err)
	}
	retryAfter(t, b.Open("a").Charge(3*limit))
	retryAfter(t, b.Open("b").Charge(3*limit))
	if err := b.Open("b").Charge(mib); err != nil {
		t.Error(err)
	}
	first.Close()
	if err := b.Open("b").Charge(3 * limit); err != nil {
		t.Error(err)
	}
}

func TestMovingToAFullWorkspaceIsRefused(t *testing.T) {
	b := budget.New(limit)
	fill(b, "full", mib)
	a := b.Open("a worker")
	if err := a.Charge(mib); err != nil {
		t.Fatal(err)
	}
	retryAfter(t, a.MoveTo("full"))
}

func TestACrowdIsToldToComeBackInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		fill(b, "crowd", 16*mib)
		var last time.Duration
		for range 10 {
			wait := retryAfter(t, b.Open("crowd").Charge(16*mib))
			if last > 0 && wait != last+250*time.Millisecond {
				t.Fatalf("told to wait %s after %s", wait, last)
			}
			last = wait
		}
		for range 100 {
			last = retryAfter(t, b.Open("crowd").Charge(16*mib))
		}
		if last != 5*time.Second {
			t.Errorf("the longest wait is %s", last)
		}

		b.Open("crowd").Record(limit)
		for i := range 1000 {
			if last = retryAfter(t, b.Open("crowd").Charge(1)); i == 0 && last != 100*time.Millisecond {
				t.Errorf("the first small piece is told to wait %s", last)
			}
		}
		if last != 2*time.Second {
			t.Errorf("the thousandth is told to wait %s", last)
		}
	})
}

func TestChargesNeverPassTheLimitAndAllComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := budget.New(limit)
		owners := rapid.SampledFrom([]string{"a", "b", "c"})
		accounts := []*budget.Account{nil}
		pick := func(t *rapid.T) *budget.Account { return rapid.SampledFrom(accounts).Draw(t, "account") }
		size := rapid.Int64Range(0, limit)
		t.Repeat(map[string]func(*rapid.T){
			"open":   func(t *rapid.T) { accounts = append(accounts, b.Open(owners.Draw(t, "owner"))) },
			"move":   func(t *rapid.T) { _ = pick(t).MoveTo(owners.Draw(t, "owner")) },
			"refund": func(t *rapid.T) { pick(t).Refund(size.Draw(t, "size")) },
			"close":  func(t *rapid.T) { pick(t).Close() },
			"charge": func(t *rapid.T) {
				before := b.Usage().Used
				if err := pick(t).Charge(size.Draw(t, "size")); err != nil && b.Usage().Used != before {
					t.Fatal("a refused charge took something")
				}
			},
			"": func(t *rapid.T) {
				if used := b.Usage().Used; used < 0 || used > limit {
					t.Fatalf("%d bytes are used", used)
				}
			},
		})
		for _, a := range accounts {
			a.Record(size.Draw(t, "size"))
			a.Close()
		}
		if used := b.Usage().Used; used != 0 {
			t.Fatalf("%d bytes are still used", used)
		}
	})
}

func TestEachCallerHasARateOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := budget.NewRate(2)
		for _, caller := range []string{"a", "a", "b", "b"} {
			if err := r.Allow(caller); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(retryAfter(t, r.Allow("a")))
		if err := r.Allow("a"); err != nil {
			t.Error(err)
		}
	})
}

func TestAccountsThatAllWantMoreFinishWithinTheShareAndItsOverdraft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const answer = 16 * mib
		b := budget.New(limit)
		var running sync.WaitGroup
		for range 120 {
			running.Go(func() {
				a := b.Open("crowd")
				defer a.Close()
				for range answer / mib {
					if err := a.Await(t.Context(), mib); err != nil || b.Usage().Used > limit/2+limit/4+2*answer {
						t.Errorf("%d MiB are used; error %v", b.Usage().Used/mib, err)
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		synctest.Wait()
		for owner, want := range map[string]bool{"crowd": false, "bystander": true} {
			a := b.Open(owner)
			if err := a.Charge(1); (err == nil) != want {
				t.Errorf("new work of %s: %v", owner, err)
			}
			a.Close()
		}
		running.Wait()
	})
}

func TestAWaitThatIsGivenUpTakesNothingAndHoldsNobodyBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		fill(b, "full", mib)
		for range 8 {
			if err := b.Open("full").Await(t.Context(), mib); err != nil {
				t.Fatal(err)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := b.Open("full").Await(ctx, mib); err == nil || b.Usage().Used != 104*mib {
			t.Errorf("%d MiB are used; error %v", b.Usage().Used/mib, err)
		}
		if err := b.Open("full").Charge(1); err != nil {
			t.Error(err)
		}
	})
}

func TestOverdraftsHoldBackOnlyTheirOwnWorkspaces(t *testing.T) {
	b := budget.New(limit)
	var open []*budget.Account
	for i := range 8 {
		a := b.Open(fmt.Sprint("greedy", i))
		if open = append(open, a); a.Await(t.Context(), 60*mib) != nil || a.Await(t.Context(), 10*mib) != nil {
			t.Fatal("a wait failed")
		}
	}
	retryAfter(t, b.Open("greedy7").Charge(64*mib))
	if got := fill(b, "bystander", mib); got < 4 {
		t.Errorf("the bystander got %d MiB", got)
	}
	for _, a := range open {
		a.Close()
	}
	if fill(b, "bystander", mib); b.Usage().Used != limit/2 {
		t.Errorf("alone, it holds %d MiB", b.Usage().Used/mib)
	}
}
