package audit

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Entry is an event on record.
type Entry struct {
	Event
	ID   int64
	Time time.Time
}

const selectEntries = "SELECT id, at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail FROM audit"

func scanEntry(row pgx.CollectableRow) (*Entry, error) {
	var e Entry
	var reason string
	err := row.Scan(&e.ID, &e.Time, &e.Workspace, &e.Actor, &e.Action, &e.ToolID, &e.AttemptID, &e.OperationID, &reason, &e.Detail)
	e.Reason = fault.ReasonNamed(reason)
	return &e, err
}

// Query selects events. An empty field selects all, but for Scope.
type Query struct {
	Scope                                 access.Scope
	Action                                Action
	Actor, ToolID, AttemptID, OperationID string
	Since, Until                          *time.Time
}

func (q Query) filter() *pg.Filter {
	f := pg.Within("workspace", q.Scope).Given("actor = ?", q.Actor).Given("action = ?", string(q.Action)).
		Given("tool_id = ?", q.ToolID).Given("attempt_id = ?", q.AttemptID).Given("operation_id = ?", q.OperationID)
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
