package connector

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/rest"
)

const defaultPerPage = 30

// read is a call of github.read_issue.
type read struct{ request }

// issueResult is the tool's result. It names its fields, so that nothing else
// that GitHub sends reaches an agent.
type issueResult struct {
	Repository   string         `json:"repository"`
	Issue        int            `json:"issue"`
	URL          string         `json:"url"`
	Title        string         `json:"title"`
	Body         string         `json:"body"`
	Author       string         `json:"author"`
	State        string         `json:"state"`
	Locked       bool           `json:"locked"`
	Labels       []string       `json:"labels"`
	Created      string         `json:"created_at"`
	Updated      string         `json:"updated_at"`
	CommentCount int            `json:"comment_count"`
	Comments     []issueComment `json:"comments,omitzero"`
	NextPage     int            `json:"next_comments_page,omitzero"`
}

type issueComment struct {
	ID      int64  `json:"id"`
	URL     string `json:"url"`
	Author  string `json:"author"`
	Body    string `json:"body"`
	Created string `json:"created_at"`
	Updated string `json:"updated_at"`
}

func (r *read) Connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.adapter.timeout)
	defer cancel()
	if err := r.takeLine(ctx, rest.Read); err != nil {
		return err
	}
	return finalIfTarget(r.arm(ctx))
}

func (r *read) Send(ctx context.Context, grant dispatch.Grant) dispatch.Outcome {
	r.line.WriteUntil(grant.Deadline)
	issue, err := r.line.Issue(ctx, r.token, r.args.issue)
	if err != nil {
		return r.failed(err)
	}
	result := issueResult{
		Repository: r.args.Repository, Issue: issue.Number, URL: issue.URL, Title: issue.Title, Body: issue.Body, Author: issue.User.Login,
		State: issue.State, Locked: issue.Locked, Created: issue.Created, Updated: issue.Updated, CommentCount: issue.Comments,
	}
	for _, label := range issue.Labels {
		result.Labels = append(result.Labels, label.Name)
	}
	if r.args.Page > 0 {
		if err := r.addComments(ctx, &result); err != nil {
			return r.failed(err)
		}
	}
	text, err := json.Marshal(result)
	if err != nil {
		return r.failed(err)
	}
	return dispatch.Succeeded(string(text), false)
}

// addComments returns a bare fault: the issue was read, so the call did leave.
func (r *read) addComments(ctx context.Context, result *issueResult) error {
	number := int(r.args.Page)
	page, err := r.line.Comments(ctx, r.token, r.line.PageOf(r.args.issue, number, cmp.Or(int(r.args.PerPage), defaultPerPage)))
	if fault.ReasonOf(err) == corev1.Reason_REASON_UPSTREAM_TOO_LARGE {
		return fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "%s; ask for fewer comments_per_page", err)
	} else if err != nil {
		return fault.From(err)
	}
	result.Comments = make([]issueComment, len(page.Comments))
	for i, c := range page.Comments {
		result.Comments[i] = issueComment{ID: c.ID, URL: c.URL, Author: c.User.Login, Body: c.Body, Created: c.Created, Updated: c.Updated}
	}
	if page.Next != nil {
		result.NextPage = number + 1
	}
	return nil
}
