package ledger

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Admission is a Check or, with a dispatch ID, a Begin.
type Admission struct {
	Origin
	Key             string
	Arguments       tool.Arguments
	ArgumentsDigest string
	DispatchID      string
	Lease           time.Duration

	Answer Answer
}

// authorise checks that a live capability leads to a tool that the adapter dispatches.
func (f *frozen) authorise(o Origin, now time.Time) *fault.Error {
	if why := rule.Authenticate(f.attempt, o.Worker, o.Workspace, now); why != nil {
		return why
	}
	if f.pin.ToolID == "" {
		return fault.New(corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST, "attempt %s has no tool %.200q; a reviewer enables it, and then a new attempt has it", f.attempt.ID, o.ToolID)
	}
	return o.Adapter.check(f.pin.Kind)
}

// refusalEvent records a call that was refused before it had an operation.
func (f *frozen) refusalEvent(o Origin, reason corev1.Reason) audit.Event {
	e := audit.Event{Workspace: o.Workspace, Actor: o.Worker, Action: "call.refused", ToolID: o.ToolID, Reason: reason}
	if rule.Owns(f.attempt, o.Worker, o.Workspace) == nil {
		e.AttemptID = f.attempt.ID
	}
	return e
}

func (t *Tx) admit(a *Admission, facts *admissionFacts) (Answer, error) {
	f := facts.frozen[frozenKey{a.Capability, a.ToolID}]
	refuse := func(why *fault.Error) (Answer, error) {
		t.Audit(f.refusalEvent(a.Origin, why.Reason))
		return Answer{Refusal: why}, nil
	}
	if why := f.authorise(a.Origin, t.Now); why != nil {
		return refuse(why)
	}

	key := pair{f.attempt.ID, a.Key}
	o := facts.byKey[key]
	switch {
	case o == nil:
		o = t.newOperation(a, f)
	case o.ArgumentsDigest != a.ArgumentsDigest:
		return refuse(fault.New(corev1.Reason_REASON_ARGUMENTS_MISMATCH, "this idempotency key belongs to %s, a call with another tool or other arguments; use a new key", o.ID))
	default:
		if err := t.lapse(o); err != nil {
			return Answer{}, err
		}
	}

	if o.State == rule.Unrecorded || o.State.Unsent() {
		twin := pair{a.Workspace, a.ArgumentsDigest}
		verdict := rule.Admit(o, rule.Facts{
			Now: t.Now, Attempt: f.attempt, Arguments: a.Arguments, LivePolicyVersion: f.livePolicyVersion,
			Switch: f.stoppedBy, TwinID: facts.twins[twin], Standing: facts.standing[pair{a.Workspace, a.ToolID}],
		})
		if o.State == rule.Unrecorded {
			if verdict.Refusal != nil {
				return refuse(verdict.Refusal)
			}
			facts.byKey[key] = o
			f.attempt.Operations++
			t.attempts[f.attempt.ID] = f.attempt
		}
		if err := t.enact(verdict, o, a, f.attempt, facts.twins[twin]); err != nil {
			return Answer{}, err
		}
		if o.IsComment() && o.State == rule.Dispatched {
			facts.twins[twin] = o.ID
		}
	}

	answer := Answer{Operation: view(o, f.attempt)}
	// This also grants a Begin that is repeated because its answer was lost.
	if o.State == rule.Dispatched && o.DispatchID == a.DispatchID {
		answer.Granted, answer.Marker = true, o.Marker
	}
	return answer, nil
}

func (t *Tx) newOperation(a *Admission, f *frozen) *rule.Operation {
	o := &rule.Operation{
		ID: pg.NewID(operationPrefix, t.Now), Workspace: a.Workspace, AttemptID: f.attempt.ID, Key: a.Key,
		Pin: f.pin, Arguments: a.Arguments, ArgumentsDigest: a.ArgumentsDigest, CreatedAt: t.Now,
	}
	if o.IsComment() {
		o.Marker = strings.ToLower(rand.Text())
	}
	return o
}

// enact makes a verdict so. For a Begin, it spends the approval and the budget.
func (t *Tx) enact(v rule.Verdict, o *rule.Operation, a *Admission, attempt *rule.Attempt, twinID string) error {
	switch {
	case v.Refusal != nil:
		return t.move(o, rule.Move{To: rule.Refused, Why: v.Refusal}, a.Worker, nil)
	case !v.Approved:
		if o.State == rule.Awaiting {
			return nil
		}
		o.ApprovedBy, o.StandingID, o.TwinID = "", "", twinID
		o.ApprovalExpiresAt, o.ExpiresAt = time.Time{}, t.Now.Add(t.ledger.periods.Pending)
		return t.move(o, rule.Move{To: rule.Awaiting}, a.Worker, nil)
	}

	if v.Standing != nil {
		o.ApprovedBy, o.StandingID = v.Standing.GrantedBy, v.Standing.ID
	}
	// A dispatch ID is granted once, however late a copy of its Begin arrives.
	if a.DispatchID == "" || a.DispatchID == o.DispatchID {
		if o.State == rule.Approved {
			return nil
		}
		return t.approve(o, a.Worker, nil)
	}
	if o.DispatchID == "" {
		attempt.CallsUsed++
		t.attempts[attempt.ID] = attempt
	}
	if v.Standing != nil {
		v.Standing.UsedCalls++
		t.standing[v.Standing.ID] = v.Standing
	}
	o.DispatchID, o.ExpiresAt = a.DispatchID, t.Now.Add(a.Lease)
	return t.move(o, rule.Move{To: rule.Dispatched}, a.Worker, map[string]string{"adapter": a.Adapter.ID, "dispatch_id": a.DispatchID})
}

func (t *Tx) approve(o *rule.Operation, actor string, detail map[string]string) error {
	o.ApprovalExpiresAt = t.Now.Add(t.ledger.periods.Approval)
	o.ExpiresAt = o.ApprovalExpiresAt
	return t.move(o, rule.Move{To: rule.Approved}, actor, detail)
}
