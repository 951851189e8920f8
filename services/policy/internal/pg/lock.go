package pg

import (
	"hash/fnv"
	"slices"
)

// Locks says which workspaces a transaction has to itself.
type Locks struct {
	// keys is nil for all workspaces, as lock_workspaces takes it.
	keys []int32
}

// Lock names some workspaces, or none.
func Lock(workspaces ...string) Locks {
	keys := Column(workspaces, LockKey)
	slices.Sort(keys) // one order, so no deadlock
	return Locks{slices.Compact(keys)}
}

// LockAll names all workspaces, present and future.
func LockAll() Locks { return Locks{} }

// LockKey returns the key of a workspace's lock. Two workspaces that share one
// only wait for each other.
func LockKey(workspace string) int32 {
	h := fnv.New32a()
	h.Write([]byte(workspace))
	return int32(h.Sum32() >> 1)
}
