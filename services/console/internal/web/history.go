package web

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// history is the filters that calls and audit events share.
type history struct {
	*request
	since, until *timestamppb.Timestamp
	states       []corev1.OperationState
	Next         string
}

// States returns the names that the state filter takes.
func (history) States() []string { return review.EnumNames[corev1.OperationState]() }

func (r *request) history() (h history, err error) {
	h.request = r
	for name, field := range map[string]**timestamppb.Timestamp{"since": &h.since, "until": &h.until} {
		if text := strings.TrimSpace(r.Query(name)); text != "" {
			at, err := review.ParseMoment(text, name == "until")
			if err != nil {
				return h, fault.Invalid("%.40q is not a time; %v", text, err)
			}
			*field = timestamppb.New(at)
		}
	}
	if name := r.Query("state"); name != "" {
		var state corev1.OperationState
		state, err = review.ParseEnum[corev1.OperationState](name)
		h.states = append(h.states, state)
	}
	return h, err
}

type callsPage struct {
	history
	Calls []*corev1.Operation
	Chart *chart
}

func listCalls(r *request) error {
	h, err := r.history()
	page := callsPage{history: h}
	if slices.Contains(h.states, ambiguous) {
		r.under = ambiguousCalls
	}
	if err != nil {
		// The filters stay on the page, to be corrected.
		r.refuse(err)
		return r.render("calls", page)
	}
	found, err := r.audit.ListOperations(r.ctx, &policyv1.ListOperationsRequest{
		Workspace: r.Query("workspace"), ToolId: r.Query("tool"), Host: r.Query("host"), OnBehalfOf: r.Query("user"),
		AttemptId: r.Query("attempt"), States: h.states, Since: h.since, Until: h.until, PageSize: pageSize, PageToken: r.Query("page"),
	})
	if err != nil {
		return err
	}
	page.Calls, page.Next = found.GetOperations(), found.GetNextPageToken()
	// The counts know only workspaces and hours, so a chart would mislead beside any other filter.
	if r.With("workspace", "", "since", "", "until", "") == r.Path() {
		if page.Chart, err = r.chart(h.since, h.until, time.Now()); err != nil {
			return err
		}
	}
	return r.render("calls", page)
}

type eventsPage struct {
	history
	Events []*policyv1.AuditEvent
}

func listEvents(r *request) error {
	h, err := r.history()
	page, action := eventsPage{history: h}, r.Query("action")
	if err == nil && len(h.states) > 0 {
		if action != "" {
			err = fault.Invalid("a state stands for the action that records it; choose a state or an action, not both")
		}
		action = "operation." + strings.ReplaceAll(review.Enum(h.states[0]), "-", "_")
	}
	if err != nil {
		r.refuse(err)
		return r.render("audit", page)
	}
	found, err := r.audit.ListAuditEvents(r.ctx, &policyv1.ListAuditEventsRequest{
		Workspace: r.Query("workspace"), ToolId: r.Query("tool"), Host: r.Query("host"), OnBehalfOf: r.Query("user"),
		Actor: r.Query("actor"), Action: action, AttemptId: r.Query("attempt"), Since: h.since, Until: h.until,
		PageSize: pageSize, PageToken: r.Query("page"),
	})
	if err != nil {
		return err
	}
	page.Events, page.Next = found.GetEvents(), found.GetNextPageToken()
	return r.render("audit", page)
}
