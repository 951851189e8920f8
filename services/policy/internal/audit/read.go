package audit

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// SelectEvents selects what ScanEvent reads.
const SelectEvents = "SELECT id, at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail FROM audit"

// ScanEvent reads an event.
func ScanEvent(row pgx.CollectableRow) (*policyv1.AuditEvent, error) {
	e := &policyv1.AuditEvent{}
	var at time.Time
	var reason string
	err := row.Scan(&e.Id, &at, &e.Workspace, &e.Actor, &e.Action, &e.ToolId, &e.AttemptId, &e.OperationId, &reason, &e.Detail)
	e.Time, e.Reason = timestamppb.New(at), fault.ReasonNamed(reason)
	return e, err
}

const auditWriters = `SELECT virtualtransaction FROM pg_locks WHERE locktype = 'relation' AND mode = 'RowExclusiveLock'
	AND relation = 'audit'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

// Horizon returns an ID up to which the log will never change again.
//
// IDs are drawn before their transactions commit, so a lower one can appear
// after a higher. But a transaction locks the table before it draws an ID, so
// it is enough to wait for those that hold that lock now. No writer waits for this.
func (l *Log) Horizon(ctx context.Context) (int64, error) {
	var horizon int64
	if err := l.db.Pool.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM audit").Scan(&horizon); err != nil {
		return 0, err
	}
	writers, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string], auditWriters)
	for pause := (backoff.Backoff{First: time.Millisecond, Max: 200 * time.Millisecond}); err == nil && len(writers) > 0; {
		if !pause.Wait(ctx) {
			return 0, ctx.Err()
		}
		writers, err = pg.All(ctx, l.db.Pool, pgx.RowTo[string], auditWriters+" AND virtualtransaction = ANY($1)", writers)
	}
	return horizon, err
}

// Page is the most events that Read returns at once.
const Page = 500

// Read returns the next selected events with IDs in (after, horizon].
func (l *Log) Read(ctx context.Context, scope access.Scope, req *policyv1.ReadAuditRequest, after, horizon int64) ([]*policyv1.AuditEvent, error) {
	f := pg.Within("workspace", scope).And("id > ? AND id <= ?", after, horizon).
		Given("actor = ?", req.GetActor()).Given("action = ?", req.GetAction()).Given("tool_id = ?", req.GetToolId()).
		Given("attempt_id = ?", req.GetAttemptId()).Given("operation_id = ?", req.GetOperationId())
	if req.GetSince() != nil {
		f.And("at >= ?", req.GetSince().AsTime())
	}
	if req.GetUntil() != nil {
		f.And("at < ?", req.GetUntil().AsTime())
	}
	return pg.All(ctx, l.db.Pool, ScanEvent, SelectEvents+f.Page("id", Page), f.Args...)
}
