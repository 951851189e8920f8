// Package inbox reads the calls that wait for a person, follows their changes,
// and counts how calls end. It decides nothing.
package inbox

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const (
	// GlimpseBytes is the size up to which a listed call has its whole arguments.
	GlimpseBytes = 2000
	// oldestOfGroup is how many of its calls a group shows.
	oldestOfGroup = 4
)

// Inbox is the waiting calls of every workspace.
type Inbox struct {
	db  *pg.DB
	log *audit.Log
}

// New returns the inbox in db.
func New(db *pg.DB, log *audit.Log) Inbox { return Inbox{db, log} }

// Upkeep counts new outcomes and forgets old changes. Any replica may run it at any time.
func (i Inbox) Upkeep(ctx context.Context) error {
	return errors.Join(i.forgetChanges(ctx), i.countOutcomes(ctx))
}

// Query selects waiting calls. An empty field selects all, but for Scope.
type Query struct {
	Scope              access.Scope
	ToolID, OnBehalfOf string
	Since, Until       *time.Time
	IDs                []string
}

func (q Query) filter() *pg.Filter {
	f := pg.Within("workspace", q.Scope).Given("tool_id = ?", q.ToolID).Given("on_behalf_of = ?", q.OnBehalfOf)
	if q.Since != nil {
		f.And("id >= ?", ledger.FirstOperationID(*q.Since))
	}
	if q.Until != nil {
		f.And("id < ?", ledger.FirstOperationID(*q.Until))
	}
	if len(q.IDs) > 0 {
		f.And("id = ANY(?)", q.IDs)
	}
	return f
}

// Call is a waiting call. Its Arguments are only their start if ArgumentsBytes is over GlimpseBytes.
type Call struct {
	*ledger.Record
	ArgumentsBytes int64
}

// Page is some of what a Query selects.
type Page[T any] struct {
	Items []T
	Next  string
	// Total is how many calls it selects in all.
	Total int64
}

type row struct {
	ID             string
	ArgumentsBytes int64
}

// List returns waiting calls, oldest first.
func (i Inbox) List(ctx context.Context, q Query, page paging.Page) (out Page[Call], err error) {
	var rows []row
	reads, all, next := &pgx.Batch{}, q.filter(), q.filter().Given("id > ?", page.After[0])
	reads.Queue("SELECT count(*) FROM inbox"+all.Where(), all.Args...).QueryRow(func(r pgx.Row) error { return r.Scan(&out.Total) })
	reads.Queue("SELECT id, arguments_bytes FROM inbox"+next.Page("id", page.Limit()), next.Args...).Query(func(r pgx.Rows) error {
		rows, err = pgx.CollectRows(r, pgx.RowToStructByPos[row])
		return err
	})
	if err := i.db.Pool.SendBatch(ctx, reads).Close(); err != nil {
		return out, err
	}
	rows, out.Next = paging.Cut(page, rows, func(r row) []string { return []string{r.ID} })
	out.Items, err = i.calls(ctx, rows)
	return out, err
}

// calls reads the rows' calls, oldest first, less those that have just stopped waiting.
func (i Inbox) calls(ctx context.Context, rows []row) ([]Call, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	sizes := map[string]int64{}
	for _, r := range rows {
		sizes[r.ID] = r.ArgumentsBytes
	}
	records, err := ledger.Glimpses(ctx, i.db.Pool, pg.Column(rows, func(r row) string { return r.ID }), GlimpseBytes)
	var calls []Call
	for _, record := range slices.Backward(records) {
		if record.State == rule.Awaiting {
			calls = append(calls, Call{record, sizes[record.ID]})
		}
	}
	return calls, err
}

// Key is a column to group by.
type Key string

// The keys.
const (
	ByWorkspace Key = "workspace"
	ByTool      Key = "tool_id"
	ByEndUser   Key = "on_behalf_of"
)

// Group is the waiting calls that share a key.
type Group struct {
	Key    string
	Count  int64
	Oldest []Call

	ids []string
}

// Groups returns groups of waiting calls. The one with the oldest call comes first.
func (i Inbox) Groups(ctx context.Context, q Query, by Key, page paging.Page) (out Page[*Group], err error) {
	f, key := q.filter(), string(by)
	selected := "(SELECT * FROM inbox" + f.Where() + ")"
	var rows []row
	groups, err := pg.All(ctx, i.db.Pool, func(r pgx.CollectableRow) (*Group, error) {
		var g Group
		var sizes []int64
		err := r.Scan(&g.Key, &g.Count, &out.Total, &g.ids, &sizes)
		for n, id := range g.ids {
			rows = append(rows, row{id, sizes[n]})
		}
		return &g, err
	}, `SELECT g.key, g.calls, g.total, o.ids, o.sizes FROM (
			SELECT * FROM (SELECT `+key+` AS key, count(*) AS calls, min(id) AS first, sum(count(*)) OVER ()::bigint AS total
				FROM `+selected+` s GROUP BY 1) counted
			WHERE first > $`+strconv.Itoa(len(f.Args)+1)+` ORDER BY first LIMIT `+strconv.Itoa(page.Limit())+`) g,
		LATERAL (SELECT array_agg(id) AS ids, array_agg(arguments_bytes) AS sizes FROM (
			SELECT * FROM `+selected+` s WHERE `+key+` = g.key AND id >= g.first ORDER BY id LIMIT `+strconv.Itoa(oldestOfGroup)+`) few) o
		ORDER BY g.first`, append(f.Args, page.After[0])...)
	if err != nil {
		return out, err
	}
	out.Items, out.Next = paging.Cut(page, groups, func(g *Group) []string { return []string{slices.Min(g.ids)} })
	calls, err := i.calls(ctx, rows)
	groupOf := map[string]*Group{}
	for _, g := range groups {
		for _, id := range g.ids {
			groupOf[id] = g
		}
	}
	for _, call := range calls {
		groupOf[call.ID].Oldest = append(groupOf[call.ID].Oldest, call)
	}
	return out, err
}
