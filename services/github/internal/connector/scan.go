package connector

import (
	"context"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/marker"
	"github.com/lumen/lumen/services/github/internal/rest"
)

const (
	// GitHub stops an issue at 2,500 comments, which is 25 pages.
	maxScanPages  = 200
	maxScanPasses = 4
)

// scan is a search for one operation's comment.
type scan struct {
	author int64
	marker marker.Marker
	start  *rest.Cursor
	fetch  func(context.Context, *rest.Cursor) (rest.Page, error)
}

// run returns the comment, or nil if it is certainly not on the issue.
//
// Deleting a comment from a page already read moves a later one onto that page,
// unseen. So a pass over several pages proves absence only if the next pass
// still finds every comment that it saw.
func (s scan) run(ctx context.Context) (*rest.Comment, error) {
	var earlier map[int64]bool
	for range maxScanPasses {
		p, err := s.pass(ctx)
		if err != nil || p.found != nil || p.pages == 1 || earlier != nil && within(earlier, p.seen) {
			return p.found, err
		}
		earlier = p.seen
	}
	return nil, fault.New(corev1.Reason_REASON_BUSY, "comments were deleted during each of %d passes over the issue; try again", maxScanPasses)
}

type pass struct {
	found *rest.Comment
	seen  map[int64]bool
	pages int
}

func (s scan) pass(ctx context.Context) (pass, error) {
	p := pass{seen: map[int64]bool{}}
	for at := s.start; at != nil; p.pages++ {
		if p.pages == maxScanPages {
			return p, fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "the issue has over %d pages of comments", maxScanPages)
		}
		page, err := s.fetch(ctx, at)
		if err != nil {
			return p, err
		}
		for _, c := range page.Comments {
			// Anyone can copy a marker, so it counts only in the app's own comment.
			if c.User.ID == s.author && s.marker.In(c.Body) {
				p.found = &c
				return p, nil
			}
			p.seen[c.ID] = true
		}
		at = page.Next
	}
	return p, nil
}

func within(some, all map[int64]bool) bool {
	for id := range some {
		if !all[id] {
			return false
		}
	}
	return true
}
