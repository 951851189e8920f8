package connector

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/credential"
	"github.com/lumen/lumen/services/github/internal/marker"
	"github.com/lumen/lumen/services/github/internal/rest"
	"github.com/lumen/lumen/services/github/internal/target"
)

// comment is a call of github.create_issue_comment.
type comment struct{ request }

// commentResult is the tool's result, the same whether the comment was
// acknowledged or found by a scan.
func commentResult(issue target.Issue, c rest.Comment) (string, error) {
	text, err := json.Marshal(struct {
		Repository string `json:"repository"`
		Issue      int    `json:"issue"`
		ID         int64  `json:"comment_id"`
		URL        string `json:"url"`
		Author     string `json:"author"`
		Created    string `json:"created_at"`
	}{issue.Repository.String(), issue.Number, c.ID, c.URL, c.User.Login, c.Created})
	return string(text), err
}

func (c *comment) Connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.adapter.timeout)
	defer cancel()
	if err := c.takeLine(ctx, rest.Write); err != nil {
		return err
	}
	if err := c.checkTarget(ctx); err != nil {
		return finalIfTarget(err)
	}
	if err := c.adapter.awaitTurn(ctx); err != nil {
		return err
	}
	return finalIfTarget(c.arm(ctx))
}

// checkTarget reads the issue first, because GitHub itself would take a
// comment on a pull request.
func (c *comment) checkTarget(ctx context.Context) error {
	return c.adapter.github.Session().Read(ctx, c.line, c.scope, func(token credential.Secret) error {
		issue, err := c.line.Issue(ctx, token, c.args.issue)
		if err == nil && issue.Locked {
			return rest.Explain(corev1.Reason_REASON_ISSUE_LOCKED, c.args.issue.String()+" is locked")
		}
		return err
	})
}

// awaitTurn paces comments. It waits for at most half of the call's timeout,
// which leaves time for the rest of Connect.
func (a *Adapter) awaitTurn(ctx context.Context) error {
	wait, cancel := context.WithTimeout(ctx, a.timeout/2)
	defer cancel()
	if a.writes.Wait(wait) == nil {
		return nil
	}
	retry := max((a.timeout / 2).Round(time.Second), time.Second)
	return fault.New(corev1.Reason_REASON_BUSY, "other comments are waiting their turn to be posted; repeat the call in %s", retry).With(fault.RetryAfter, retry.String())
}

func (c *comment) Send(ctx context.Context, grant dispatch.Grant) dispatch.Outcome {
	noteSend(ctx)
	mark, err := marker.New(grant.Marker)
	if err != nil {
		return dispatch.NotSent(err.Error())
	}
	c.line.WriteUntil(grant.Deadline)
	posted, err := c.line.PostComment(ctx, c.token, c.args.issue, mark.Append(c.args.Body))
	if err != nil && rest.EffectOf(err) != rest.Unknown {
		if wait := throttledFor(err); wait > 0 {
			return dispatch.Throttled(fault.From(err), wait)
		}
		return c.failed(err)
	}
	var result string
	if err == nil {
		result, err = commentResult(c.args.issue, posted)
	}
	if err != nil {
		why := fault.From(err)
		return dispatch.Ambiguous(fault.New(why.Reason, "%s; the comment may have been posted: repeat the call with the same key, or run lumen operation reconcile %s", why.Message, grant.OperationID))
	}
	return dispatch.Succeeded(result, false)
}
