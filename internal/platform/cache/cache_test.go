package cache

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestACacheKeepsTheMostRecentlyUsedThatFit(t *testing.T) {
	const limit = 4000
	type kept struct {
		key    int
		weight int64
	}
	rapid.Check(t, func(t *rapid.T) {
		c := New[int, int64](limit)
		var model []kept // the most recent first
		total := func() (sum int64) {
			for _, k := range model {
				sum += k.weight + entryBytes
			}
			return sum
		}
		take := func(t *rapid.T) (kept, bool) {
			key := rapid.IntRange(0, 9).Draw(t, "key")
			i := slices.IndexFunc(model, func(k kept) bool { return k.key == key })
			if i < 0 {
				return kept{key: key}, false
			}
			found := model[i]
			model = slices.Delete(model, i, i+1)
			return found, true
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				k, _ := take(t)
				k.weight = rapid.Int64Range(0, limit+100).Draw(t, "weight")
				c.Add(k.key, k.weight, k.weight)
				if k.weight+entryBytes <= limit {
					model = slices.Insert(model, 0, k)
				}
				for total() > limit {
					model = model[:len(model)-1]
				}
			},
			"get": func(t *rapid.T) {
				k, want := take(t)
				if got, ok := c.Get(k.key); ok != want || got != k.weight {
					t.Fatalf("got %d, %t; want %d, %t", got, ok, k.weight, want)
				}
				if want {
					model = slices.Insert(model, 0, k)
				}
			},
			"remove": func(t *rapid.T) {
				k, _ := take(t)
				c.Remove(k.key)
			},
			"": func(t *rapid.T) {
				if c.Weight() != total() {
					t.Fatalf("it weighs %d, want %d", c.Weight(), total())
				}
			},
		})
	})
}
