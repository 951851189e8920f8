// Package audit is the log of who did what: the one way to append to it, and
// reading, sealing, erasing and pruning it.
package audit

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/proof"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// TheClock is the actor of what time, and no identity, brought about.
const TheClock = "policy"

// Event is an audit row to be written.
type Event struct {
	Action                         Action
	Workspace, Actor               string
	ToolID, AttemptID, OperationID string
	Reason                         corev1.Reason
	// Detail's empty values are left out.
	Detail map[string]string
}

// Log is the audit log.
type Log struct {
	db *pg.DB
	// committed is told of each event once it is durable, or counted.
	committed func(action, reason string)
	refusals  refusals
	// keys is nil on a replica that does not seal.
	keys    func() proof.Keyring
	exports chan struct{}
}

// New returns the log in db.
func New(db *pg.DB, committed func(action, reason string)) *Log {
	return &Log{db: db, committed: committed, exports: make(chan struct{}, maxExports)}
}

// Tx is a transaction whose events commit with it.
type Tx struct {
	*pg.Tx
	// Actor is the actor of each event that names none.
	Actor string

	log    *Log
	caller access.Caller
	events []Event
}

// In lets a transaction append events.
func (l *Log) In(base *pg.Tx, actor string) *Tx {
	t := &Tx{Tx: base, Actor: actor, log: l}
	t.BeforeCommit(func(b *pgx.Batch) {
		if len(t.events) > 0 {
			b.Queue(insertEvents, eventValues(t.Now, t.events)...)
		}
	})
	t.AfterCommit(func() {
		for _, e := range t.events {
			l.committed(string(e.Action), fault.Name(e.Reason))
		}
	})
	return t
}

// Run is pg.Tx.Run, for the caller that ctx names.
func (t *Tx) Run(ctx context.Context, load func(*pgx.Batch), decide func() error) error {
	t.caller = access.CallerOf(ctx)
	return t.Tx.Run(ctx, load, decide)
}

// Audit is the one way to append an event.
func (t *Tx) Audit(e Event) {
	if e.Actor == "" {
		e.Actor = t.Actor
	}
	detail := make(map[string]string, len(e.Detail)+1)
	maps.Copy(detail, e.Detail)
	if e.Actor == t.caller.ID {
		detail["via"] = t.caller.Via
	}
	maps.DeleteFunc(detail, func(_, value string) bool { return value == "" })
	if e.Detail = detail; !t.log.countInstead(e) {
		t.events = append(t.events, e)
	}
}

// Record appends an event in a transaction that changes nothing else.
func (l *Log) Record(ctx context.Context, e Event) error {
	t := l.In(pg.NewTx(l.db.Pool, pg.Lock()), e.Actor)
	t.caller = access.CallerOf(ctx)
	if t.Audit(e); len(t.events) == 0 {
		return nil
	}
	return t.Run(ctx, nil, func() error { return nil })
}

const insertEvents = `INSERT INTO audit (at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail)
	SELECT $1, unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::text[]),
		unnest($6::text[]), unnest($7::text[]), unnest($8::text[]), unnest($9::jsonb[])`

func eventValues(at time.Time, events []Event) []any {
	return []any{
		at,
		pg.Column(events, func(e Event) string { return e.Workspace }),
		pg.Column(events, func(e Event) string { return e.Actor }),
		pg.Column(events, func(e Event) string { return string(e.Action) }),
		pg.Column(events, func(e Event) string { return e.ToolID }),
		pg.Column(events, func(e Event) string { return e.AttemptID }),
		pg.Column(events, func(e Event) string { return e.OperationID }),
		pg.Column(events, func(e Event) string { return fault.Name(e.Reason) }),
		pg.Column(events, func(e Event) map[string]string { return e.Detail }),
	}
}
