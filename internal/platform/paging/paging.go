// Package paging is the keyset paging that every listing shares.
package paging

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/platform/fault"
)

const (
	defaultSize = 100
	maxSize     = 500
	separator   = "\n"
)

// ErrToken refuses a token that holds no sort key of the listing.
var ErrToken = fault.Invalid("page_token is not one that this listing gave; start again without it")

// Request is the paging part of a list request.
type Request interface {
	GetPageSize() int32
	GetPageToken() string
}

// Page is one page to read.
type Page struct {
	Size int
	// After is the sort key of the previous page's last row. On the first page
	// each of its parts is empty.
	After []string
}

// Parse reads a request for rows whose sort key has the given number of parts.
func Parse(req Request, parts int) (Page, error) {
	p := Page{Size: min(int(req.GetPageSize()), maxSize), After: make([]string, parts)}
	if p.Size < 0 {
		return Page{}, fault.Invalid("page_size is negative; use 1 to %d", maxSize)
	}
	if p.Size == 0 {
		p.Size = defaultSize
	}
	if req.GetPageToken() == "" {
		return p, nil
	}
	key, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	p.After = strings.SplitN(string(key), separator, parts)
	if err != nil || len(p.After) != parts || !utf8.Valid(key) || strings.ContainsRune(string(key), 0) {
		return Page{}, ErrToken
	}
	return p, nil
}

// Limit is how many rows to ask for: one more than the page shows.
func (p Page) Limit() int { return p.Size + 1 }

// Cut returns the page's rows, and the next page's token if there is one.
func Cut[T any](p Page, rows []T, key func(T) []string) ([]T, string) {
	if len(rows) <= p.Size {
		return rows, ""
	}
	rows = rows[:p.Size]
	return rows, base64.RawURLEncoding.EncodeToString([]byte(strings.Join(key(rows[p.Size-1]), separator)))
}
