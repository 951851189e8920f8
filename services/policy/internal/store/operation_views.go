package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const operationStatePrefix = "OPERATION_STATE_"

// StateOf returns the ledger's name for a state of the API.
func StateOf(s corev1.OperationState) rule.State {
	return rule.State(nameOf(s, operationStatePrefix))
}

// view returns an operation as the API shows it, without its arguments.
func view(o *rule.Operation, a *rule.Attempt) *corev1.Operation {
	v := &corev1.Operation{
		Id: o.ID, Workspace: o.Workspace, AttemptId: o.AttemptID, ToolId: o.Pin.ToolID, Kind: o.Pin.Kind.Proto(), Host: o.Pin.Host,
		IdempotencyKey: o.Key, ArgumentsDigest: o.ArgumentsDigest,
		DefinitionDigest: o.Pin.DefinitionDigest, VersionDigest: o.Pin.VersionDigest, PolicyVersion: o.Pin.PolicyVersion,
		State:  corev1.OperationState(corev1.OperationState_value[operationStatePrefix+string(o.State)]),
		Reason: o.Reason, Message: o.Message, Worker: a.Worker, OnBehalfOf: a.OnBehalfOf, Task: a.Task,
		ApprovedBy: o.ApprovedBy, StandingApprovalId: o.StandingID, TwinOperationId: o.TwinID,
		CreateTime: timestamp(o.CreatedAt), UpdateTime: timestamp(o.UpdatedAt), RetryTime: timestamp(o.RetryAt), Purged: o.Purged,
	}
	if o.State.Unsent() || o.State == rule.Dispatched {
		v.ExpireTime = timestamp(o.ExpiresAt)
	}
	if o.Result != "" {
		v.Result = &corev1.ToolResult{Json: o.Result, IsError: o.ResultIsError, Untrusted: true}
	}
	return v
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// views reads operations for people, newest first. One that waits shows the
// twin it has now.
func views(ctx context.Context, q querier, p payload, selection string, args []any) ([]*corev1.Operation, error) {
	return all(ctx, q, func(row pgx.CollectableRow) (*corev1.Operation, error) {
		var a rule.Attempt
		var twin string
		o, err := scanOperation(row, &a.Worker, &a.OnBehalfOf, &a.Task, &twin)
		o.TwinID = twin
		v := view(o, &a)
		v.ArgumentsJson = string(o.Arguments)
		return v, err
	}, "SELECT "+operationColumns+string(p)+`, a.worker, a.on_behalf_of, a.task,
			CASE WHEN o.state = 'AWAITING_APPROVAL' THEN `+twinOf("o.workspace", "o.arguments_digest")+` ELSE o.twin_id END
		FROM (`+selection+`) o JOIN attempts a ON a.id = o.attempt_id ORDER BY o.id DESC`, args...)
}

// newest selects a page of operations. The indexes for listings leave out
// calls in flight, so those are found apart, by their state.
func newest(f *filter, limit int) string {
	among := func(condition string) string {
		return "(SELECT * FROM (SELECT * FROM operations WHERE " + condition + ") o" + f.page("id DESC", limit) + ")"
	}
	return among("state <> 'DISPATCHED'") + " UNION ALL " + among("state = 'DISPATCHED'") + new(filter).page("id DESC", limit)
}

func (s *Store) view(ctx context.Context, p payload, f *filter, id string) (*corev1.Operation, error) {
	f.and("o.id = ?", id)
	found, err := views(ctx, s.pool, p, "SELECT * FROM operations o"+f.where(), f.args)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, noOperation(id)
	}
	return found[0], nil
}

// Operation returns an operation with its arguments and result.
func (s *Store) Operation(ctx context.Context, scope access.Scope, id string) (*corev1.Operation, error) {
	return s.view(ctx, withBoth, within("o.workspace", scope), id)
}

// OperationOfAttempt returns an operation with its result, to the attempt that made it.
func (s *Store) OperationOfAttempt(ctx context.Context, attemptID, id string) (*corev1.Operation, error) {
	return s.view(ctx, withResult, new(filter).and("o.attempt_id = ?", attemptID), id)
}

// maxWithArguments keeps a page of the largest arguments inside one message.
const maxWithArguments = 25

// ListOperations returns a page of operations, newest first.
func (s *Store) ListOperations(ctx context.Context, scope access.Scope, req *policyv1.ListOperationsRequest) (*policyv1.ListOperationsResponse, error) {
	page, err := paging.Parse(req, 1)
	if err != nil {
		return nil, err
	}
	p := noPayload
	if req.GetWithArguments() {
		p, page.Size = withArguments, min(page.Size, maxWithArguments)
	}
	f := within("o.workspace", scope).given("o.id < ?", page.After[0]).
		given("o.host = ?", tool.NormalHost(req.GetHost())).given("o.tool_id = ?", req.GetToolId()).given("o.attempt_id = ?", req.GetAttemptId())
	switch states := column(req.GetStates(), func(s corev1.OperationState) string { return string(StateOf(s)) }); len(states) {
	case 0:
	case 1:
		f.and("o.state = ?", states[0])
	default:
		f.and("o.state = ANY(?)", states)
	}
	if req.GetSince() != nil {
		f.and("o.id >= ?", firstID(operationPrefix, req.GetSince().AsTime()))
	}
	if req.GetUntil() != nil {
		f.and("o.id < ?", firstID(operationPrefix, req.GetUntil().AsTime()))
	}
	rows, err := views(ctx, s.pool, p, newest(f, page.Limit()), f.args)
	out := &policyv1.ListOperationsResponse{}
	out.Operations, out.NextPageToken = paging.Cut(page, rows, func(o *corev1.Operation) []string { return []string{o.GetId()} })
	return out, err
}

// Awaiting returns the IDs of the operations that wait for a person, oldest first.
func (s *Store) Awaiting(ctx context.Context, scope access.Scope) ([]string, error) {
	f := within("workspace", scope).and("state = 'AWAITING_APPROVAL'")
	return all(ctx, s.pool, pgx.RowTo[string], "SELECT id FROM operations"+f.where()+"ORDER BY id", f.args...)
}

// OperationToDecide returns an operation with its arguments.
func (s *Store) OperationToDecide(ctx context.Context, id string) (*corev1.Operation, error) {
	return s.view(ctx, withArguments, new(filter), id)
}

// Cancellations returns the operations of some kinds that were stopped in the
// last minute, or that are still dispatched after they were.
func (s *Store) Cancellations(ctx context.Context, kinds []tool.Kind) (map[string]corev1.Reason, error) {
	rows, err := s.pool.Query(ctx, `SELECT id, reason FROM operations WHERE kind = ANY($1)
		AND (cancelled_at > now() - interval '1 minute' OR cancelled_at IS NOT NULL AND state = 'DISPATCHED')`, kinds)
	if err != nil {
		return nil, err
	}
	var id, reason string
	reasons := map[string]corev1.Reason{}
	_, err = pgx.ForEachRow(rows, []any{&id, &reason}, func() error {
		reasons[id] = fault.ReasonNamed(reason)
		return nil
	})
	return reasons, err
}
