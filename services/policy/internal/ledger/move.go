package ledger

import (
	"context"
	"strconv"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// move is the only way an operation changes state: it applies a rule's move,
// writes the audit event and wakes whoever waits.
func (t *Tx) move(o *rule.Operation, m rule.Move, actor string, detail map[string]string) error {
	if m.To == rule.Unrecorded {
		return nil
	}
	if o.State == rule.Awaiting || m.To == rule.Awaiting {
		t.Announce(ApprovalsTopic, OperationTopic(o.ID))
	}
	if o.State == rule.Unrecorded || m.To == rule.Dispatched {
		detail = describeCall(o, detail)
	}
	if err := o.Apply(m, t.Now); err != nil {
		return err
	}
	t.changed[o.ID] = o
	t.Audit(eventOf(o, actor, audit.OperationEntered(m.To), o.Reason, detail))
	return nil
}

func eventOf(o *rule.Operation, actor string, action audit.Action, reason corev1.Reason, detail map[string]string) audit.Event {
	return audit.Event{
		Workspace: o.Workspace, Actor: actor, Action: action, Reason: reason, Detail: detail,
		ToolID: o.Pin.ToolID, AttemptID: o.AttemptID, OperationID: o.ID,
	}
}

func describeCall(o *rule.Operation, detail map[string]string) map[string]string {
	if detail == nil {
		detail = make(map[string]string, 8)
	}
	detail["host"], detail["arguments_digest"] = o.Pin.Host, o.ArgumentsDigest
	detail["policy_version"] = strconv.FormatInt(o.Pin.PolicyVersion, 10)
	detail["approved_by"], detail["standing_approval_id"], detail["twin_operation_id"] = o.ApprovedBy, o.StandingID, o.TwinID
	detail["connection"] = o.Pin.Connection
	if o.Pin.ReadOnly {
		detail["read_only"] = "true"
	}
	return detail
}

func (t *Tx) lapse(o *rule.Operation) error {
	return t.move(o, rule.Lapse(o, t.Now), audit.TheClock, nil)
}

// Stopping says how to stop the calls that lose their authority.
type Stopping = rule.Stopping

// Stop takes the approval from every selected call that could still be sent,
// and counts the unsent calls that it closed and those in flight that it cancelled.
func (t *Tx) Stop(ctx context.Context, f *pg.Filter, how Stopping) (closed, cancelled int64, err error) {
	ops, err := t.operationsWhere(ctx, f.And(`o.state IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS')
		AND (o.state <> 'AMBIGUOUS' OR o.marker <> '' AND o.approval_expires_at > ?)`, t.Now))
	if err != nil {
		return 0, 0, err
	}
	if len(ops) > maxRefusedAtOnce {
		// Or the statements of the triggers would be planned anew for each row, which doubles the time under the lock.
		if _, err := t.Exec(ctx, "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off"); err != nil {
			return 0, 0, err
		}
	}
	for _, o := range ops {
		move, tellAdapter := o.Stop(how, t.Now)
		t.changed[o.ID] = o
		if tellAdapter {
			t.Announce(CancellationsTopic)
		}
		switch {
		case move.To != rule.Unrecorded:
			closed++
			if err := t.move(o, move, t.Actor, nil); err != nil {
				return 0, 0, err
			}
		case tellAdapter:
			cancelled++
			t.Audit(eventOf(o, t.Actor, audit.CancelRequested, o.Reason, nil))
		}
	}
	return closed, cancelled, nil
}

// LoseCallsInFlight records, after a restore, that the dispatched calls which
// Stop has loaded will never be answered, and counts them.
func (t *Tx) LoseCallsInFlight() (n int64, err error) {
	lost := fault.New(corev1.Reason_REASON_RESPONSE_LOST,
		"the database was restored from a backup that was taken while this call was in flight")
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
