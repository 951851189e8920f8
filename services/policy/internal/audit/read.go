package audit

import (
	"context"
	"strconv"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Query selects events. An empty field selects all, but for Scope.
type Query struct {
	Scope                                 access.Scope
	Action                                Action
	Actor, ToolID, AttemptID, OperationID string
	OnBehalfOf, Host                      string
	Since, Until                          *time.Time
}

func (q Query) filter() *pg.Filter {
	f := pg.Within("workspace", q.Scope).Given("actor = ?", q.Actor).Given("action = ?", string(q.Action)).
		Given("tool_id = ?", q.ToolID).Given("attempt_id = ?", q.AttemptID).Given("operation_id = ?", q.OperationID).
		Given("on_behalf_of = ?", q.OnBehalfOf).Given("detail ->> 'host' = ?", q.Host)
	if q.Since != nil {
		f.And("at >= ?", *q.Since)
	}
	if q.Until != nil {
		f.And("at < ?", *q.Until)
	}
	return f
}

// Page is the most events that Read returns at once.
const Page = 500

// Read returns the next selected events with IDs in (after, horizon].
func (l *Log) Read(ctx context.Context, q Query, after, horizon int64) ([]*Entry, error) {
	f := q.filter().And("id > ? AND id <= ?", after, horizon)
	return pg.All(ctx, l.db.Pool, scanEntry, selectEntries+f.Page("id", Page), f.Args...)
}

// List returns a page of the selected events, newest first, and the next page's token. Its key is a time and an ID.
func (l *Log) List(ctx context.Context, q Query, page paging.Page) ([]*Entry, string, error) {
	// IDs and times rise nearly together. Each has indexes that the other lacks.
	f, byTime, order := q.filter(), q.Since != nil || q.Until != nil, "id DESC"
	if byTime {
		order = "at DESC, id DESC"
	}
	if page.After[0] != "" {
		at, timeErr := time.Parse(time.RFC3339, page.After[0])
		id, idErr := strconv.ParseInt(page.After[1], 10, 64)
		switch {
		case timeErr != nil || idErr != nil:
			return nil, "", paging.ErrToken
		case byTime:
			f.And("(at, id) < (?, ?)", at, id)
		default:
			f.And("id < ?", id)
		}
	}
	found, err := pg.All(ctx, l.db.Pool, scanEntry, selectEntries+f.Page(order, page.Limit()), f.Args...)
	found, next := paging.Cut(page, found, func(e *Entry) []string {
		return []string{e.Time.Format(time.RFC3339Nano), strconv.FormatInt(e.ID, 10)}
	})
	return found, next, err
}

// Story returns up to 1,000 of an operation's events, oldest first.
func (l *Log) Story(ctx context.Context, workspace, operationID string) ([]*Entry, error) {
	// Anyone can add refusals to a story, so they are the first to be left out.
	return pg.All(ctx, l.db.Pool, scanEntry, "SELECT * FROM ("+selectEntries+` WHERE operation_id = $1 AND workspace = $2
		ORDER BY action = ANY($3), id LIMIT 1000) story ORDER BY id`, operationID, workspace, []Action{CommandRefused, ConnectFailed})
}

// Enabling returns the event that enabled a tool at a policy version, or nil.
func (l *Log) Enabling(ctx context.Context, workspace, toolID string, policyVersion int64) (*Entry, error) {
	return pg.First(ctx, l.db.Pool, scanEntry, selectEntries+` WHERE action = $1 AND workspace = $2 AND tool_id = $3
		AND detail ->> 'policy_version' = $4`, ToolEnabled, workspace, toolID, strconv.FormatInt(policyVersion, 10))
}
