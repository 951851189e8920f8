package audit

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/proof"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// eraseAtOnce is how many events, and calls, one transaction erases under its workspace's lock.
const eraseAtOnce = 250

// Erasure asks to forget an end user or one call.
type Erasure struct {
	Scope                   access.Scope
	OnBehalfOf, OperationID string
	Operator, Note          string
	// Confirmed is false for a preview.
	Confirmed bool
}

// Erased is what an erasure removes of one attempt or standing approval, and what it leaves.
type Erased struct {
	Workspace, AttemptID, StandingID string
	Operations, Events               int64
	// Whole says that the attempt loses its end user and task.
	Whole bool
	// Open attempts are left, as their keys could be repeated, and so are active standing approvals.
	Open bool
	// Left are the calls that are unsettled, or of an open attempt.
	Left []string
}

// Erase goes through the attempts concerned, and tells each to report. The ledger and the log
// have retentions of their own, so either may be alone in still knowing of one.
func (l *Log) Erase(ctx context.Context, e Erasure, report func(Erased) error) error {
	var unsalted bool
	if err := l.db.Pool.QueryRow(ctx, "SELECT unsalted_up_to > 0 FROM audit_state").Scan(&unsalted); err != nil {
		return err
	}
	if unsalted {
		return budget.Busy(time.Minute, "policy is still preparing the events from before the upgrade; try again later")
	}
	f := pg.Within("workspace", e.Scope).Given("on_behalf_of = ?", e.OnBehalfOf).Given("operation_id = ?", e.OperationID).And("attempt_id <> ''")
	ledger := "SELECT workspace, id AS attempt_id, on_behalf_of FROM attempts"
	if e.OperationID != "" {
		ledger = "SELECT workspace, attempt_id, id AS operation_id FROM operations"
	}
	attempts, err := pg.All(ctx, l.db.Pool, func(row pgx.CollectableRow) (a Erased, err error) {
		err = row.Scan(&a.Workspace, &a.AttemptID)
		return a, err
	}, "SELECT workspace, attempt_id FROM ("+ledger+") l"+f.Where()+"UNION SELECT workspace, attempt_id FROM audit"+f.Where()+"ORDER BY 2", f.Args...)
	if err != nil {
		return err
	}
	standing, err := l.standingToErase(ctx, e)
	if err != nil {
		return err
	}
	if len(attempts)+len(standing) == 0 && e.OperationID != "" {
		return fault.NotFound("there is no operation %.80q; lumen operation list shows them", e.OperationID)
	}
	for _, a := range append(attempts, standing...) {
		erase := l.eraseAttempt
		if a.StandingID != "" {
			erase = l.eraseStanding
		}
		if err := erase(ctx, e, &a); err != nil {
			return err
		}
		if err := report(a); err != nil {
			return err
		}
	}
	return nil
}

// eraseAttempt relies on a closed attempt staying closed, and a settled call settled.
func (l *Log) eraseAttempt(ctx context.Context, e Erasure, a *Erased) error {
	var named bool
	err := l.db.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM open_attempts WHERE id = $1),
		EXISTS (SELECT FROM attempts WHERE id = $1 AND on_behalf_of <> '')`, a.AttemptID).Scan(&a.Open, &named)
	if err != nil {
		return err
	}
	left := "unsettled_operations"
	if a.Open {
		left = "operations"
	}
	f := new(pg.Filter).And("attempt_id = ?", a.AttemptID).Given("id = ?", e.OperationID)
	if a.Left, err = pg.All(ctx, l.db.Pool, pgx.RowTo[string], "SELECT id FROM "+left+f.Where()+"ORDER BY id", f.Args...); err != nil || a.Open {
		return err
	}

	var b batch
	for more := true; more; {
		if b, err = l.nextBatch(ctx, e, a, b); err != nil {
			return err
		}
		more = len(b.events) == eraseAtOnce || len(b.operations) == eraseAtOnce
		// The name goes last, so that an erasure that is cut off can find the attempt again.
		a.Whole = !more && named && e.OperationID == "" && len(a.Left) == 0
		a.Events, a.Operations = a.Events+int64(len(b.events)), a.Operations+int64(len(b.operations))
		if e.Confirmed && (len(b.events) > 0 || len(b.operations) > 0 || a.Whole) {
			if err := l.eraseBatch(ctx, e, a, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// batch is some of an attempt's events and calls, and where the next ones start.
type batch struct {
	events     []*Entry
	operations []string
	afterID    int64
	afterKey   string
}

func (l *Log) nextBatch(ctx context.Context, e Erasure, a *Erased, last batch) (b batch, err error) {
	b.afterID, b.afterKey = last.afterID, last.afterKey
	of := func() *pg.Filter {
		return new(pg.Filter).And("workspace = ? AND attempt_id = ?", a.Workspace, a.AttemptID)
	}

	f := of().Given("operation_id = ?", e.OperationID).And("id > ? AND erased_by IS NULL AND action <> ?", b.afterID, DataErased)
	if len(a.Left) > 0 {
		// Whoever settles a call needs to know whom its attempt served.
		f.And("operation_id <> '' AND operation_id <> ALL(?)", a.Left)
	}
	if b.events, err = pg.All(ctx, l.db.Pool, scanEntry, selectEntries+f.Page("id", eraseAtOnce), f.Args...); err != nil {
		return b, err
	}
	if len(b.events) > 0 {
		b.afterID = b.events[len(b.events)-1].ID
	}

	f = of().Given("id = ?", e.OperationID).And("idempotency_key > ? AND arguments_digest <> '' AND id <> ALL(?)", b.afterKey, a.Left)
	b.operations, err = pg.All(ctx, l.db.Pool, func(row pgx.CollectableRow) (id string, err error) {
		err = row.Scan(&id, &b.afterKey)
		return id, err
	}, "SELECT id, idempotency_key FROM operations"+f.Page("idempotency_key", eraseAtOnce), f.Args...)
	return b, err
}

func (l *Log) eraseBatch(ctx context.Context, e Erasure, a *Erased, b batch) error {
	ids, commitments := commitmentsOf(b.events)
	return l.runErasure(ctx, a.Workspace, "SELECT erase($1, $2, $3, $4, $5, $6, $7, $8, $9)",
		a.Workspace, a.AttemptID, e.OperationID, ids, commitments, b.operations, a.Whole, e.Operator, e.Note)
}

func commitmentsOf(events []*Entry) (ids []int64, commitments [][]byte) {
	return pg.Column(events, func(e *Entry) int64 { return e.ID }),
		pg.Column(events, func(e *Entry) []byte { return proof.Commitment(e.sealed()) })
}

// runErasure holds the workspace's lock, so that no transaction writes back what it read before.
func (l *Log) runErasure(ctx context.Context, workspace, statement string, args ...any) error {
	t := pg.NewTx(l.db.Pool, l.db.LockInTurn(workspace))
	t.AfterCommit(func() { l.committed(string(DataErased), "") })
	return t.Run(ctx, nil, func() error {
		_, err := t.Exec(ctx, statement, args...)
		return err
	})
}
