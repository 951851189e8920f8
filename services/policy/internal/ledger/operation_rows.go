package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const operationPrefix = "op_"

// operationColumns are followed by one of the payloads below.
const operationColumns = `o.id, o.workspace, o.attempt_id, o.idempotency_key, o.tool_id, o.kind, o.host,
	o.version_digest, o.definition_digest, o.policy_version, o.read_only, o.connection,
	o.arguments_digest, o.marker, o.created_at,
	o.state, o.reason, o.message, o.approved_by, o.standing_approval_id, o.twin_id, o.dispatch_id,
	o.approval_expires_at, o.expires_at, o.cancelled_at, o.retry_at, o.updated_at,
	o.result_is_error, coalesce(octet_length(o.result), 0), o.arguments IS NULL, `

// payload says which of an operation's large values a query reads.
type payload string

const (
	noPayload  payload = "NULL::text, NULL::text"
	withResult payload = "o.result, NULL::text"
	// withSmallResult leaves a larger one to LoadResult, which charges for it.
	withSmallResult payload = "CASE WHEN octet_length(o.result) <= 16384 THEN o.result END, NULL::text"
	withArguments   payload = "NULL::text, o.arguments"
	withBoth        payload = "o.result, o.arguments"
)

func scanOperation(row pgx.CollectableRow, more ...any) (*rule.Operation, error) {
	var (
		o                   rule.Operation
		kind, state, reason string
		result, arguments   zeronull.Text
	)
	err := row.Scan(append([]any{
		&o.ID, &o.Workspace, &o.AttemptID, &o.Key, &o.Pin.ToolID, &kind, &o.Pin.Host,
		&o.Pin.VersionDigest, &o.Pin.DefinitionDigest, &o.Pin.PolicyVersion, &o.Pin.ReadOnly, &o.Pin.Connection,
		&o.ArgumentsDigest, &o.Marker, &o.CreatedAt,
		&state, &reason, &o.Message, &o.ApprovedBy, &o.StandingID, &o.TwinID, &o.DispatchID,
		nullable(&o.ApprovalExpiresAt), nullable(&o.ExpiresAt), nullable(&o.CancelledAt), nullable(&o.RetryAt),
		&o.UpdatedAt, &o.ResultIsError, &o.ResultBytes, &o.Purged, &result, &arguments,
	}, more...)...)
	o.Pin.Kind, o.State, o.Reason = tool.Kind(kind), rule.State(state), fault.ReasonNamed(reason)
	o.Result, o.Arguments = string(result), tool.Arguments(arguments)
	return &o, err
}

func nullable(t *time.Time) *zeronull.Timestamptz { return (*zeronull.Timestamptz)(t) }

// track scans an operation, or returns the one that this transaction already
// holds, with whatever it has done to it.
func (t *Tx) track(row pgx.CollectableRow, more ...any) (*rule.Operation, error) {
	o, err := scanOperation(row, more...)
	if held := t.operations[o.ID]; held != nil || err != nil {
		return held, err
	}
	t.operations[o.ID] = o
	return o, nil
}

func (t *Tx) operationsWhere(ctx context.Context, f *pg.Filter) ([]*rule.Operation, error) {
	return pg.All(ctx, t, func(row pgx.CollectableRow) (*rule.Operation, error) { return t.track(row) },
		"SELECT "+operationColumns+string(noPayload)+" FROM operations o"+f.Where()+"ORDER BY o.id", f.Args...)
}

// operation loads one operation, after any move that time has brought about.
func (t *Tx) operation(ctx context.Context, workspace, id string) (*rule.Operation, error) {
	found, err := t.operationsWhere(ctx, new(pg.Filter).And("o.workspace = ? AND o.id = ?", workspace, id))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, noOperation(id)
	}
	return found[0], t.lapse(found[0])
}

func noOperation(id string) *fault.Error {
	return fault.NotFound("there is no operation %.80q; lumen operation list shows them", id)
}

