package ledger

import (
	"context"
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

// MaxLease is the longest that a Begin may ask for.
const MaxLease = time.Hour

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
		return fault.New(corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST,
			"attempt %s has no tool %.200q; a reviewer enables it, and then a new attempt has it", f.attempt.ID, o.ToolID)
	}
	return o.Adapter.check(f.pin.Kind)
}

// refusalEvent records a call that was refused before it had an operation.
func (f *frozen) refusalEvent(o Origin, reason corev1.Reason) audit.Event {
	e := audit.Event{Workspace: o.Workspace, Actor: o.Worker, Action: audit.CallRefused, ToolID: o.ToolID, Reason: reason}
	if rule.Owns(f.attempt, o.Worker, o.Workspace) == nil {
		e.AttemptID = f.attempt.ID
	}
	return e
}

func (t *Tx) admit(ctx context.Context, a *Admission, facts *admissionFacts) (Answer, error) {
	if facts.abandoned[a.DispatchID] {
		return Answer{Refusal: fault.New(corev1.Reason_REASON_CANCELLED, "the adapter has given up this dispatch")}, nil
	}
	f := facts.frozen[frozenKey{a.Capability, a.ToolID}]
	refuse := func(why *fault.Error) (Answer, error) {
		t.Audit(f.refusalEvent(a.Origin, why.Reason))
		return Answer{Refusal: why}, nil
	}
	if why := f.authorise(a.Origin, t.Now); why != nil {
		return refuse(why)
	}

	key, call := pair{f.attempt.ID, a.Key}, pair{a.Workspace, a.ArgumentsDigest}
	o := facts.byKey[key]
	switch {
	case o == nil:
		o = t.newOperation(a, f)
	case o.ArgumentsDigest != a.ArgumentsDigest:
		return refuse(keyTaken(o))
	default:
		if err := t.lapse(o); err != nil {
			return Answer{}, err
		}
	}
	known := rule.Facts{
		Now: t.Now, Attempt: f.attempt, LivePolicyVersion: f.livePolicyVersion, Switch: f.stoppedBy,
		TwinID: facts.twins[call], Standing: facts.standing[pair{a.Workspace, a.ToolID}],
		Meets: func(s *rule.Standing) bool { return t.ledger.meets(s, a.Arguments) },
	}
	if o.State != rule.Unrecorded && !o.State.Unsent() {
		granted, err := t.grantsAgain(ctx, o, a.DispatchID, known)
		return Answer{Operation: recordOf(o, f.attempt), Granted: granted}, err
	}

	decision := rule.Judge(o, known)
	if o.State == rule.Unrecorded {
		if decision.Refusal != nil {
			return refuse(decision.Refusal)
		}
		facts.byKey[key], t.operations[o.ID] = o, o
	}
	if err := t.enact(o, decision, known, a); err != nil {
		return Answer{}, err
	}
	if o.State == rule.Dispatched && o.Pin.Traits().Reconcilable {
		facts.twins[call] = o.ID
	}
	answer := Answer{Operation: recordOf(o, f.attempt), Granted: o.State == rule.Dispatched}
	if o.State == rule.Awaiting {
		answer.Operation.TwinID = known.TwinOf(o)
	}
	return answer, nil
}

func keyTaken(o *rule.Operation) *fault.Error {
	return fault.New(corev1.Reason_REASON_ARGUMENTS_MISMATCH,
		"this idempotency key belongs to %s (%s), a call with another tool or other arguments; use a new key", o.ID, o.State)
}

func (t *Tx) newOperation(a *Admission, f *frozen) *rule.Operation {
	o := &rule.Operation{
		ID: pg.NewID(operationPrefix, t.Now), Workspace: a.Workspace, AttemptID: f.attempt.ID, Key: a.Key,
		Pin: f.pin, Arguments: a.Arguments, ArgumentsDigest: a.ArgumentsDigest, CreatedAt: t.Now,
	}
	if o.Pin.Traits().Reconcilable {
		o.Marker = strings.ToLower(rand.Text())
	}
	return o
}

// enact records a decision, and what it spent.
func (t *Tx) enact(o *rule.Operation, d rule.Decision, known rule.Facts, a *Admission) error {
	before := *known.Attempt
	move := o.Enact(d, known, rule.Begin{DispatchID: a.DispatchID, Lease: a.Lease}, t.ledger.periods.waits())
	if known.Attempt.CallsUsed != before.CallsUsed || known.Attempt.Operations != before.Operations {
		t.attempts[before.ID] = known.Attempt
	}
	var detail map[string]string
	if move.To == rule.Dispatched {
		detail = map[string]string{"adapter": a.Adapter.ID, "dispatch_id": a.DispatchID}
		if d.Standing != nil {
			t.standing[d.Standing.ID] = d.Standing
		}
	}
	return t.move(o, move, a.Worker, detail)
}

// grantsAgain judges a Begin that is repeated because its answer was lost.
func (t *Tx) grantsAgain(ctx context.Context, o *rule.Operation, dispatchID string, known rule.Facts) (bool, error) {
	if granted := o.GrantsAgain(dispatchID, known); !granted || o.StandingID == "" {
		return granted, nil
	}
	var live bool
	err := t.QueryRow(ctx, "SELECT NOT revoked FROM standing_approvals WHERE id = $1", o.StandingID).Scan(&live)
	return live, err
}
