// Package budget bounds what callers can take of one replica: bytes of memory, requests a second, and turns.
//
// Memory is shared by one rule: an owner, usually a workspace, may hold no more than is left free. So one owner
// gets half of the budget, seven get an eighth each, and however many are greedy, there is room for a newcomer.
package budget

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	// An account of up to smallBytes may take its owner to twice what is free, so
	// that a renewal or a cancellation passes large calls of its own workspace.
	smallBytes = 64 << 10

	// Each refusal moves its owner's next time to retry on, at retryRate
	// bytes a second, so that a crowd which was turned away comes back in turn.
	retryRate     = 64 << 20
	shortestTurn  = 2 * time.Millisecond
	shortestRetry = 100 * time.Millisecond
	longestRetry  = 5 * time.Second
)

// Budget is a replica's memory for work in progress. It is safe for concurrent use.
type Budget struct {
	limit int64

	mu   sync.Mutex
	used int64
	// overdraft is the part of used that overdrawn accounts hold. It counts against their owners alone.
	overdraft int64
	owners    map[string]*share
	waiting   map[*share]bool // the owners with a queue
	refusals  int64
}

// share is what one owner's open accounts hold.
type share struct {
	name                      string
	held                      int64
	accounts                  int
	nextRetry, nextSmallRetry time.Time
	// queue holds the calls of Await, oldest first, and overdrawn the accounts that may pass the share.
	queue     []*waiter
	overdrawn []*Account
}

// New returns a Budget of limit bytes.
func New(limit int64) *Budget {
	return &Budget{limit: limit, owners: map[string]*share{}, waiting: map[*share]bool{}}
}

// Usage is a Budget's state, for metrics.
type Usage struct{ Limit, Used, Refusals int64 }

// Usage returns the bytes that are held now, and how many charges have been refused.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{Limit: b.limit, Used: b.used, Refusals: b.refusals}
}

// Account is the memory of one piece of work, such as a request. It is safe for concurrent use.
// A nil or closed Account allows everything and counts nothing.
type Account struct {
	budget *Budget
	owner  *share // nil once closed
	size   int64
}

// Open returns an empty Account. Its owner is a workspace's name, or an identity where there is none.
func (b *Budget) Open(owner string) *Account {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	a := &Account{budget: b}
	a.join(owner)
	return a
}

type accountKey struct{}

// With returns a context whose work is charged to a.
func With(ctx context.Context, a *Account) context.Context {
	return context.WithValue(ctx, accountKey{}, a)
}

// Of returns the Account of the request that ctx belongs to, or nil.
func Of(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}

// Owner returns whose the Account is, or "" if it is nil or closed.
func (a *Account) Owner() (name string) {
	_ = a.change(func() error {
		name = a.owner.name
		return nil
	})
	return name
}

// Charge takes n more bytes, before they are allocated. If there is no room it
// takes none, and returns BUSY with a time to retry. It never waits.
func (a *Account) Charge(n int64) error {
	return a.change(func() error { return a.grow(a.size + n) })
}

// ChargeUpTo is Charge for whatever the Account lacks of total.
func (a *Account) ChargeUpTo(total int64) error {
	return a.change(func() error { return a.grow(max(a.size, total)) })
}

// Record takes n more bytes whether or not there is room, for what may not be
// dropped, such as the answer to a call that was sent. It holds later work back.
func (a *Account) Record(n int64) { a.set(func() int64 { return a.size + n }) }

// RecordUpTo is Record for whatever the Account lacks of total.
func (a *Account) RecordUpTo(total int64) { a.set(func() int64 { return max(a.size, total) }) }

// Refund gives back n bytes before Close.
func (a *Account) Refund(n int64) { a.set(func() int64 { return max(a.size-n, 0) }) }

// MoveTo hands the Account to a workspace, once the work is known to be for one
// and the caller to have it. It returns BUSY if that workspace has no room.
func (a *Account) MoveTo(workspace string) error {
	return a.change(func() error {
		size := a.size
		if a.owner.name == workspace {
			return nil
		}
		a.leave()
		a.join(workspace)
		return a.grow(size)
	})
}

// Close gives everything back.
func (a *Account) Close() {
	_ = a.change(func() error {
		a.leave()
		return nil
	})
}

func (a *Account) change(f func() error) error {
	if a == nil {
		return nil
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if a.owner == nil {
		return nil
	}
	defer a.budget.wake()
	return f()
}

func (a *Account) set(size func() int64) {
	_ = a.change(func() error {
		a.resize(size())
		return nil
	})
}

func (a *Account) join(owner string) {
	if a.owner = a.budget.owners[owner]; a.owner == nil {
		a.owner = &share{name: owner}
		a.budget.owners[owner] = a.owner
	}
	a.owner.accounts++
}

func (a *Account) leave() {
	a.resize(0)
	a.stopWaiting(nil)
	a.owner.overdrawn = slices.DeleteFunc(a.owner.overdrawn, func(other *Account) bool { return other == a })
	if a.owner.accounts--; a.owner.accounts == 0 {
		delete(a.budget.owners, a.owner.name)
	}
	a.owner = nil
}

// weight caps what one account counts for, at a size of which exactly one fits.
// Work that is larger than any share thus runs too, one piece at a time.
func (b *Budget) weight(size int64) int64 { return min(size, b.limit/8*3) }

func (a *Account) resize(size int64) {
	more := a.budget.weight(size) - a.budget.weight(a.size)
	a.budget.used += more
	a.owner.held += more
	if slices.Contains(a.owner.overdrawn, a) {
		a.budget.overdraft += more
	}
	a.size = size
}

func (a *Account) fits(size int64) bool {
	b := a.budget
	more := b.weight(size) - b.weight(a.size)
	allowed := b.limit - (b.used - b.overdraft) - more
	if size <= smallBytes {
		allowed *= 2
	}
	return more <= 0 || a.owner.held+more <= allowed
}

// grow refuses new work while older work of its owner waits.
func (a *Account) grow(size int64) error {
	if size > a.size && (len(a.owner.queue) > 0 || !a.fits(size)) {
		a.budget.refusals++
		return Busy(a.owner.retryAfter(size),
			"%s holds its share of this replica's memory (--memory-budget-mib)", a.owner.name)
	}
	a.resize(size)
	return nil
}

func (s *share) retryAfter(size int64) time.Duration {
	next, now := &s.nextRetry, time.Now()
	if size <= smallBytes {
		next = &s.nextSmallRetry
	}
	turn := max(time.Duration(float64(size)/retryRate*float64(time.Second)), shortestTurn)
	wait := min(max(next.Sub(now), 0)+turn, longestRetry)
	*next = now.Add(wait)
	return max(wait, shortestRetry)
}

// Busy returns the refusal of work that may be asked for again after a wait.
func Busy(wait time.Duration, format string, args ...any) *fault.Error {
	wait = wait.Round(time.Millisecond)
	return fault.New(corev1.Reason_REASON_BUSY, format+"; try again in %s", append(args, wait)...).
		With(fault.RetryAfter, wait.String())
}
