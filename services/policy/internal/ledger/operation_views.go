package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// views reads operations for people, newest first. One that waits shows the
// twin it has now.
func views(ctx context.Context, q pg.Querier, p payload, selection string, args []any) ([]*corev1.Operation, error) {
	return pg.All(ctx, q, func(row pgx.CollectableRow) (*corev1.Operation, error) {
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
func newest(f *pg.Filter, limit int) string {
	among := func(condition string) string {
		return "(SELECT * FROM (SELECT * FROM operations WHERE " + condition + ") o" + f.Page("id DESC", limit) + ")"
	}
	return among("state <> 'DISPATCHED'") + " UNION ALL " + among("state = 'DISPATCHED'") + new(pg.Filter).Page("id DESC", limit)
}

func (l *Ledger) view(ctx context.Context, p payload, f *pg.Filter, id string) (*corev1.Operation, error) {
	f.And("o.id = ?", id)
	found, err := views(ctx, l.db.Pool, p, "SELECT * FROM operations o"+f.Where(), f.Args)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, noOperation(id)
	}
	return found[0], nil
}

// Operation returns an operation with its arguments and result.
func (l *Ledger) Operation(ctx context.Context, scope access.Scope, id string) (*corev1.Operation, error) {
	return l.view(ctx, withBoth, pg.Within("o.workspace", scope), id)
}

// OperationOfAttempt returns an operation with its result, to the attempt that made it.
func (l *Ledger) OperationOfAttempt(ctx context.Context, attemptID, id string) (*corev1.Operation, error) {
	return l.view(ctx, withResult, new(pg.Filter).And("o.attempt_id = ?", attemptID), id)
}

// maxWithArguments keeps a page of the largest arguments inside one message.
const maxWithArguments = 25

// ListOperations returns a page of operations, newest first.
func (l *Ledger) ListOperations(ctx context.Context, scope access.Scope, req *policyv1.ListOperationsRequest) (*policyv1.ListOperationsResponse, error) {
	page, err := paging.Parse(req, 1)
	if err != nil {
		return nil, err
	}
	p := noPayload
	if req.GetWithArguments() {
		p, page.Size = withArguments, min(page.Size, maxWithArguments)
	}
	f := pg.Within("o.workspace", scope).Given("o.id < ?", page.After[0]).
		Given("o.host = ?", tool.NormalHost(req.GetHost())).Given("o.tool_id = ?", req.GetToolId()).Given("o.attempt_id = ?", req.GetAttemptId())
	switch states := pg.Column(req.GetStates(), func(s corev1.OperationState) string { return string(StateOf(s)) }); len(states) {
	case 0:
	case 1:
		f.And("o.state = ?", states[0])
	default:
		f.And("o.state = ANY(?)", states)
	}
	if req.GetSince() != nil {
		f.And("o.id >= ?", pg.FirstID(operationPrefix, req.GetSince().AsTime()))
	}
	if req.GetUntil() != nil {
		f.And("o.id < ?", pg.FirstID(operationPrefix, req.GetUntil().AsTime()))
	}
	rows, err := views(ctx, l.db.Pool, p, newest(f, page.Limit()), f.Args)
	out := &policyv1.ListOperationsResponse{}
	out.Operations, out.NextPageToken = paging.Cut(page, rows, func(o *corev1.Operation) []string { return []string{o.GetId()} })
	return out, err
}

// OperationToDecide returns an operation with its arguments.
func (l *Ledger) OperationToDecide(ctx context.Context, id string) (*corev1.Operation, error) {
	return l.view(ctx, withArguments, new(pg.Filter), id)
}
