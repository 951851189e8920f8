// Package toolsearch ranks tools for a request in words, with BM25F. It uses no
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

// Only the start of a query, and of each field of a tool, is read.
const (
	MaxQueryBytes = 1024
	maxFieldBytes = 4096
)

const (
	// saturation and lengthDiscount are BM25's usual k1 and b.
	saturation     = 1.2
	lengthDiscount = 0.75
	// A synonym counts for less than the word itself. So does a word that only begins another, as crypto does
	// cryptocurrency.
	relatedWeight  = 0.5
	minPrefixBytes = 4
)

// Tool is what is searched. Source names its extension and server, and InputSchema is JSON.
type Tool struct{ Name, Title, Source, Description, InputSchema string }

// fields are the texts of a tool, and how much a word counts in each. Each is judged by its own length, so that a
// long description does not drown a name.
var fields = []struct {
	weight float64
	text   func(Tool) string
}{
	{2, func(t Tool) string { return t.Name + " " + t.Title }},
	{1, func(t Tool) string { return t.Source }},
	{1, func(t Tool) string { return t.Description }},
	// Two levels, since an OpenAPI tool's arguments are in buckets.
	{0.3, func(t Tool) string { return strings.Join(argumentTexts(jsontext.Value(t.InputSchema), 2), " ") }},
}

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
	x, byStem := &Index{names: make([]string, len(tools))}, map[string][]scored{}
	for i, counts := range countStems(tools) {
		x.names[i] = tools[i].Name
		for stem, count := range counts {
			byStem[stem] = append(byStem[stem], scored{int32(i), float32(count / (count + saturation))})
		}
	}
	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		found := byStem[stem]
		rarity := math.Log(1 + (float64(len(tools)-len(found))+0.5)/(float64(len(found))+0.5))
		for i := range found {
			found[i].score *= float32(rarity)
		}
		x.terms = append(x.terms, term{stem, found})
	}
	return x
}

// countStems returns how often each tool has each stem, by its field's weight and length.
func countStems(tools []Tool) []map[string]float64 {
	counts, words, read := make([]map[string]float64, len(tools)), make([][]string, len(tools)), stemmer{}
	for i := range counts {
		counts[i] = map[string]float64{}
	}
	for _, field := range fields {
		var total, filled int
		for i, t := range tools {
			words[i] = read.stems(head(field.text(t), maxFieldBytes))
			total, filled = total+len(words[i]), filled+min(len(words[i]), 1)
		}
		for i, stems := range words {
			for _, stem := range stems {
				counts[i][stem] += field.weight / (1 - lengthDiscount + lengthDiscount*float64(len(stems)*filled)/float64(total))
			}
		}
	}
	return counts
}

// argumentTexts returns the arguments' names, then their choices and descriptions. A tool that does several things
// often names them only there.
func argumentTexts(schema jsontext.Value, levels int) []string {
	var s struct {
		Description string                    `json:"description"`
		Enum        []jsontext.Value          `json:"enum"`
		Properties  map[string]jsontext.Value `json:"properties"`
	}
	if json.Unmarshal(schema, &s) != nil {
		return nil
	}
	var texts []string
	if levels > 0 {
		names := slices.Sorted(maps.Keys(s.Properties))
		texts = slices.Clone(names)
		for _, name := range names {
			texts = append(texts, argumentTexts(s.Properties[name], levels-1)...)
		}
	}
	for _, choice := range s.Enum {
		texts = append(texts, string(choice))
	}
	return append(texts, s.Description)
}

// Find returns the places, among the tools given to New, of at most limit tools
// that match the query, best first. Those whose name is the query come first.
func (x *Index) Find(query string, limit int) []int {
	query = strings.TrimSpace(head(query, MaxQueryBytes))
	scores, best := make([]float32, len(x.names)), make([]float32, len(x.names))
	for _, stem := range slices.Compact(slices.Sorted(slices.Values(stemmer{}.stems(query)))) {
		clear(best)
		x.match(stem, best)
		for i, score := range best {
			scores[i] += score
		}
	}
	var found []int
	for i, name := range x.names {
		if query != "" && strings.EqualFold(name, query) {
			scores[i] = math.MaxFloat32
		}
		if scores[i] <= 0 {
			continue
		}
		// Of equals, the earlier stays ahead.
		at, _ := slices.BinarySearchFunc(found, scores[i], func(j int, score float32) int { return cmp.Or(cmp.Compare(score, scores[j]), -1) })
		if at < limit {
			found = slices.Insert(found[:min(len(found), limit-1)], at, i)
		}
	}
	return found
}

// match gives each tool its best score for a stem, a synonym, a word that it begins, or a word that begins it.
func (x *Index) match(stem string, best []float32) {
	add := func(stem string, weight float32) {
		if at, ok := x.place(stem); ok {
			for _, s := range x.terms[at].tools {
				best[s.tool] = max(best[s.tool], weight*s.score)
			}
		}
	}
	add(stem, 1)
	for _, other := range synonyms()[stem] {
		add(other, relatedWeight)
	}
	for n := minPrefixBytes; n < len(stem); n++ {
		add(stem[:n], relatedWeight)
	}
	for at, _ := x.place(stem); len(stem) >= minPrefixBytes && at < len(x.terms) && strings.HasPrefix(x.terms[at].stem, stem); at++ {
		add(x.terms[at].stem, relatedWeight)
	}
}

func (x *Index) place(stem string) (int, bool) {
	return slices.BinarySearchFunc(x.terms, stem, func(t term, stem string) int { return strings.Compare(t.stem, stem) })
}
