// Package cache keeps the most recently used values, up to a total weight in bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryBytes is added to each weight, for the cache's own bookkeeping.
const entryBytes = 256

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limit int64

	mu      sync.Mutex
	weight  int64
	entries *simplelru.LRU[K, entry[V]]
}

type entry[V any] struct {
	value  V
	weight int64
}

// New returns a Cache whose values weigh at most limit bytes together.
func New[K comparable, V any](limit int64) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit}
	// It fails only for a size below 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e entry[V]) { c.weight -= e.weight })
	return c
}

// Get returns a value, and marks it as used.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Add keeps a value in place of any under its key, and drops the least recently
// used to make room. A value that is heavier than the whole Cache is not kept.
func (c *Cache[K, V]) Add(key K, value V, weight int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if weight > c.limit-entryBytes {
		return
	}
	e := entry[V]{value, max(weight, 0) + entryBytes}
	for c.weight+e.weight > c.limit {
		c.entries.RemoveOldest()
	}
	c.entries.Add(key, e)
	c.weight += e.weight
}

// Remove forgets a key.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

// Weight returns the bytes that are kept.
func (c *Cache[K, V]) Weight() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.weight
}
