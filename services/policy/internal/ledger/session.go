package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// uncollected is a session's operation whose final answer no client has had. A
// call with the same tool and arguments joins it.
type uncollected struct {
	*rule.Operation
	handedUntil time.Time
}

const selectUncollected = `SELECT ` + operationColumns + string(withSmallResult) + `, u.handed_until
	FROM unnest($1::bytea[], $2::text[]) i(capability_hash, digest), LATERAL (SELECT * FROM uncollected
		WHERE attempt_id = (SELECT id FROM attempts WHERE capability_hash = i.capability_hash) AND arguments_digest = i.digest LIMIT 1) u,
	LATERAL (SELECT * FROM operations WHERE id = u.operation_id LIMIT 1) o`

func (t *Tx) loadUncollected(reads *pgx.Batch, admissions []*Admission, into map[pair]*uncollected) {
	var ofSessions []*Admission
	for _, a := range admissions {
		if a.Gateway != "" {
			ofSessions = append(ofSessions, a)
		}
	}
	if len(ofSessions) == 0 {
		return
	}
	pg.Each(reads, func(row pgx.CollectableRow) (err error) {
		u := &uncollected{}
		if u.Operation, err = t.track(row, nullable(&u.handedUntil)); err == nil {
			into[pair{u.AttemptID, u.ArgumentsDigest}] = u
		}
		return err
	}, selectUncollected, capabilities(ofSessions), pg.Column(ofSessions, func(a *Admission) string { return a.ArgumentsDigest }))
}

func (t *Tx) writeUncollected(b *pgx.Batch) {
	if len(t.uncollected) > 0 {
		b.Queue(`INSERT INTO uncollected SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[])
			ON CONFLICT (attempt_id, arguments_digest) DO UPDATE SET operation_id = excluded.operation_id, handed_until = NULL`,
			pg.Column(t.uncollected, func(o *rule.Operation) string { return o.AttemptID }),
			pg.Column(t.uncollected, func(o *rule.Operation) string { return o.ArgumentsDigest }),
			pg.Column(t.uncollected, func(o *rule.Operation) string { return o.ID }))
	}
	for _, o := range t.handed {
		// A row that is locked is being collected, without the workspace's lock.
		b.Queue(`UPDATE uncollected SET handed_until = $3 WHERE (attempt_id, arguments_digest) = (SELECT attempt_id, arguments_digest
			FROM uncollected WHERE attempt_id = $1 AND arguments_digest = $2 FOR UPDATE SKIP LOCKED)`,
			o.AttemptID, o.ArgumentsDigest, t.Now.Add(rule.HandOverTime))
	}
}

func (l *Ledger) uncollectedRecord(ctx context.Context, attemptID, argumentsDigest string) (*Record, error) {
	ids, err := pg.All(ctx, l.db.Pool, pgx.RowTo[string],
		"SELECT operation_id FROM uncollected WHERE attempt_id = $1 AND arguments_digest = $2", attemptID, argumentsDigest)
	if len(ids) == 0 {
		return nil, err
	}
	return l.RecordOfAttempt(ctx, attemptID, ids[0])
}

// Handed is a gateway's report on a final answer that it was given.
type Handed struct {
	Workspace, OperationID string
	Token                  Capability
	// Written says that the client was sent it.
	Written bool
}

// Collect ends hand-overs. After an answer that was written, the same tool and
// arguments are a new call. It takes no workspace's lock, since it only ever
// lets a call be judged afresh.
func (l *Ledger) Collect(ctx context.Context, answers []Handed) error {
	_, err := l.db.Steps.Exec(ctx, `WITH handed AS MATERIALIZED (SELECT o.id, o.attempt_id, o.arguments_digest, i.written
			FROM unnest($1::text[], $2::bytea[], $3::text[], $4::boolean[]) i(workspace, token, id, written),
			LATERAL (SELECT * FROM operations WHERE id = i.id LIMIT 1) o
			WHERE o.workspace = i.workspace AND o.attempt_id = (SELECT id FROM attempts WHERE capability_hash = i.token)
			AND o.state NOT IN ('AWAITING_APPROVAL', 'APPROVED', 'DISPATCHED', 'AMBIGUOUS')),
		unwritten AS (UPDATE uncollected u SET handed_until = now() FROM handed h
			WHERE (u.attempt_id, u.arguments_digest, u.operation_id) = (h.attempt_id, h.arguments_digest, h.id)
			AND NOT h.written AND h.id <> ALL (SELECT id FROM handed WHERE written))
		DELETE FROM uncollected u USING handed h
		WHERE (u.attempt_id, u.arguments_digest, u.operation_id) = (h.attempt_id, h.arguments_digest, h.id) AND h.written`,
		pg.Column(answers, func(h Handed) string { return h.Workspace }),
		pg.Column(answers, func(h Handed) []byte { return h.Token[:] }),
		pg.Column(answers, func(h Handed) string { return h.OperationID }),
		pg.Column(answers, func(h Handed) bool { return h.Written }))
	return err
}

// maxAbandonedRequests is how many of a session's abandoned requests are remembered.
const maxAbandonedRequests = 256

// AbandonRequest notes that a session's client has stopped waiting for a request.
func (l *Ledger) AbandonRequest(ctx context.Context, attemptID, request string) error {
	_, err := l.db.Pool.Exec(ctx, `INSERT INTO abandoned_requests AS r VALUES ($1, ARRAY[$2]) ON CONFLICT (attempt_id)
		DO UPDATE SET requests = r.requests[cardinality(r.requests) + 2 - $3:] || excluded.requests`,
		attemptID, request, maxAbandonedRequests)
	return err
}

// Abandoned reports whether AbandonRequest was told of a request.
func (l *Ledger) Abandoned(ctx context.Context, attemptID, request string) (abandoned bool, err error) {
	const query = "SELECT EXISTS (SELECT FROM abandoned_requests WHERE attempt_id = $1 AND $2 = ANY(requests))"
	err = l.db.Pool.QueryRow(ctx, query, attemptID, request).Scan(&abandoned)
	return abandoned, err
}

// forgetClosedSessions deletes what only an open session needs.
func (l *Ledger) forgetClosedSessions(ctx context.Context) error {
	const closed = "NOT EXISTS (SELECT FROM attempts WHERE id = attempt_id AND state = 'RUNNING')"
	_, err := l.db.Pool.Exec(ctx, "WITH requests AS (DELETE FROM abandoned_requests WHERE "+closed+") DELETE FROM uncollected WHERE "+closed)
	return err
}
