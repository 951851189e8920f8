package store

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Event is an audit row to be written.
type Event struct {
	Workspace, Actor, Action       string
	ToolID, AttemptID, OperationID string
	Reason                         corev1.Reason
	// Detail's empty values are left out.
	Detail map[string]string
}

const insertEvents = `INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
	SELECT coalesce($1, clock_timestamp()), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::text[]),
		unnest($6::text[]), unnest($7::text[]), unnest($8::text[]), unnest($9::jsonb[])`

func eventValues(at time.Time, events []Event) []any {
	return []any{
		zeronull.Timestamptz(at),
		column(events, func(e Event) string { return e.Workspace }),
		column(events, func(e Event) string { return e.Actor }),
		column(events, func(e Event) string { return e.Action }),
		column(events, func(e Event) string { return e.ToolID }),
		column(events, func(e Event) string { return e.AttemptID }),
		column(events, func(e Event) string { return e.OperationID }),
		column(events, func(e Event) string { return fault.Name(e.Reason) }),
		column(events, func(e Event) map[string]string {
			if e.Detail == nil {
				return map[string]string{}
			}
			maps.DeleteFunc(e.Detail, func(_, value string) bool { return value == "" })
			return e.Detail
		}),
	}
}

// Record writes an audit row for something that changes nothing else.
func (s *Store) Record(ctx context.Context, e Event) error {
	if s.countInstead(e) {
		return nil
	}
	events := []Event{e}
	_, err := s.pool.Exec(ctx, insertEvents, eventValues(time.Time{}, events)...)
	if err == nil {
		s.count(events)
	}
	return err
}

const selectEvents = "SELECT id, at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail FROM audit"

func scanEvent(row pgx.CollectableRow) (*policyv1.AuditEvent, error) {
	e := &policyv1.AuditEvent{}
	var at time.Time
	var reason string
	err := row.Scan(&e.Id, &at, &e.Workspace, &e.Actor, &e.Action, &e.ToolId, &e.AttemptId, &e.OperationId, &reason, &e.Detail)
	e.Time, e.Reason = timestamp(at), fault.ReasonNamed(reason)
	return e, err
}

const auditWriters = `SELECT virtualtransaction FROM pg_locks WHERE locktype = 'relation' AND mode = 'RowExclusiveLock'
	AND relation = 'audit'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

// AuditHorizon returns an ID up to which the log will never change again.
//
// IDs are drawn before their transactions commit, so a lower one can appear
// after a higher. But a transaction locks the table before it draws an ID, so
// it is enough to wait for those that hold that lock now. No writer waits for this.
func (s *Store) AuditHorizon(ctx context.Context) (int64, error) {
	var horizon int64
	if err := s.pool.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM audit").Scan(&horizon); err != nil {
		return 0, err
	}
	writers, err := all(ctx, s.pool, pgx.RowTo[string], auditWriters)
	for wait := time.Millisecond; err == nil && len(writers) > 0; wait = min(2*wait, 200*time.Millisecond) {
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(wait):
		}
		writers, err = all(ctx, s.pool, pgx.RowTo[string], auditWriters+" AND virtualtransaction = ANY($1)", writers)
	}
	return horizon, err
}

// AuditPage is the most events that ReadAudit returns at once.
const AuditPage = 500

// ReadAudit returns the next selected events with IDs in (after, horizon].
func (s *Store) ReadAudit(ctx context.Context, scope access.Scope, req *policyv1.ReadAuditRequest, after, horizon int64) ([]*policyv1.AuditEvent, error) {
	f := within("workspace", scope).and("id > ? AND id <= ?", after, horizon).
		given("actor = ?", req.GetActor()).given("action = ?", req.GetAction()).given("tool_id = ?", req.GetToolId()).
		given("attempt_id = ?", req.GetAttemptId()).given("operation_id = ?", req.GetOperationId())
	if req.GetSince() != nil {
		f.and("at >= ?", req.GetSince().AsTime())
	}
	if req.GetUntil() != nil {
		f.and("at < ?", req.GetUntil().AsTime())
	}
	return all(ctx, s.pool, scanEvent, selectEvents+f.page("id", AuditPage), f.args...)
}
