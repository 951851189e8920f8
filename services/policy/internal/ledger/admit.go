package ledger

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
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
	// meets says, by a standing approval's ID, whether the arguments meet its schema.
	meets map[string]bool
}

// admit finds or makes an admission's operation, and judges it.
func (t *Tx) admit(ctx context.Context, a *Admission, facts *admissionFacts) (Answer, error) {
	if facts.abandoned[a.DispatchID] {
		return Answer{Refusal: fault.New(corev1.Reason_REASON_CANCELLED, "the adapter has given up this dispatch")}, nil
	}
	f := facts.frozen[frozenKey{a.Capability, a.ToolID}]
	if why := f.authorise(a.Origin, t.Now); why != nil {
		return t.refuse(a, f, why), nil
	}
	o, held := facts.byKey[pair{f.attempt.ID, a.Key}], facts.uncollected[pair{f.attempt.ID, a.ArgumentsDigest}]
	if o == nil && held != nil {
		if o = held.Operation; o.BeingHandedOver(held.handedUntil, t.Now) {
			return Answer{Delay: HandingOver}, nil
		}
	}
	switch {
	case o == nil:
		o = t.newOperation(a, f)
	case o.ArgumentsDigest != a.ArgumentsDigest:
		return t.refuse(a, f, keyTaken(o)), nil
	default:
		if err := t.lapse(o); err != nil {
			return Answer{}, err
		}
	}
	answer, err := t.judge(ctx, o, a, f, facts)
	if held != nil && held.Operation == o && o.State.Final() {
		held.handedUntil, t.handed = t.Now.Add(rule.HandOverTime), append(t.handed, o)
	}
	return answer, err
}

func (t *Tx) refuse(a *Admission, f *frozen, why *fault.Error) Answer {
	t.Audit(f.refusalEvent(a.Origin, why.Reason))
	return Answer{Refusal: why}
}

func (t *Tx) judge(ctx context.Context, o *rule.Operation, a *Admission, f *frozen, facts *admissionFacts) (Answer, error) {
	call, unchecked := pair{a.Workspace, a.ArgumentsDigest}, false
	known := rule.Facts{
		Now: t.Now, Attempt: f.attempt, LivePolicyVersion: f.livePolicyVersion, Switch: f.stoppedBy,
		TwinID: facts.twins[call], Standing: facts.standing[pair{a.Workspace, a.ToolID}],
		Meets: func(s *rule.Standing) bool {
			unchecked = unchecked || !has(a.meets, s.ID)
			return a.meets[s.ID]
		},
	}
	if o.State != rule.Unrecorded && !o.State.Unsent() {
		granted, err := t.grantsAgain(ctx, o, a.DispatchID, known)
		return Answer{Operation: recordOf(o, f.attempt), Granted: granted}, err
	}

	decision := rule.Judge(o, known)
	if unchecked {
		return Answer{Delay: Unchecked, schemas: withSchemas(known.Standing)}, nil
	}
	if o.State == rule.Unrecorded {
		if decision.Refusal != nil {
			return t.refuse(a, f, decision.Refusal), nil //nolint:nilerr // An error would fail the whole batch.
		}
		if !decision.Approved || a.DispatchID == "" {
			if full, err := t.countWaiting(ctx, a.Workspace, decision.Approved, facts); full != nil || err != nil {
				return Answer{Refusal: full}, err
			}
		}
		t.add(o, a, facts)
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

// add lets the batch's later steps see a new operation.
func (t *Tx) add(o *rule.Operation, a *Admission, facts *admissionFacts) {
	facts.byKey[pair{o.AttemptID, o.Key}], t.operations[o.ID] = o, o
	if a.Gateway != "" {
		facts.uncollected[pair{o.AttemptID, o.ArgumentsDigest}] = &uncollected{Operation: o}
		t.uncollected = append(t.uncollected, o)
	}
}

// countWaiting counts one more call that waits, for a person or to be sent, or says why there is no room for it.
// These quotas also bound the calls that one transaction may have to stop.
func (t *Tx) countWaiting(ctx context.Context, workspace string, approved bool, facts *admissionFacts) (*fault.Error, error) {
	key, what := pair{workspace, string(rule.Awaiting)}, "waiting for a reviewer"
	if approved {
		key, what = pair{workspace, string(rule.Approved)}, "that are approved and not yet sent"
	}
	n, counted := facts.waiting[key]
	if !counted {
		const count = "SELECT count(*) FROM operations WHERE " + unsent + " AND workspace = $1 AND state = $2"
		if err := t.QueryRow(ctx, count, key[0], key[1]).Scan(&n); err != nil {
			return nil, err
		}
	}
	if facts.waiting[key] = n + 1; n < t.ledger.MaxWaiting {
		return nil, nil
	}
	return budget.Busy(5*time.Second, "%s has its quota of %d calls %s (--max-waiting-calls), so this one was not recorded",
		workspace, t.ledger.MaxWaiting, what), nil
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
	detail := map[string]string{"gateway": a.Gateway}
	if move.To == rule.Dispatched {
		detail["adapter"], detail["dispatch_id"] = a.Adapter.ID, a.DispatchID
		if d.Standing != nil {
			t.standing[d.Standing.ID] = d.Standing
		}
	}
	return t.move(o, move, known.Attempt.Worker, detail)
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
