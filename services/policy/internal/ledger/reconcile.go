package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Claim is what a scan for a reconcilable call's effect needs.
type Claim struct {
	Operation *Record
	// At is the database's time, before which the scan does not begin. A scan
	// claimed from SettlesAt on can prove the effect absent.
	At, SettlesAt time.Time
}

// ClaimDue claims ambiguous reconcilable calls that no other replica holds. A
// claim only spares the upstream repeated scans; Reconcile does not rely on it.
func (l *Ledger) ClaimDue(ctx context.Context, hold time.Duration) ([]Claim, error) {
	ids, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], `UPDATE operations SET claimed_until = now() + $1 WHERE id IN (
		SELECT id FROM operations WHERE state = 'AMBIGUOUS' AND marker <> '' AND (claimed_until IS NULL OR claimed_until < now())
		ORDER BY claimed_until NULLS FIRST LIMIT 20 FOR UPDATE SKIP LOCKED) RETURNING id`, hold)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return l.claims(ctx, new(pg.Filter).And("o.id = ANY(?) AND o.state = 'AMBIGUOUS'", ids))
}

// ClaimOne claims one reconcilable call, in whatever state it is.
func (l *Ledger) ClaimOne(ctx context.Context, workspace, id string) ([]Claim, error) {
	claims, err := l.claims(ctx, new(pg.Filter).And("o.workspace = ? AND o.id = ? AND o.marker <> ''", workspace, id))
	if err == nil && len(claims) == 0 {
		return nil, notReconcilable(id)
	}
	return claims, err
}

func (l *Ledger) claims(ctx context.Context, f *pg.Filter) ([]Claim, error) {
	return pg.All(ctx, l.db.Pool, func(row pgx.CollectableRow) (Claim, error) {
		r := &Record{}
		c := Claim{Operation: r}
		o, err := scanOperation(row, &r.Worker, &r.OnBehalfOf, &r.Task, &c.At)
		r.Operation, c.SettlesAt = *o, rule.SettleTime(o, l.periods.CommentSettle)
		return c, err
	}, "SELECT "+operationColumns+string(withBoth)+`, a.worker, a.on_behalf_of, a.task, clock_timestamp()
		FROM operations o JOIN attempts a ON a.id = o.attempt_id`+f.Where(), f.Args...)
}

// Scan is what a complete scan under a claim found.
type Scan struct {
	Workspace, OperationID, DispatchID string
	ClaimedAt                          time.Time
	// Found says that the effect is there, and Result describes it.
	Found       bool
	Result      string
	RequestedBy string
}

// Reconcile records a scan's finding, and returns the operation with its result.
func (l *Ledger) Reconcile(ctx context.Context, actor string, scan Scan) (*Record, error) {
	resultDigest := ResultDigest(scan.Result)
	err := l.Change(ctx, actor, scan.Workspace, func(t *Tx) error {
		o, err := t.operation(ctx, scan.Workspace, scan.OperationID)
		switch {
		case err != nil:
			return err
		case !o.Pin.Traits().Reconcilable:
			return notReconcilable(o.ID)
		case o.State != rule.Ambiguous:
			return nil
		}
		detail := map[string]string{"reconciled": "found", "requested_by": scan.RequestedBy}
		// The marker outlives a dispatch, so an effect that was found counts whichever made it.
		if scan.Found {
			o.Result, detail["result_digest"] = scan.Result, resultDigest
			return t.move(o, rule.Move{To: rule.Succeeded}, actor, detail)
		}
		if scan.DispatchID != o.DispatchID {
			return nil
		}
		detail["reconciled"] = "absent"
		return t.move(o, rule.Absent(o, scan.ClaimedAt, l.periods.CommentSettle, t.Now), actor, detail)
	})
	if err != nil {
		return nil, err
	}
	return l.record(ctx, withResult, new(pg.Filter), scan.OperationID)
}

func notReconcilable(id string) *fault.Error {
	return fault.NotFound("there is no GitHub comment with operation ID %.80q; "+
		"a reviewer settles other calls with lumen operation resolve", id)
}
