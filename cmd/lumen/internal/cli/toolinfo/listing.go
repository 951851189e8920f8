package toolinfo

import (
	"fmt"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/review"
)

const (
	bytesPerToken = 4
	// largeListing is where a listing starts to crowd a model's context.
	largeListing = 50_000
)

// Listing is what an agent is shown of a workspace's enabled tools. Bytes is
// the size of their definitions, from which a client's own form differs a little.
type Listing struct {
	Tools int   `json:"tools"`
	Bytes int64 `json:"bytes"`
}

// Add counts one more tool.
func (l *Listing) Add(bytes int64) { l.Tools, l.Bytes = l.Tools+1, l.Bytes+bytes }

// Words says how large the listing is.
func (l Listing) Words() string {
	if l.Tools == 0 {
		return "no tools"
	}
	words := fmt.Sprintf("%s, about %s or %s", render.Count(l.Tools, "tool"), review.Size(l.Bytes),
		render.Count(l.Bytes/bytesPerToken, "token"))
	if l.Bytes > largeListing {
		words += "; with --search, an agent is shown three small ones"
	}
	return words
}
