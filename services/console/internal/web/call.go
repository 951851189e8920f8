package web

import (
	"strings"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/proof"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	githubv1 "github.com/lumen/lumen/pkg/gen/lumen/github/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	awaiting  = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	ambiguous = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
	// maxResultCharacters is how much of a result a page shows.
	maxResultCharacters = 64 << 10
)

type callPage struct {
	*request
	Op *corev1.Operation
	// Description is the tool's, or why it could not be read.
	Description notice
	Timeline    []review.Step
	Seal        notice
	// Checkpoint and Inclusions are the proof of which Seal speaks.
	Checkpoint string
	Inclusions []*policyv1.Inclusion
	// Fate is set if the call no longer waits.
	Fate   string
	Result string
	// ResultSize is set if Result is only the start.
	ResultSize string
}

func (r *request) story(id string) (*policyv1.ExplainOperationResponse, error) {
	return r.audit.ExplainOperation(r.ctx, &policyv1.ExplainOperationRequest{OperationId: id})
}

func (r *request) operation(id string) (*corev1.Operation, error) {
	reply, err := r.audit.GetOperation(r.ctx, &policyv1.GetOperationRequest{OperationId: id})
	return reply.GetOperation(), err
}

// describe returns the reviewed description of a call's tool. A call can be decided without it.
func (r *request) describe(op *corev1.Operation) notice {
	ctx, cancel := r.aside()
	defer cancel()
	definition, err := review.CalledTool(ctx, r.catalog, op)
	switch {
	case err != nil:
		return notice{review.Notice, "The reviewed description could not be read from the catalog. Reload the page to try again."}
	case definition.GetDescription() == "":
		return notice{review.Faint, "The tool has no description."}
	}
	return notice{review.Plain, definition.GetDescription()}
}

func showCall(r *request) error {
	story, err := r.story(r.http.PathValue("id"))
	if err != nil {
		return err
	}
	op, seal := story.GetOperation(), proof.CheckStory(story, r.site.AuditKey)
	page := callPage{
		request: r, Op: op, Description: r.describe(op), Timeline: review.Timeline(story),
		Seal: notice{seal.Tone, seal.Text}, Checkpoint: story.GetSeal().GetCheckpoint(), Inclusions: story.GetInclusions(),
	}
	r.under = map[corev1.OperationState]string{awaiting: "/", ambiguous: ambiguousCalls}[op.GetState()]
	if op.GetState() != awaiting {
		page.Fate = review.Fate(story)
	}
	result := op.GetResult().GetJson()
	if page.Result = review.Cut(result, maxResultCharacters); page.Result == result {
		page.Result = review.JSONText(result)
	} else {
		page.ResultSize = review.Size(len(result))
	}
	return r.render("call", page)
}

// Waits reports whether the call awaits a decision.
func (p callPage) Waits() bool { return p.Op.GetState() == awaiting }

// Unsent reports whether the call can still be denied.
func (p callPage) Unsent() bool { return review.Unsent(p.Op) }

// Ambiguous reports whether the call must be settled.
func (p callPage) Ambiguous() bool { return p.Op.GetState() == ambiguous }

func traitsOf(op *corev1.Operation) tool.Traits {
	return tool.TraitsOf(tool.KindOf(op.GetKind()), op.GetToolId(), op.GetReadOnly())
}

// Reconcilable reports whether the call's effect can be looked for.
func (p callPage) Reconcilable() bool { return traitsOf(p.Op).Reconcilable }

// Coverable reports whether a standing approval could cover calls like this one.
func (p callPage) Coverable() bool {
	traits := traitsOf(p.Op)
	return traits.NeedsApproval && !traits.Reconcilable && !p.Op.GetPurged()
}

// encodeShown writes what a page showed of a call as one field of its form. No part holds a space.
func encodeShown(s review.Shown) string {
	return strings.Join([]string{s.Workspace, s.ID, s.ArgumentsDigest, s.Twin}, " ")
}

func decodeShown(field string) (review.Shown, error) {
	parts := strings.Split(field, " ")
	if len(parts) != 4 {
		return review.Shown{}, fault.Invalid("the form does not say which arguments were shown; open the call again")
	}
	return review.Shown{Workspace: parts[0], ID: parts[1], ArgumentsDigest: parts[2], Twin: parts[3]}, nil
}

// decision returns what a form's button and reason say.
func (r *request) decision() (d review.Decision, err error) {
	switch r.Form("do") {
	case "approve":
		d.Approve = true
		d.Reason, err = r.reason("")
	case "deny":
		d.Reason, err = r.reason("a denial needs a reason, which the agent is told")
	default:
		err = errNoButton
	}
	return d, err
}

var errNoButton = fault.Invalid("the form does not say what to do; press one of its buttons")

func actOnCall(r *request) error {
	call, err := decodeShown(r.Form("call"))
	if err != nil {
		return err
	}
	if call.ID != r.http.PathValue("id") {
		return fault.Invalid("the form is for another call; open this one again")
	}
	switch r.Form("do") {
	case "succeeded", "failed":
		return r.resolve(call)
	case "reconcile":
		return r.reconcile(call)
	}
	decision, err := r.decision()
	if err != nil {
		return err
	}
	op, err := r.decide(decision, call)
	if err != nil {
		return err
	}
	return r.done(r.BackPath(), "%s %s (%s).", decision.Verb(), op.GetToolId(), op.GetId())
}

// decide gives a decision, and says who came first if it is too late.
func (r *request) decide(decision review.Decision, call review.Shown) (*corev1.Operation, error) {
	op, err := decision.Apply(r.ctx, r.approvals, call)
	if fault.ReasonOf(err) == corev1.Reason_REASON_WRONG_STATE {
		if story, readErr := r.story(call.ID); readErr == nil {
			err = fault.New(corev1.Reason_REASON_WRONG_STATE, "your decision on %s came too late, and changed nothing. %s",
				call.ID, review.Fate(story))
		}
	}
	return op, err
}

func (r *request) resolve(call review.Shown) error {
	state, stateErr := review.ParseEnum[corev1.OperationState](r.Form("do"))
	reason, err := r.reason("say how you know the outcome, for the audit log")
	if err := firstError(stateErr, err); err != nil {
		return err
	}
	_, err = r.approvals.ResolveOperation(r.ctx, &policyv1.ResolveOperationRequest{
		Workspace: call.Workspace, OperationId: call.ID, State: state, Note: reason,
	})
	if err != nil {
		return err
	}
	return r.done(r.Here(), "Recorded that the call %s.", review.Enum(state))
}

func (r *request) reconcile(call review.Shown) error {
	if r.github == nil {
		return fault.New(corev1.Reason_REASON_UNAVAILABLE, "this console was started without --github; use lumen operation reconcile")
	}
	reply, err := r.github.Reconcile(r.ctx, &githubv1.ReconcileRequest{Workspace: call.Workspace, OperationId: call.ID})
	if err != nil {
		return err
	}
	return r.done(r.Here(), "The call is %s: %s.", review.Enum(reply.GetOperation().GetState()), reply.GetMessage())
}
