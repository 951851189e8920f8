package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// TheClock is the actor of what time, and no identity, brought about.
const TheClock = "policy"

// move is the only way an operation changes state, but for Store.succeed: it
// checks the state machine, writes the audit row and wakes whoever waits.
func (t *tx) move(o *rule.Operation, m rule.Move, actor string, detail map[string]string) error {
	if m.To == rule.Unrecorded {
		return nil
	}
	if !o.CanMove(m.To) {
		return fmt.Errorf("operation %s cannot move from %q to %q", o.ID, o.State, m.To)
	}
	if o.State == rule.Awaiting || m.To == rule.Awaiting {
		t.topics = append(t.topics, ApprovalsTopic, OperationTopic(o.ID))
	}
	if o.State == rule.Unrecorded || m.To == rule.Dispatched {
		detail = describeCall(o, detail)
	}
	o.State, o.UpdatedAt = m.To, t.now
	o.Reason, o.Message = corev1.Reason_REASON_UNSPECIFIED, ""
	if m.Why != nil {
		o.Reason, o.Message = m.Why.Reason, m.Why.Message
	}
	t.changed[o.ID] = o
	t.audit(eventOf(o, actor, "operation."+strings.ToLower(string(m.To)), o.Reason, detail))
	return nil
}

func eventOf(o *rule.Operation, actor, action string, reason corev1.Reason, detail map[string]string) Event {
	return Event{Workspace: o.Workspace, Actor: actor, Action: action, ToolID: o.Pin.ToolID, AttemptID: o.AttemptID, OperationID: o.ID, Reason: reason, Detail: detail}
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

func (t *tx) lapse(o *rule.Operation) error { return t.move(o, rule.Lapse(o, t.now), TheClock, nil) }

// stopping says how to stop the calls that lose their authority.
type stopping struct {
	// unsent is what becomes of those that have not been sent.
	unsent rule.Move
	// inFlight asks adapters to abandon those that have.
	inFlight bool
}

// stop takes the approval from every selected call that could still be sent,
// and counts the unsent calls that it closed and those in flight that it cancelled.
func (t *tx) stop(ctx context.Context, f *filter, how stopping) (closed, cancelled int64, err error) {
	ops, err := t.operationsWhere(ctx, f.and(`o.state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS')
		AND (o.state <> 'AMBIGUOUS' OR o.marker <> '' AND o.approval_expires_at > ?)`, t.now))
	if err != nil {
		return 0, 0, err
	}
	for _, o := range ops {
		// An adapter may be connecting for an approved call.
		if o.State == rule.Approved || o.State == rule.Dispatched && how.inFlight {
			o.CancelledAt = t.now
			t.topics = append(t.topics, CancellationsTopic)
		}
		// A comment that is later found absent must not be posted after all.
		o.ApprovalExpiresAt = t.now
		t.changed[o.ID] = o
		switch {
		case o.State.Unsent():
			closed++
			if err := t.move(o, how.unsent, t.actor, nil); err != nil {
				return 0, 0, err
			}
		case o.State == rule.Dispatched && how.inFlight:
			cancelled++
			o.Reason = how.unsent.Why.Reason
			t.audit(eventOf(o, t.actor, "operation.cancel_requested", how.unsent.Why.Reason, nil))
		}
	}
	return closed, cancelled, nil
}

func wrongState(o *rule.Operation, want string) *fault.Error {
	return fault.New(corev1.Reason_REASON_WRONG_STATE, "operation %s is %s, and only one that is %s can take this command", o.ID, o.State, want)
}
