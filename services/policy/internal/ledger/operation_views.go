package ledger

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Operation returns an operation with its arguments and result.
func (l *Ledger) Operation(ctx context.Context, scope access.Scope, id string) (*Record, error) {
	o, err := l.record(ctx, withArguments, pg.Within("o.workspace", scope), id)
	if err != nil {
		return nil, err
	}
	return o, l.LoadResult(ctx, o)
}

// Query selects operations. An empty field selects all.
type Query struct {
	Scope                               access.Scope
	States                              []rule.State
	Host, ToolID, AttemptID, OnBehalfOf string
	Since, Until                        *time.Time
	WithArguments                       bool
}

// maxWithArguments keeps a page of the largest arguments inside one message.
const maxWithArguments = 25

// ListOperations returns a page of operations, newest first, and the next page's token.
func (l *Ledger) ListOperations(ctx context.Context, q Query, page paging.Page) ([]*Record, string, error) {
	p := noPayload
	if q.WithArguments {
		p, page.Size = withArguments, min(page.Size, maxWithArguments)
	}
	f := pg.Within("o.workspace", q.Scope).Given("o.id < ?", page.After[0]).
		Given("o.host = ?", q.Host).Given("o.tool_id = ?", q.ToolID).Given("o.attempt_id = ?", q.AttemptID).
		Given("o.attempt_id IN (SELECT id FROM attempts WHERE on_behalf_of = ?)", q.OnBehalfOf)
	switch len(q.States) {
	case 0:
	case 1:
		f.And("o.state = ?", q.States[0])
	default:
		f.And("o.state = ANY(?)", q.States)
	}
	if q.Since != nil {
		f.And("o.id >= ?", pg.FirstID(operationPrefix, *q.Since))
	}
	if q.Until != nil {
		f.And("o.id < ?", pg.FirstID(operationPrefix, *q.Until))
	}
	rows, err := records(ctx, l.db.Pool, p, newest(f, page.Limit()), f.Args)
	rows, next := paging.Cut(page, rows, func(o *Record) []string { return []string{o.ID} })
	return rows, next, err
}

// newest selects a page of operations. The indexes for listings leave out
// calls in flight, so those are found apart, by their state.
func newest(f *pg.Filter, limit int) string {
	among := func(condition string) string {
		return "(SELECT * FROM (SELECT * FROM operations WHERE " + condition + ") o" + f.Page("id DESC", limit) + ")"
	}
	return among("state <> 'DISPATCHED'") + " UNION ALL " + among("state = 'DISPATCHED'") + new(pg.Filter).Page("id DESC", limit)
}
