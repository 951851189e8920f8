package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const twinSettled audit.Action = "operation.twin_settled"

// twinOf finds a call's twin, given SQL for its workspace and arguments digest.
// A twin is ambiguous, or in flight and either reconcilable or unlikely to be
// answered: its lease has ended, it was cancelled, or its adapter has gone.
// The second line is the condition of the index operations_twins.
func twinOf(workspace, argumentsDigest string) string {
	return `coalesce((SELECT w.id FROM operations w WHERE w.workspace = ` + workspace + ` AND w.arguments_digest = ` + argumentsDigest + `
		AND (w.state = 'AMBIGUOUS' OR w.state = 'DISPATCHED' AND (w.marker <> '' OR NOT w.read_only))
		AND (w.state = 'AMBIGUOUS' OR w.marker <> '' OR w.cancelled_at IS NOT NULL OR least(w.expires_at,
			(SELECT seen_until FROM adapter_replicas WHERE id = split_part(w.dispatch_id, '.', 1))) <= clock_timestamp())
		ORDER BY w.updated_at DESC, w.id LIMIT 1), '')`
}

// twinFacts returns the time, and the twin that a call has now.
func (t *Tx) twinFacts(ctx context.Context, o *rule.Operation) (rule.Facts, error) {
	f := rule.Facts{Now: t.Now}
	err := t.QueryRow(ctx, "SELECT "+twinOf("$1", "$2"), o.Workspace, o.ArgumentsDigest).Scan(&f.TwinID)
	return f, err
}

// sweepTwins finds the twins that were settled without their waiting calls being judged again.
func (l *Ledger) sweepTwins(ctx context.Context) error {
	ids, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], `SELECT id FROM operations WHERE state IN ('SUCCEEDED', 'FAILED')
		AND id IN (SELECT twin_id FROM operations WHERE state = 'AWAITING_APPROVAL' AND twin_id <> '')`)
	for _, id := range ids {
		settled, failure := l.record(ctx, withArguments, new(pg.Filter), id)
		if failure == nil {
			failure = l.judgeTwinsAgain(ctx, l.changeIfFree, audit.TheClock, &settled.Operation)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// changer is Change or changeIfFree.
type changer func(ctx context.Context, actor, workspace string, decide func(*Tx) error) error

// judgeTwinsAgain judges the calls that waited for one that is now settled.
func (l *Ledger) judgeTwinsAgain(ctx context.Context, change changer, actor string, settled *rule.Operation) error {
	waiting := new(pg.Filter).And("o.state = 'AWAITING_APPROVAL' AND o.workspace = ? AND o.arguments_digest = ? AND o.twin_id <> ''",
		settled.Workspace, settled.ArgumentsDigest)
	call := &Admission{
		Origin:    Origin{Workspace: settled.Workspace, ToolID: settled.Pin.ToolID},
		Arguments: settled.Arguments, ArgumentsDigest: settled.ArgumentsDigest,
	}
	if settled.State == rule.Failed {
		standing, err := standingFor(ctx, l.db.Pool, call.Workspace, call.ToolID)
		if err == nil {
			err = l.schemas.check(ctx, call, withSchemas(standing), time.Now().Add(admissionPatience))
		}
		if err != nil {
			return err
		}
		waiting.And("o.twin_id = ?", settled.ID)
	}
	return change(ctx, actor, settled.Workspace, func(t *Tx) error {
		twins, err := t.operationsWhere(ctx, waiting)
		if err != nil || len(twins) == 0 {
			return err
		}
		f, err := t.twinFacts(ctx, settled)
		if err != nil {
			return err
		}
		f.Meets = func(s *rule.Standing) bool { return call.meets[s.ID] }
		if f.Standing, err = standingFor(ctx, t, settled.Workspace, settled.Pin.ToolID); err != nil {
			return err
		}
		for _, o := range twins {
			if err := t.afterTwin(o, settled, f); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Tx) afterTwin(o, settled *rule.Operation, f rule.Facts) error {
	if err := t.lapse(o); err != nil || o.State != rule.Awaiting {
		return err
	}
	t.Audit(eventOf(o, t.Actor, twinSettled, corev1.Reason_REASON_UNSPECIFIED,
		map[string]string{"twin_operation_id": settled.ID, "state": string(settled.State)}))
	t.changed[o.ID] = o
	move := o.AfterTwin(settled.State, f, t.ledger.periods.waits())
	return t.move(o, move, t.Actor, describeCall(o, nil))
}
