// Package connector is the GitHub tools: the adapter that sends them, and the
// reconciliation that keeps a lost response from becoming a second comment.
package connector

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/auth"
	"github.com/lumen/lumen/services/github/internal/credential"
	"github.com/lumen/lumen/services/github/internal/repolist"
	"github.com/lumen/lumen/services/github/internal/rest"
	"github.com/lumen/lumen/services/github/internal/target"
)

// GitHub is the one host that the connector serves, and its authority there.
type GitHub struct {
	Host   string
	Client *rest.Client
	// Memory is charged for the pages of a scan. A call's answers are charged to its request.
	Memory *budget.Budget
	// Session and Allowlist return what the files hold now.
	Session   func() *auth.Session
	Allowlist func() repolist.List
}

// permit is the gate that every request to GitHub passes.
func (g GitHub) permit(host, workspace string, repository target.Repository) error {
	if host != g.Host {
		return fault.New(corev1.Reason_REASON_HOST_MISMATCH, "the tool was enabled for %s, but the connector serves %s; make policy's --github-host and the connector's --base-url agree", host, g.Host)
	}
	if !g.Allowlist().Allows(workspace, repository) {
		return fault.New(corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED, "%s is not allowed for workspace %s; an operator can add it to the connector's --allowlist-file", repository, workspace)
	}
	return nil
}

// Adapter sends the two GitHub tools.
type Adapter struct {
	github  GitHub
	timeout time.Duration
	writes  *rate.Limiter
}

// NewAdapter returns an adapter whose Connect takes at most timeout, and that
// starts comments at least writeInterval apart.
func NewAdapter(github GitHub, timeout, writeInterval time.Duration) *Adapter {
	return &Adapter{github: github, timeout: timeout, writes: rate.NewLimiter(rate.Every(writeInterval), 1)}
}

// Prepare refuses what the connector may not send, and normalises the arguments.
func (a *Adapter) Prepare(call *dispatch.Call) (dispatch.Request, error) {
	if call.Definition.Kind != tool.GitHub || tool.Extension(call.ToolID) != tool.GitHubExtension {
		return nil, fault.Invalid("%.200q is not a GitHub tool; call it through egress", call.ToolID)
	}
	args, err := parseArguments(call.Arguments)
	if err != nil {
		return nil, err
	}
	if call.Arguments, err = args.normal(); err != nil {
		return nil, err
	}
	base := request{adapter: a, workspace: call.Workspace, args: args}
	var prepared dispatch.Request = &read{base}
	if call.ToolID == tool.CreateIssueComment {
		if err := checkBody(args.Body); err != nil {
			return nil, err
		}
		prepared = &comment{base}
	}
	if err := a.github.permit(call.Definition.Host(), call.Workspace, args.issue.Repository); err != nil {
		return nil, err
	}
	return prepared, nil
}

// request is what the two tools' calls share.
type request struct {
	adapter   *Adapter
	workspace string
	args      arguments

	line    *rest.Line
	session *auth.Session
	scope   auth.Scope
	token   credential.Secret
}

// Warm is false: each call has a connection of its own.
func (*request) Warm() bool { return false }

func (r *request) Close() {
	if r.line != nil {
		r.line.Close()
	}
}

func (r *request) takeLine(ctx context.Context, access rest.Access) (err error) {
	r.scope = auth.Scope{Repository: r.args.issue.Repository, Access: access}
	r.line, err = r.adapter.github.Client.Line(ctx, r.scope.Repository.Owner())
	return err
}

// arm is the last step before Begin. It looks at both files again, since they
// may have changed while the call waited.
func (r *request) arm(ctx context.Context) (err error) {
	github := r.adapter.github
	if err = github.permit(github.Host, r.workspace, r.scope.Repository); err != nil {
		return err
	}
	r.session = github.Session()
	if r.token, err = r.session.Token(ctx, r.line, r.scope); err != nil {
		return err
	}
	if err = r.session.AwaitAccepted(ctx, r.scope, r.token, func(token credential.Secret) error {
		_, err := r.line.Comments(ctx, token, r.line.PageOf(r.args.issue, 1, 1))
		return err
	}); err != nil {
		return err
	}
	return r.line.Open(ctx)
}

// finalIfTarget ends the operation when the fault lies with its target. Any
// other fault can be mended, so the approval is kept.
func finalIfTarget(err error) error {
	switch fault.ReasonOf(err) {
	case corev1.Reason_REASON_ISSUE_NOT_FOUND, corev1.Reason_REASON_ISSUE_LOCKED,
		corev1.Reason_REASON_IS_PULL_REQUEST, corev1.Reason_REASON_TARGET_MOVED:
		return dispatch.Final(fault.From(err))
	}
	return err
}

// throttledFor is zero unless GitHub is throttling.
func throttledFor(err error) time.Duration {
	wait, _ := time.ParseDuration(fault.From(err).Metadata[fault.RetryAfter])
	return wait
}

// failed is the outcome of a Send that certainly changed nothing.
func (r *request) failed(err error) dispatch.Outcome {
	why, wait := fault.From(err), throttledFor(err)
	if rest.EffectOf(err) == rest.Unsent && wait == 0 {
		return dispatch.NotSent(why.Message)
	}
	message := why.Message
	if r.session.Observe(r.scope, r.token, err) {
		message = "GitHub refused the connector's token, which it has now discarded"
	}
	return dispatch.Failed(fault.New(why.Reason, "%s; another try needs a new key", message)).RetryAfter(wait)
}
