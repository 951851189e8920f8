package budget

import (
	"context"
	"slices"
)

// maxOverdrawn is how many accounts of one owner may be past its share. With only one, a long queue would move by
// one call in each round trip to the database.
const maxOverdrawn = 8

// waiter is one call of Await.
type waiter struct {
	account *Account
	bytes   int64
	granted chan struct{}
}

// Await is Charge for work that is past refusing, such as reading the answer to a call that was sent: it waits
// for room until ctx ends. So that accounts which all want more cannot block each other, one of each owner's
// may pass the share until it is closed. A few more may while all such hold under a quarter of the budget.
func (a *Account) Await(ctx context.Context, n int64) error {
	var w *waiter
	_ = a.change(func() error {
		if len(a.owner.queue) == 0 && a.fits(a.size+n) {
			a.resize(a.size + n)
			return nil
		}
		w = &waiter{account: a, bytes: n, granted: make(chan struct{})}
		a.owner.queue = append(a.owner.queue, w)
		a.budget.waiting[a.owner] = true
		return nil
	})
	if w == nil {
		return nil
	}
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		return a.change(func() error {
			if !a.stopWaiting(w) {
				return nil
			}
			return ctx.Err()
		})
	}
}

// stopWaiting takes one of a's waiters, or with nil all, out of the queue. It reports whether any was in it.
func (a *Account) stopWaiting(only *waiter) bool {
	before := len(a.owner.queue)
	a.owner.queue = slices.DeleteFunc(a.owner.queue, func(w *waiter) bool {
		leaves := w.account == a && (only == nil || w == only)
		if leaves {
			close(w.granted)
		}
		return leaves
	})
	return len(a.owner.queue) < before
}

// wake grants what it can, oldest first.
func (b *Budget) wake() {
	for s := range b.waiting {
		first := true
		s.queue = slices.DeleteFunc(s.queue, func(w *waiter) bool {
			a := w.account
			granted := first && a.fits(a.size+w.bytes) || a.overdraws(w.bytes)
			first = first && granted
			if granted {
				a.resize(a.size + w.bytes)
				close(w.granted)
			}
			return granted
		})
		if len(s.queue) == 0 {
			delete(b.waiting, s)
		}
	}
}

// overdraws reports whether a may take n bytes past its owner's share, and if so marks it as overdrawn.
func (a *Account) overdraws(n int64) bool {
	b, s := a.budget, a.owner
	place := slices.Index(s.overdrawn, a)
	if place != 0 && len(s.overdrawn) > 0 && b.overdraft+n > b.limit/4 || place < 0 && len(s.overdrawn) == maxOverdrawn {
		return false
	}
	if place < 0 {
		s.overdrawn = append(s.overdrawn, a)
		b.overdraft += b.weight(a.size)
	}
	return true
}
