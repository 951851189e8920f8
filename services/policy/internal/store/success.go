package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/rule"
)

// loneSuccess returns a batch's only step, if that reports a plain success.
func (b Batch) loneSuccess() *Outcome {
	if len(b.Admissions) == 0 && len(b.Outcomes) == 1 && b.Outcomes[0].Move.To == rule.Succeeded && b.Outcomes[0].RetryAfter == 0 {
		return b.Outcomes[0]
	}
	return nil
}

const succeeded = "operation.succeeded"

const saveSuccess = `WITH saved AS (
		UPDATE operations SET state = 'SUCCEEDED', reason = '', message = '', result = nullif($5, ''), result_is_error = $6, updated_at = clock_timestamp()
		WHERE id = $1 AND workspace = $2 AND dispatch_id = $3 AND kind = ANY($4) AND state = 'DISPATCHED'
		RETURNING updated_at, workspace, tool_id, attempt_id, id)
	INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
	SELECT updated_at, workspace, $7, '` + succeeded + `', tool_id, attempt_id, id, '', '{}' FROM saved RETURNING at`

// succeed records in one round trip what finish would in two, which an idle
// service's caller feels. It returns the zero time, and changes nothing, unless
// the call is in flight under that dispatch ID; finish judges every other case.
func (s *Store) succeed(ctx context.Context, out *Outcome) (at time.Time, err error) {
	// A batch is one transaction, and has committed when Close returns.
	b := &pgx.Batch{}
	b.Queue("SELECT lock_workspaces($1)", []int32{LockKey(out.Workspace)})
	each(b, func(row pgx.CollectableRow) error { return row.Scan(&at) }, saveSuccess,
		out.OperationID, out.Workspace, out.DispatchID, out.Adapter.Kinds, out.Result.GetJson(), out.Result.GetIsError(), out.Adapter.ID)
	if err := s.dispatch.SendBatch(ctx, b).Close(); err != nil || at.IsZero() {
		return time.Time{}, err
	}
	s.committed(succeeded, "")
	return at, nil
}
