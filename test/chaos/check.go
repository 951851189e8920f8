package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	awaiting   = corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL
	approved   = corev1.OperationState_OPERATION_STATE_APPROVED
	dispatched = corev1.OperationState_OPERATION_STATE_DISPATCHED
	succeeded  = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	failed     = corev1.OperationState_OPERATION_STATE_FAILED
	ambiguous  = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
)

// record is one operation with all that is known of it.
type record struct {
	*corev1.Operation
	// actions holds those of its audit events; begins are the dispatches among them.
	actions  []string
	begins   []*policyv1.AuditEvent
	arrivals []Arrival
}

type checker struct {
	*History
	records     []*record
	byID, byKey map[string]*record
	violations  []Violation
}

// Check returns every breach of a promise that the history shows.
func Check(h *History) []Violation {
	c := &checker{History: h, byID: map[string]*record{}, byKey: map[string]*record{}}
	c.join()
	for _, r := range c.records {
		c.checkSends(r)
		c.checkState(r)
	}
	c.checkReplies()
	c.checkClaims()
	c.checkSecret()
	if !c.Verified {
		c.violate(Provable, "%s", c.Verification)
	}
	c.checkSpending()
	c.checkReturnedRevocations()
	c.replayAudit()
	return c.violations
}

func (c *checker) violate(rule Rule, format string, args ...any) {
	c.violations = append(c.violations, Violation{rule, fmt.Sprintf(format, args...)})
}

func action(state corev1.OperationState) string {
	return "operation." + strings.ToLower(strings.TrimPrefix(state.String(), "OPERATION_STATE_"))
}

func when(e *policyv1.AuditEvent) time.Time { return e.GetTime().AsTime() }

func (c *checker) join() {
	for _, op := range c.Operations {
		if other := c.byKey[op.GetIdempotencyKey()]; other != nil {
			c.violate(OnRecord, "key %s has two operations, %s and %s", op.GetIdempotencyKey(), other.GetId(), op.GetId())
		}
		r := &record{Operation: op}
		c.records = append(c.records, r)
		c.byID[op.GetId()], c.byKey[op.GetIdempotencyKey()] = r, r
	}
	for _, e := range c.Audit {
		if r := c.byID[e.GetOperationId()]; r != nil {
			r.actions = append(r.actions, e.GetAction())
			if e.GetAction() == action(dispatched) {
				r.begins = append(r.begins, e)
			}
		}
	}
	for _, a := range c.Arrivals {
		if r := c.byKey[a.Key]; r != nil {
			r.arrivals = append(r.arrivals, a)
		} else {
			c.violate(Begun, "key %s arrived, and has no operation", a.Key)
		}
	}
}

// effects counts the arrivals that the upstream acted on.
func (r *record) effects() (n int) {
	for _, a := range r.arrivals {
		if !a.Discarded {
			n++
		}
	}
	return n
}

func (c *checker) checkSends(r *record) {
	switch {
	case r.effects() > 1:
		c.violate(AtMostOnce, "%s arrived %d times", r.GetId(), r.effects())
	case len(r.begins) > 1 && r.GetToolId() != tool.CreateIssueComment:
		c.violate(AtMostOnce, "%s was begun %d times", r.GetId(), len(r.begins))
	}
	slices.SortFunc(r.arrivals, func(a, b Arrival) int { return a.Time.Compare(b.Time) })
	for i, a := range r.arrivals {
		switch {
		case i >= len(r.begins):
			c.violate(Begun, "%s has %d arrivals and %d Begins", r.GetId(), len(r.arrivals), len(r.begins))
		case a.Uncommitted || a.Time.Before(when(r.begins[i])):
			c.violate(Begun, "%s arrived before its Begin had committed", r.GetId())
		case a.ToolID != r.GetToolId() || a.Arguments != r.GetArgumentsJson():
			c.violate(Begun, "%s was begun as %s %s, and arrived as %s %s", r.GetId(), r.GetToolId(), r.GetArgumentsJson(), a.ToolID, a.Arguments)
		}
	}
	for _, begin := range r.begins {
		asked, ok := c.Approvals[r.GetId()]
		if begin.GetDetail()["standing_approval_id"] == "" && (!ok || when(begin).Before(asked)) {
			c.violate(Approved, "%s was begun before any reviewer had approved it", r.GetId())
		}
	}
}

func (c *checker) checkState(r *record) {
	state, reason, key := r.GetState(), r.GetReason(), r.GetIdempotencyKey()
	mayHaveLeft := slices.Contains([]corev1.OperationState{dispatched, succeeded, failed, ambiguous}, state) &&
		reason != corev1.Reason_REASON_NOT_SENT && reason != corev1.Reason_REASON_COMMENT_ABSENT
	switch {
	case state == dispatched:
		c.violate(NothingInFlight, "%s is still dispatched", r.GetId())
	case !mayHaveLeft && r.effects() > 0:
		c.violate(Truthful, "%s is %s (%s), yet it arrived", r.GetId(), state, reason)
	case state == succeeded && reason != corev1.Reason_REASON_RESOLVED_BY_REVIEWER && r.effects() == 0:
		c.violate(Truthful, "%s succeeded, yet it never arrived", r.GetId())
	case r.GetResult().GetJson() != "" && !strings.Contains(r.GetResult().GetJson(), cmp.Or(c.Comments[key], key)):
		c.violate(Truthful, "%s holds the result of another call: %s", r.GetId(), r.GetResult().GetJson())
	}
}

func (c *checker) checkReplies() {
	for _, told := range c.Replies {
		r := c.byID[told.OperationID]
		final := !slices.Contains([]corev1.OperationState{awaiting, approved, dispatched, ambiguous}, told.State)
		switch {
		case r == nil || r.GetIdempotencyKey() != told.Key:
			c.violate(OnRecord, "key %s was told %s of %s, which the ledger does not have under that key", told.Key, told.State, told.OperationID)
		case r.GetArgumentsJson() != told.Arguments:
			c.violate(OnRecord, "%s answered a call with %s, and is on record with %s", r.GetId(), told.Arguments, r.GetArgumentsJson())
		case !slices.Contains(r.actions, action(told.State)):
			c.violate(OnRecord, "%s was told as %s, which is not among its events %v", r.GetId(), told.State, r.actions)
		case final && told.State != r.GetState():
			c.violate(OnRecord, "%s was told as %s, and is on record as %s", r.GetId(), told.State, r.GetState())
		case final && told.Result != r.GetResult().GetJson():
			c.violate(OnRecord, "%s was told the result %s, and is on record with %s", r.GetId(), told.Result, r.GetResult().GetJson())
		}
	}
}

// checkSpending counts operations, not Begins: a comment that is posted again
// after it was proven absent is still one call.
func (c *checker) checkSpending() {
	attempts, standing := map[string]int64{}, map[string]int64{}
	for _, r := range c.records {
		if len(r.begins) == 0 {
			continue
		}
		attempt := r.GetAttemptId()
		if attempts[attempt]++; attempts[attempt] == c.Budgets[attempt]+1 {
			c.violate(WithinBudget, "attempt %s sent more than its %d calls", attempt, c.Budgets[attempt])
		}
		if id := r.begins[0].GetDetail()["standing_approval_id"]; id != "" {
			if standing[id]++; standing[id] == c.Standing[id]+1 {
				c.violate(WithinStanding, "standing approval %s covered more than its %d calls", id, c.Standing[id])
			}
		}
	}
}
