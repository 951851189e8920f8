package rest

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/credential"
	"github.com/lumen/lumen/services/github/internal/target"
)

// An object holds up to 65,536 characters of text, at up to 6 bytes each once
// escaped. A scan must get past a page of 100 such; a reader can ask for fewer.
const (
	maxObjectBytes   = 2 << 20
	maxReadPageBytes = 4 << 20
	maxScanPageBytes = 48 << 20
)

// User is an author. A deleted account's is the zero User.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

// Issue is an issue or a pull request.
type Issue struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	State  string `json:"state"`
	Locked bool   `json:"locked"`
	User   User   `json:"user"`
	Labels []struct {
		Name string `json:"name"`
	} `json:"labels"`
	Comments    int       `json:"comments"`
	URL         string    `json:"html_url"`
	Created     string    `json:"created_at"`
	Updated     string    `json:"updated_at"`
	PullRequest *struct{} `json:"pull_request"`
}

// Comment is a comment on an issue.
type Comment struct {
	ID      int64  `json:"id"`
	Body    string `json:"body"`
	User    User   `json:"user"`
	URL     string `json:"html_url"`
	Created string `json:"created_at"`
	Updated string `json:"updated_at"`
}

// Page is some comments, oldest first.
type Page struct {
	Comments []Comment
	// Next is nil on the last page.
	Next *Cursor
}

// Cursor is a page's place on the configured origin.
type Cursor struct {
	url   string
	limit int64
}

func (l *Line) issueURL(issue target.Issue) string {
	return fmt.Sprintf("%s/repos/%s/issues/%d", l.client.base, issue.Repository, issue.Number)
}

// Issue reads an issue, and refuses a pull request.
func (l *Line) Issue(ctx context.Context, token credential.Secret, issue target.Issue) (Issue, error) {
	got, _, err := do[Issue](ctx, l, request{call: "get_issue", method: http.MethodGet, url: l.issueURL(issue), secret: token, status: http.StatusOK, limit: maxObjectBytes})
	switch {
	case err != nil:
		return Issue{}, err
	case got.Number != issue.Number:
		return Issue{}, malformed()
	case got.PullRequest != nil:
		return Issue{}, Explain(corev1.Reason_REASON_IS_PULL_REQUEST, issue.String()+" is a pull request")
	}
	return got, nil
}

// PageOf returns the place of an issue's page of comments, counted from 1.
func (l *Line) PageOf(issue target.Issue, page, size int) *Cursor {
	return &Cursor{fmt.Sprintf("%s/comments?per_page=%d&page=%d", l.issueURL(issue), size, page), maxReadPageBytes}
}

// ScanStart returns the place from which to read all of an issue's comments.
func (l *Line) ScanStart(issue target.Issue) *Cursor {
	return &Cursor{l.PageOf(issue, 1, 100).url, maxScanPageBytes}
}

// Comments reads one page.
func (l *Line) Comments(ctx context.Context, token credential.Secret, at *Cursor) (Page, error) {
	comments, header, err := do[[]Comment](ctx, l, request{call: "list_comments", method: http.MethodGet, url: at.url, secret: token, status: http.StatusOK, limit: at.limit})
	if err != nil {
		return Page{}, err
	}
	if slices.ContainsFunc(comments, func(c Comment) bool { return c.ID <= 0 }) {
		return Page{}, malformed()
	}
	next, err := l.client.nextPage(header, at.limit)
	return Page{Comments: comments, Next: next}, err
}

// PostComment sends one comment, once. EffectOf tells what a failure may have done.
func (l *Line) PostComment(ctx context.Context, token credential.Secret, issue target.Issue, body string) (Comment, error) {
	payload, err := json.Marshal(map[string]string{"body": body})
	if err != nil {
		return Comment{}, &Error{Why: fault.From(err), Effect: Unsent}
	}
	got, _, err := do[Comment](ctx, l, request{call: "post_comment", method: http.MethodPost, url: l.issueURL(issue) + "/comments", secret: token, body: payload, status: http.StatusCreated, limit: maxObjectBytes})
	if err == nil && got.ID <= 0 {
		return Comment{}, malformed()
	}
	return got, err
}
