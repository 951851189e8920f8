package ledger

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// move is the only way an operation changes state: it
// checks the state machine, writes the audit row and wakes whoever waits.
func (t *Tx) move(o *rule.Operation, m rule.Move, actor string, detail map[string]string) error {
	if m.To == rule.Unrecorded {
		return nil
	}
	if !o.CanMove(m.To) {
		return fmt.Errorf("operation %s cannot move from %q to %q", o.ID, o.State, m.To)
	}
	if o.State == rule.Awaiting || m.To == rule.Awaiting {
		t.Announce(ApprovalsTopic, OperationTopic(o.ID))
	}
	if o.State == rule.Unrecorded || m.To == rule.Dispatched {
		detail = describeCall(o, detail)
	}
	o.State, o.UpdatedAt = m.To, t.Now
	o.Reason, o.Message = corev1.Reason_REASON_UNSPECIFIED, ""
	if m.Why != nil {
		o.Reason, o.Message = m.Why.Reason, m.Why.Message
	}
	t.changed[o.ID] = o
	t.Audit(eventOf(o, actor, "operation."+strings.ToLower(string(m.To)), o.Reason, detail))
	return nil
}

func eventOf(o *rule.Operation, actor, action string, reason corev1.Reason, detail map[string]string) audit.Event {
	return audit.Event{Workspace: o.Workspace, Actor: actor, Action: action, ToolID: o.Pin.ToolID, AttemptID: o.AttemptID, OperationID: o.ID, Reason: reason, Detail: detail}
}

func describeCall(o *rule.Operation, detail map[string]string) map[string]string {
	if detail == nil {
		detail = make(map[string]string, 8)
	}
	detail["host"], detail["arguments_digest"] = o.Pin.Host, o.ArgumentsDigest
	detail["policy_version"] = strconv.FormatInt(o.Pin.PolicyVersion, 10)
	detail["approved_by"], detail["standing_approval_id"], detail["twin_operation_id"] = o.ApprovedBy, o.StandingID, o.TwinID
	return detail
}

func (t *Tx) lapse(o *rule.Operation) error {
	return t.move(o, rule.Lapse(o, t.Now), audit.TheClock, nil)
}

// Stopping says how to stop the calls that lose their authority.
type Stopping struct {
	// Unsent is what becomes of those that have not been sent.
	Unsent rule.Move
	// InFlight asks adapters to abandon those that have.
	InFlight bool
}

// Stop takes the approval from every selected call that could still be sent,
// and counts the unsent calls that it closed and those in flight that it cancelled.
func (t *Tx) Stop(ctx context.Context, f *pg.Filter, how Stopping) (closed, cancelled int64, err error) {
	ops, err := t.operationsWhere(ctx, f.And(`o.state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS')
		AND (o.state <> 'AMBIGUOUS' OR o.marker <> '' AND o.approval_expires_at > ?)`, t.Now))
	if err != nil {
		return 0, 0, err
	}
	for _, o := range ops {
		// An adapter may be connecting for an approved call.
		if o.State == rule.Approved || o.State == rule.Dispatched && how.InFlight {
			o.CancelledAt = t.Now
			t.Announce(CancellationsTopic)
		}
		// A comment that is later found absent must not be posted after all.
		o.ApprovalExpiresAt = t.Now
		t.changed[o.ID] = o
		switch {
		case o.State.Unsent():
			closed++
			if err := t.move(o, how.Unsent, t.Actor, nil); err != nil {
				return 0, 0, err
			}
		case o.State == rule.Dispatched && how.InFlight:
			cancelled++
			o.Reason = how.Unsent.Why.Reason
			t.Audit(eventOf(o, t.Actor, "operation.cancel_requested", how.Unsent.Why.Reason, nil))
		}
	}
	return closed, cancelled, nil
}

func wrongState(o *rule.Operation, want string) *fault.Error {
	return fault.New(corev1.Reason_REASON_WRONG_STATE, "operation %s is %s, and only one that is %s can take this command", o.ID, o.State, want)
}

// LoseCallsInFlight records, after a restore, that the dispatched calls which
// Stop has loaded will never be answered, and counts them.
func (t *Tx) LoseCallsInFlight() (n int64, err error) {
	lost := fault.New(corev1.Reason_REASON_RESPONSE_LOST, "the database was restored from a backup that was taken while this call was in flight")
	for _, o := range t.operations {
		if o.State == rule.Dispatched {
			n++
			if err := t.move(o, rule.Unanswered(o, lost), t.Actor, nil); err != nil {
				return 0, err
			}
		}
	}
	return n, nil
}
