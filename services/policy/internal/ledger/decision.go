package ledger

import (
	"context"

	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Review is a person's command on one operation.
type Review struct{ Actor, Workspace, OperationID, Note string }

// review applies a person's decision, and returns the operation with its arguments.
func (l *Ledger) review(ctx context.Context, r Review, decide func(*Tx, *rule.Operation) (rule.Move, error)) (*Record, error) {
	err := l.Change(ctx, r.Actor, r.Workspace, func(t *Tx) error {
		o, err := t.operation(ctx, r.Workspace, r.OperationID)
		if err != nil {
			return err
		}
		move, err := decide(t, o)
		if err != nil {
			return err
		}
		detail := map[string]string{"note": r.Note}
		if move.To == rule.Approved {
			detail["arguments_digest"], detail["definition_digest"] = o.ArgumentsDigest, o.Pin.DefinitionDigest
			detail["twin_operation_id"] = o.TwinID
		}
		return t.move(o, move, r.Actor, detail)
	})
	if err != nil {
		return nil, err
	}
	return l.RecordToDecide(ctx, r.OperationID)
}

// Approve approves a call whose arguments and twin the reviewer has seen.
func (l *Ledger) Approve(ctx context.Context, r Review, shown rule.Shown) (*Record, error) {
	return l.review(ctx, r, func(t *Tx, o *rule.Operation) (rule.Move, error) {
		f, err := t.twinFacts(ctx, o)
		if err != nil {
			return rule.Move{}, err
		}
		return o.Approve(r.Actor, shown, f, l.periods.waits())
	})
}

// Deny closes a call that has not been sent.
func (l *Ledger) Deny(ctx context.Context, r Review) (*Record, error) {
	return l.review(ctx, r, func(_ *Tx, o *rule.Operation) (rule.Move, error) { return o.Deny(r.Note) })
}

// Resolve records a reviewer's finding on an ambiguous call, and judges its twins again.
func (l *Ledger) Resolve(ctx context.Context, r Review, finding rule.State) (*Record, error) {
	settled, err := l.review(ctx, r, func(_ *Tx, o *rule.Operation) (rule.Move, error) { return o.Resolve(finding, r.Note) })
	if err == nil {
		// The finding stands, and Sweep does what this could not.
		_ = l.judgeTwinsAgain(ctx, l.Change, r.Actor, &settled.Operation)
	}
	return settled, err
}
