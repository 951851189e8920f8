// Package toolsearch ranks tools for a request in words, with BM25. It uses no
// model and no network, so the same tools and query always give the same answer.
package toolsearch

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Only the start of a query, and of each text of a tool, is read.
const (
	MaxQueryBytes = 1024
	maxTextBytes  = 4096
)

// BM25's usual constants, and how much a word counts by where it stands.
const (
	saturation        = 1.2
	lengthDiscount    = 0.75
	nameWeight        = 2
	descriptionWeight = 1
	argumentWeight    = 0.3
	// A word that only begins another, as crypto does cryptocurrency, counts for less.
	prefixWeight   = 0.5
	minPrefixBytes = 4
)

// Tool is what is searched. InputSchema is JSON, of which the arguments' names are read.
type Tool struct{ Name, Title, Description, InputSchema string }

// Index is a fixed set of tools. It is safe for concurrent use.
type Index struct {
	names []string
	terms []term // sorted by stem
}

type term struct {
	stem  string
	tools []scored
}

type scored struct {
	tool  int32
	score float32
}

// New indexes tools.
func New(tools []Tool) *Index {
	x := &Index{names: make([]string, len(tools))}
	counts, lengths := map[string][]scored{}, make([]float64, len(tools))
	var total float64
	for i, t := range tools {
		x.names[i] = t.Name
		for stem, count := range countStems(t) {
			counts[stem] = append(counts[stem], scored{int32(i), float32(count)})
			lengths[i] += count
		}
		// Sums in a map's order differ in their last bits, which would reorder ties.
		lengths[i] = math.Round(lengths[i]*10) / 10
		total += lengths[i]
	}
	n := float64(len(tools))
	for stem, found := range counts {
		rarity := math.Log(1 + (n-float64(len(found))+0.5)/(float64(len(found))+0.5))
		for i, f := range found {
			count, length := float64(f.score), 1-lengthDiscount+lengthDiscount*lengths[f.tool]*n/total
			found[i].score = float32(rarity * count * (saturation + 1) / (count + saturation*length))
		}
		x.terms = append(x.terms, term{stem, found})
	}
	slices.SortFunc(x.terms, func(a, b term) int { return strings.Compare(a.stem, b.stem) })
	return x
}

func countStems(t Tool) map[string]float64 {
	counts := map[string]float64{}
	add := func(text string, weight float64) {
		for _, stem := range stems(head(text, maxTextBytes)) {
			counts[stem] += weight
		}
	}
	add(t.Name+" "+t.Title, nameWeight)
	add(t.Description, descriptionWeight)
	add(strings.Join(argumentNames(jsontext.Value(t.InputSchema), 2), " "), argumentWeight)
	return counts
}

// argumentNames goes some levels deep, since an OpenAPI tool's arguments are in buckets.
func argumentNames(schema jsontext.Value, levels int) (names []string) {
	var object struct {
		Properties map[string]jsontext.Value `json:"properties"`
	}
	if levels == 0 || json.Unmarshal(schema, &object) != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		names = append(append(names, name), argumentNames(object.Properties[name], levels-1)...)
	}
	return names
}

// Find returns the places, among the tools given to New, of at most limit tools
// that match the query, best first. A tool whose name is the query comes first.
func (x *Index) Find(query string, limit int) []int {
	query = strings.TrimSpace(head(query, MaxQueryBytes))
	scores := make([]float32, len(x.names))
	if i := slices.Index(x.names, query); i >= 0 {
		scores[i] = math.MaxFloat32
	}
	for _, stem := range slices.Compact(slices.Sorted(slices.Values(stems(query)))) {
		for tool, score := range x.matches(stem) {
			scores[tool] += score
		}
	}
	var found []int
	for i, score := range scores {
		if score > 0 {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return found[:min(len(found), max(limit, 0))]
}

// matches returns each tool's best score for a stem, a word that it begins, or a word that begins it.
func (x *Index) matches(stem string) map[int32]float32 {
	best := map[int32]float32{}
	add := func(t term, weight float32) {
		for _, s := range t.tools {
			best[s.tool] = max(best[s.tool], weight*s.score)
		}
	}
	at, exact := x.place(stem)
	if exact {
		add(x.terms[at], 1)
	}
	for ; len(stem) >= minPrefixBytes && at < len(x.terms) && strings.HasPrefix(x.terms[at].stem, stem); at++ {
		add(x.terms[at], prefixWeight)
	}
	for n := minPrefixBytes; n < len(stem); n++ {
		if at, ok := x.place(stem[:n]); ok {
			add(x.terms[at], prefixWeight)
		}
	}
	return best
}

func (x *Index) place(stem string) (int, bool) {
	return slices.BinarySearchFunc(x.terms, stem, func(t term, stem string) int { return strings.Compare(t.stem, stem) })
}

// Weight returns about how many bytes the index holds.
func (x *Index) Weight() int64 {
	bytes := 16 * len(x.names)
	for _, t := range x.terms {
		bytes += 48 + len(t.stem) + 8*cap(t.tools)
	}
	return int64(bytes)
}