const saveOperations = `INSERT INTO operations (id, workspace, attempt_id, idempotency_key, tool_id, kind, host,
		version_digest, definition_digest, policy_version, arguments_digest, marker, created_at,
		state, reason, message, approved_by, standing_approval_id, twin_id, dispatch_id,
		approval_expires_at, expires_at, cancelled_at, retry_at, updated_at, result_is_error, result, arguments,
		read_only, connection)
	SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::text[]), unnest($6::text[]), unnest($7::text[]),
		unnest($8::text[]), unnest($9::text[]), unnest($10::bigint[]), unnest($11::text[]), unnest($12::text[]), unnest($13::timestamptz[]),
		unnest($14::text[]), unnest($15::text[]), unnest($16::text[]), unnest($17::text[]), unnest($18::text[]), unnest($19::text[]), unnest($20::text[]),
		unnest($21::timestamptz[]), unnest($22::timestamptz[]), unnest($23::timestamptz[]), unnest($24::timestamptz[]), unnest($25::timestamptz[]),
		unnest($26::boolean[]), nullif(unnest($27::text[]), ''), unnest($28::text[]), unnest($29::boolean[]), unnest($30::text[])
	ON CONFLICT (id) DO UPDATE SET state = excluded.state, reason = excluded.reason, message = excluded.message,
		approved_by = excluded.approved_by, standing_approval_id = excluded.standing_approval_id, twin_id = excluded.twin_id,
		dispatch_id = excluded.dispatch_id, approval_expires_at = excluded.approval_expires_at, expires_at = excluded.expires_at,
		cancelled_at = excluded.cancelled_at, retry_at = excluded.retry_at, updated_at = excluded.updated_at,
		result_is_error = excluded.result_is_error, result = excluded.result`

func operationValues(ops []*rule.Operation) []any {
	type op = *rule.Operation
	text := func(value func(op) string) []string { return pg.Column(ops, value) }
	instant := func(value func(op) time.Time) []zeronull.Timestamptz {
		return pg.Column(ops, func(o op) zeronull.Timestamptz { return zeronull.Timestamptz(value(o)) })
	}
	return []any{
		text(func(o op) string { return o.ID }),
		text(func(o op) string { return o.Workspace }),
		text(func(o op) string { return o.AttemptID }),
		text(func(o op) string { return o.Key }),
		text(func(o op) string { return o.Pin.ToolID }),
		text(func(o op) string { return string(o.Pin.Kind) }),
		text(func(o op) string { return o.Pin.Host }),
		text(func(o op) string { return o.Pin.VersionDigest }),
		text(func(o op) string { return o.Pin.DefinitionDigest }),
		pg.Column(ops, func(o op) int64 { return o.Pin.PolicyVersion }),
		text(func(o op) string { return o.ArgumentsDigest }),
		text(func(o op) string { return o.Marker }),
		instant(func(o op) time.Time { return o.CreatedAt }),
		text(func(o op) string { return string(o.State) }),
		text(func(o op) string { return fault.Name(o.Reason) }),
		text(func(o op) string { return o.Message }),
		text(func(o op) string { return o.ApprovedBy }),
		text(func(o op) string { return o.StandingID }),
		text(func(o op) string { return o.TwinID }),
		text(func(o op) string { return o.DispatchID }),
		instant(func(o op) time.Time { return o.ApprovalExpiresAt }),
		instant(func(o op) time.Time { return o.ExpiresAt }),
		instant(func(o op) time.Time { return o.CancelledAt }),
		instant(func(o op) time.Time { return o.RetryAt }),
		instant(func(o op) time.Time { return o.UpdatedAt }),
		pg.Column(ops, func(o op) bool { return o.ResultIsError }),
		text(func(o op) string { return o.Result }),
		text(func(o op) string { return string(o.Arguments) }),
		pg.Column(ops, func(o op) bool { return o.Pin.ReadOnly }),
		text(func(o op) string { return o.Pin.Connection }),
	}
}
