package pg

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/platform/budget"
)

const (
	// shortWait is how long a transaction keeps a shared connection while it waits for a lock.
	shortWait = 100 * time.Millisecond
	// longWait is the same for a connection that others do not need. Those who
	// queue behind a wait for the global lock get through when it runs out.
	longWait = time.Second
)

// Locks says which workspaces a transaction has to itself, and how it waits for them.
type Locks struct {
	// keys is nil for all workspaces, as lock_within takes it.
	keys     []int32
	patience time.Duration
	// partial lets the transaction run without the locks that it missed.
	partial bool
	// turn and waiters are set for a transaction that waits without a connection.
	turn, waiters budget.Seats
}

// Lock names some workspaces, or none. It waits for them on its connection.
func Lock(workspaces ...string) Locks {
	keys := Column(workspaces, LockKey)
	slices.Sort(keys) // one order, so no deadlock
	return Locks{keys: slices.Compact(keys), patience: longWait}
}

// LockAll names all workspaces, present and future. It waits for them on its connection.
func LockAll() Locks { return Locks{patience: longWait} }

// TryLock names some workspaces, and goes ahead without those that are not free
// within patience. Tx.Holds says which it has.
func TryLock(patience time.Duration, workspaces ...string) Locks {
	locks := Lock(workspaces...)
	locks.patience, locks.partial = patience, true
	return locks
}

// LockInTurn names one workspace, for a transaction on DB.Pool. A replica's
// transactions queue for it in memory. The first waits in the database, briefly
// each time, and all such waits together take at most a quarter of the pool.
func (db *DB) LockInTurn(workspace string) Locks {
	locks := Lock(workspace)
	locks.patience, locks.turn, locks.waiters = 0, db.turns.Of(workspace), db.waiters
	return locks
}

// LockKey returns the key of a workspace's lock. Two workspaces that share one
// only wait for each other.
func LockKey(workspace string) int32 {
	h := fnv.New32a()
	h.Write([]byte(workspace))
	return int32(h.Sum32() >> 1)
}
