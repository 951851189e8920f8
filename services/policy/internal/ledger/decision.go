package ledger

import (
	"context"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// decide applies a person's decision to one operation, and returns the result.
func (l *Ledger) decide(ctx context.Context, actor, workspace, id string, apply func(*Tx, *rule.Operation) error) (*corev1.Operation, error) {
	err := l.Change(ctx, actor, workspace, func(t *Tx) error {
		o, err := t.operation(ctx, workspace, id)
		if err != nil {
			return err
		}
		return apply(t, o)
	})
	if err != nil {
		return nil, err
	}
	return l.OperationToDecide(ctx, id)
}

// Approve approves a call whose arguments and twin the reviewer has seen.
func (l *Ledger) Approve(ctx context.Context, actor string, req *policyv1.ApproveOperationRequest) (*corev1.Operation, error) {
	return l.decide(ctx, actor, req.GetWorkspace(), req.GetOperationId(), func(t *Tx, o *rule.Operation) error {
		if o.State != rule.Awaiting {
			return wrongState(o, string(rule.Awaiting))
		}
		if req.GetArgumentsDigest() != o.ArgumentsDigest {
			return fault.New(corev1.Reason_REASON_ARGUMENTS_MISMATCH, "the arguments digest is not that of operation %s; lumen approvals show %[1]s prints its arguments and their digest", o.ID)
		}
		if err := t.QueryRow(ctx, "SELECT "+twinOf("$1", "$2"), o.Workspace, o.ArgumentsDigest).Scan(&o.TwinID); err != nil {
			return err
		}
		if o.TwinID != "" && o.TwinID != req.GetTwinOperationId() {
			return fault.New(corev1.Reason_REASON_TWIN_UNRESOLVED, "the same call may already have taken effect as %s; find out, then approve again and name that twin", o.TwinID)
		}
		o.ApprovedBy = actor
		return t.approve(o, actor, map[string]string{
			"arguments_digest": o.ArgumentsDigest, "definition_digest": o.Pin.DefinitionDigest, "twin_operation_id": o.TwinID, "note": req.GetNote(),
		})
	})
}

// Deny closes a call that has not been sent.
func (l *Ledger) Deny(ctx context.Context, actor string, req *policyv1.DenyOperationRequest) (*corev1.Operation, error) {
	return l.decide(ctx, actor, req.GetWorkspace(), req.GetOperationId(), func(t *Tx, o *rule.Operation) error {
		if !o.State.Unsent() {
			return wrongState(o, "not yet sent")
		}
		why := fault.New(corev1.Reason_REASON_APPROVAL_DENIED, "a reviewer denied the call, and it was not sent")
		if req.GetNote() != "" {
			why.Message += ": " + req.GetNote()
		}
		return t.move(o, rule.Move{To: rule.Denied, Why: why}, actor, map[string]string{"note": req.GetNote()})
	})
}

// Resolve records a reviewer's finding on an ambiguous call.
func (l *Ledger) Resolve(ctx context.Context, actor string, req *policyv1.ResolveOperationRequest) (*corev1.Operation, error) {
	to := StateOf(req.GetState())
	if to != rule.Succeeded && to != rule.Failed {
		return nil, fault.Invalid("an ambiguous call is resolved as SUCCEEDED or FAILED")
	}
	return l.decide(ctx, actor, req.GetWorkspace(), req.GetOperationId(), func(t *Tx, o *rule.Operation) error {
		if o.State != rule.Ambiguous {
			return wrongState(o, string(rule.Ambiguous))
		}
		why := fault.New(corev1.Reason_REASON_RESOLVED_BY_REVIEWER, "no answer came, and a reviewer recorded the outcome: %s", req.GetNote())
		return t.move(o, rule.Move{To: to, Why: why}, actor, map[string]string{"note": req.GetNote()})
	})
}
