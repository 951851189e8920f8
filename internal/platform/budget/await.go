package budget

import (
	"context"
	"slices"
)

// waiter is one call of Await.
type waiter struct {
	account *Account
	bytes   int64
	granted chan struct{}
}

// Await is Charge for work that is past refusing, such as reading the answer to a call that was sent: it waits
// for room until ctx ends. So that accounts which all want more cannot block each other, one of each owner's
// may pass the share, until it is closed.
func (a *Account) Await(ctx context.Context, n int64) error {
	var w *waiter
	_ = a.change(func() error {
		if a.owner.overdrawn == a || (len(a.owner.queue) == 0 && a.fits(a.size+n)) {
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

// wake grants what it can from the head of each queue.
func (b *Budget) wake() {
	for s := range b.waiting {
		for len(s.queue) > 0 {
			w := s.queue[0]
			if !w.account.fits(w.account.size + w.bytes) {
				if s.overdrawn != nil && s.overdrawn != w.account {
					break
				}
				if s.overdrawn == nil {
					s.overdrawn = w.account
					b.overdraft += b.weight(w.account.size)
				}
			}
			w.account.resize(w.account.size + w.bytes)
			close(w.granted)
			s.queue = s.queue[1:]
		}
		if len(s.queue) == 0 {
			delete(b.waiting, s)
		}
	}
}
