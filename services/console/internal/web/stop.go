package web

import (
	"strings"

	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

type attemptsPage struct {
	*request
	Attempts []*policyv1.Attempt
	Next     string
}

// States returns the names that the state filter takes.
func (attemptsPage) States() []string { return review.EnumNames[policyv1.AttemptState]() }

func listAttempts(r *request) (err error) {
	req := &policyv1.ListAttemptsRequest{
		Workspace: r.Query("workspace"), OnBehalfOf: r.Query("user"), PageSize: pageSize, PageToken: r.Query("page"),
	}
	if r.Query("state") != "" {
		if req.State, err = review.ParseEnum[policyv1.AttemptState](r.Query("state")); err != nil {
			return err
		}
	}
	found, err := r.attempts.ListAttempts(r.ctx, req)
	if err != nil {
		return err
	}
	return r.render("attempts", attemptsPage{r, found.GetAttempts(), found.GetNextPageToken()})
}

type attemptPage struct {
	*request
	Attempt *policyv1.Attempt
	Facts   []review.Fact
	Calls   []*corev1.Operation
	More    bool
}

func showAttempt(r *request) error {
	found, err := r.attempts.GetAttempt(r.ctx, &policyv1.GetAttemptRequest{AttemptId: r.http.PathValue("id")})
	if err != nil {
		return err
	}
	attempt := found.GetAttempt()
	calls, err := r.audit.ListOperations(r.ctx, &policyv1.ListOperationsRequest{AttemptId: attempt.GetId(), PageSize: pageSize})
	if err != nil {
		return err
	}
	return r.render("attempt",
		attemptPage{r, attempt, review.AttemptFacts(attempt), calls.GetOperations(), calls.GetNextPageToken() != ""})
}

func cancelAttempt(r *request) error {
	_, err := r.attempts.CancelAttempt(r.ctx, &policyv1.CancelAttemptRequest{
		Workspace: r.Form("workspace"), AttemptId: r.http.PathValue("id"), Note: strings.TrimSpace(r.Form("reason")),
	})
	if err != nil {
		return err
	}
	return r.done(r.Here(), "The attempt has stopped. None of its calls can be sent now.")
}

type switchesPage struct {
	*request
	Switches []*policyv1.Switch
	Next     string
}

func listSwitches(r *request) error {
	found, err := r.switches.ListSwitches(r.ctx, &policyv1.ListSwitchesRequest{PageSize: pageSize, PageToken: r.Query("page")})
	if err != nil {
		return err
	}
	return r.render("switches", switchesPage{r, found.GetSwitches(), found.GetNextPageToken()})
}

func flipSwitch(r *request) error {
	kind, kindErr := review.ParseEnum[policyv1.SwitchKind](r.Form("kind"))
	reason, err := r.reason("say why, for the audit log")
	if err := firstError(kindErr, err); err != nil {
		return err
	}
	target := strings.TrimSpace(r.Form("target"))
	switch r.Form("do") {
	case "suspend":
		reply, err := r.switches.Suspend(r.ctx, &policyv1.SuspendRequest{Kind: kind, Target: target, Note: reason})
		if err != nil {
			return err
		}
		effect := reply.GetEffect()
		return r.done(r.Path(), "Suspended %s %s. That covers %s, refused %s and cancelled %d in flight.", review.Enum(kind), target,
			review.Count(effect.GetTools(), "enabled tool"), review.Count(effect.GetRefusedCalls(), "unsent call"),
			effect.GetCancelledCalls())
	case "resume":
		if _, err := r.switches.Resume(r.ctx, &policyv1.ResumeRequest{Kind: kind, Target: target, Note: reason}); err != nil {
			return err
		}
		return r.done(r.Path(), "Resumed %s %s. Calls that were refused stay refused.", review.Enum(kind), target)
	}
	return errNoButton
}
