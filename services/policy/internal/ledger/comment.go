package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// ClaimDueComments claims ambiguous comments that no other replica holds. A
// claim only spares GitHub repeated scans; SettleComment does not rely on it.
func (l *Ledger) ClaimDueComments(ctx context.Context, hold time.Duration) ([]*policyv1.CommentClaim, error) {
	ids, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], `UPDATE operations SET claimed_until = now() + $1 WHERE id IN (
		SELECT id FROM operations WHERE state = 'AMBIGUOUS' AND marker <> '' AND (claimed_until IS NULL OR claimed_until < now())
		ORDER BY claimed_until NULLS FIRST LIMIT 20 FOR UPDATE SKIP LOCKED) RETURNING id`, hold)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return l.claims(ctx, new(pg.Filter).And("o.id = ANY(?) AND o.state = 'AMBIGUOUS'", ids))
}

// ClaimComment returns what a scan for one comment needs.
func (l *Ledger) ClaimComment(ctx context.Context, workspace, id string) ([]*policyv1.CommentClaim, error) {
	claims, err := l.claims(ctx, new(pg.Filter).And("o.workspace = ? AND o.id = ? AND o.marker <> ''", workspace, id))
	if err == nil && len(claims) == 0 {
		return nil, noComment(id)
	}
	return claims, err
}

func (l *Ledger) claims(ctx context.Context, f *pg.Filter) ([]*policyv1.CommentClaim, error) {
	return pg.All(ctx, l.db.Pool, func(row pgx.CollectableRow) (*policyv1.CommentClaim, error) {
		var a rule.Attempt
		var now time.Time
		o, err := scanOperation(row, &a.Worker, &a.OnBehalfOf, &a.Task, &now)
		v := view(o, &a)
		v.ArgumentsJson = string(o.Arguments)
		return &policyv1.CommentClaim{
			Operation: v, DispatchId: o.DispatchID, Marker: o.Marker,
			ClaimTime: timestamp(now), SettleTime: timestamp(rule.SettleTime(o, l.periods.CommentSettle)),
		}, err
	}, "SELECT "+operationColumns+string(withBoth)+`, a.worker, a.on_behalf_of, a.task, clock_timestamp()
		FROM operations o JOIN attempts a ON a.id = o.attempt_id`+f.Where(), f.Args...)
}

// SettleComment records what a complete scan found.
func (l *Ledger) SettleComment(ctx context.Context, actor string, req *policyv1.SettleCommentRequest) (*corev1.Operation, error) {
	err := l.Change(ctx, actor, req.GetWorkspace(), func(t *Tx) error {
		o, err := t.operation(ctx, req.GetWorkspace(), req.GetOperationId())
		switch {
		case err != nil:
			return err
		case !o.IsComment():
			return noComment(o.ID)
		case o.State != rule.Ambiguous:
			return nil
		}
		detail := map[string]string{"reconciled": "found", "requested_by": req.GetRequestedBy()}
		// The marker outlives a dispatch, so a comment that was found counts whichever posted it.
		if found := req.GetFound(); found != nil {
			o.Result = found.GetJson()
			return t.move(o, rule.Move{To: rule.Succeeded}, actor, detail)
		}
		if req.GetDispatchId() != o.DispatchID {
			return nil
		}
		detail["reconciled"] = "absent"
		move := rule.Absent(o, req.GetClaimTime().AsTime(), l.periods.CommentSettle, t.Now)
		if move.To == rule.Approved {
			o.ExpiresAt = o.ApprovalExpiresAt
		}
		return t.move(o, move, actor, detail)
	})
	if err != nil {
		return nil, err
	}
	return l.view(ctx, withResult, new(pg.Filter), req.GetOperationId())
}

func noComment(id string) *fault.Error {
	return fault.NotFound("there is no GitHub comment with operation ID %.80q; a reviewer settles other calls with lumen operation resolve", id)
}
