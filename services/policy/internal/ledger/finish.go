package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Outcome is a Finish. It needs no capability: the dispatch ID is its proof.
type Outcome struct {
	Adapter               Adapter
	Workspace, DispatchID string
	// OperationID is empty when the adapter gives up a Begin whose answer it
	// never had. That dispatch ID is then refused, should its Begin still arrive.
	OperationID   string
	Move          rule.Move
	Result        string
	ResultIsError bool
	// ResultDigest is that of Result, worked out before any lock is held.
	ResultDigest string
	RetryAfter   time.Duration
	// Throttled says of a failure that the upstream provably stored nothing.
	Throttled bool

	// Answer has no operation when the outcome was recorded as given.
	Answer Answer
}

// ResultDigest returns the digest by which the audit log names a result.
func ResultDigest(result string) string { return digest.Bytes([]byte(result)).String() }

const selectByID = `SELECT ` + operationColumns + string(withSmallResult) + `
	FROM unnest($1::text[]) i(id), LATERAL (SELECT * FROM operations WHERE id = i.id LIMIT 1) o`

const selectByDispatch = `SELECT ` + operationColumns + string(noPayload) + `
	FROM operations o WHERE state IN ('DISPATCHED', 'AMBIGUOUS') AND dispatch_id = ANY($1)`

func (t *Tx) loadDispatched(reads *pgx.Batch, outcomes []*Outcome) {
	var ids, abandoned []string
	for _, out := range outcomes {
		if out.OperationID == "" {
			abandoned = append(abandoned, out.DispatchID)
		} else {
			ids = append(ids, out.OperationID)
		}
	}
	track := func(row pgx.CollectableRow) error {
		_, err := t.track(row)
		return err
	}
	pg.Each(reads, track, selectByID, ids)
	if len(abandoned) > 0 {
		pg.Each(reads, track, selectByDispatch, abandoned)
	}
}

// dispatchedAs returns the operation that was granted under a dispatch ID, or nil.
func (t *Tx) dispatchedAs(dispatchID string) *rule.Operation {
	for _, o := range t.operations {
		if o.DispatchID == dispatchID {
			return o
		}
	}
	return nil
}

func (t *Tx) finish(ctx context.Context, out *Outcome) (Answer, error) {
	o := t.operations[out.OperationID]
	if out.OperationID == "" {
		t.abandoned = append(t.abandoned, out.DispatchID)
		if o = t.dispatchedAs(out.DispatchID); o == nil {
			return Answer{}, nil
		}
	}
	if o == nil || o.Workspace != out.Workspace || out.Adapter.check(o.Pin.Kind) != nil {
		return Answer{Refusal: noOperation(out.OperationID)}, nil //nolint:nilerr // an error would fail the whole batch
	}
	move := rule.Finish(o, out.DispatchID, out.Move)
	var detail map[string]string
	if out.Throttled {
		move, detail = rule.Throttled(o, out.DispatchID, out.Move, t.Now), map[string]string{"throttled": "true"}
	} else if out.Result != "" {
		detail = map[string]string{"result_digest": out.ResultDigest}
	}
	switch {
	case move.To != rule.Unrecorded:
		o.Result, o.ResultIsError = out.Result, out.ResultIsError
		if out.RetryAfter > 0 {
			o.RetryAt = t.Now.Add(out.RetryAfter)
		}
		if err := t.move(o, move, out.Adapter.ID, detail); err != nil {
			return Answer{}, err
		}
		if move == out.Move && out.RetryAfter == 0 && out.OperationID != "" {
			return Answer{}, nil
		}
	case o.DispatchID == out.DispatchID && o.Reason == corev1.Reason_REASON_RESOLVED_BY_REVIEWER:
		// The reviewer's finding stands, but an auditor should see what came later.
		t.Audit(eventOf(o, out.Adapter.ID, audit.LateOutcome, corev1.Reason_REASON_UNSPECIFIED,
			map[string]string{"state": string(out.Move.To)}))
	}
	a, err := AttemptByID(ctx, t, new(pg.Filter), o.AttemptID)
	if err != nil {
		return Answer{}, err
	}
	return Answer{Operation: recordOf(o, a)}, nil
}
