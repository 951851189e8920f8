package connector

import (
	"context"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/services/github/internal/marker"
	"github.com/lumen/lumen/services/github/internal/rest"
)

// Between any two pages, other people delete comments, add them and copy the marker.
func TestScanNeverMissesAPostedCommentNorTakesACopy(t *testing.T) {
	const app, visitor, pageSize, ownID = 1, 2, 3, 1000
	mark := must(marker.New(secret))
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var thread []rest.Comment
		var lastID int64
		add := func() {
			lastID++
			other := rapid.SampledFrom([]rest.Comment{{User: rest.User{ID: visitor}, Body: mark.Append("copy")}, {User: rest.User{ID: app}, Body: "another"}}).Draw(t, "other")
			other.ID = lastID
			thread = append(thread, other)
		}
		for range rapid.IntRange(0, 12).Draw(t, "comments") {
			add()
		}
		posted := rapid.Bool().Draw(t, "posted")
		if posted {
			thread = slices.Insert(thread, rapid.IntRange(0, len(thread)).Draw(t, "place"), rest.Comment{ID: ownID, User: rest.User{ID: app}, Body: mark.Append("own")})
		}
		start, offset, deleted := new(rest.Cursor), 0, false
		fetch := func(_ context.Context, at *rest.Cursor) (rest.Page, error) {
			if offset += pageSize; at == start {
				offset = 0
			}
			page := rest.Page{Comments: slices.Clone(thread[min(offset, len(thread)):min(offset+pageSize, len(thread))])}
			if offset+pageSize < len(thread) {
				page.Next = new(rest.Cursor)
			}
			if i := rapid.IntRange(-1, len(thread)).Draw(t, "change"); i == len(thread) {
				add()
			} else if i >= 0 && thread[i].ID != ownID {
				thread, deleted = slices.Delete(thread, i, i+1), true
			}
			return page, nil
		}
		found, err := scan{author: app, marker: mark, start: start, fetch: fetch}.run(t.Context())
		switch {
		case err != nil && !deleted:
			t.Fatalf("gave up on a thread that only grew: %v", err)
		case err == nil && (found != nil) != posted, found != nil && found.ID != ownID:
			t.Fatalf("posted = %t, found %v", posted, found)
		}
	})
}

func TestEndlessPagesFailTheScan(t *testing.T) {
	pages := 0
	_, err := scan{start: new(rest.Cursor), fetch: func(_ context.Context, at *rest.Cursor) (rest.Page, error) {
		pages++
		return rest.Page{Next: at}, nil
	}}.run(t.Context())
	wantReason(t, err, "UPSTREAM_TOO_LARGE")
	if pages != maxScanPages {
		t.Errorf("read %d pages", pages)
	}
}

func TestDeletionsThatHideTheCommentOnEveryPassFailTheScan(t *testing.T) {
	start, id := new(rest.Cursor), int64(0)
	found, err := scan{start: start, author: 1, fetch: func(_ context.Context, at *rest.Cursor) (rest.Page, error) {
		if at != start {
			return rest.Page{}, nil
		}
		id++
		return rest.Page{Comments: []rest.Comment{{ID: id}}, Next: new(rest.Cursor)}, nil
	}}.run(t.Context())
	if wantReason(t, err, "BUSY"); found != nil {
		t.Errorf("found %v", found)
	}
}
