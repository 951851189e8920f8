package inbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const (
	countsKept     = 32 * 24 * time.Hour
	eventsPerCount = 20_000
)

// Outcomes is how the calls ended that ended in one hour.
type Outcomes struct {
	Hour                                 time.Time
	Succeeded, Failed, Unsent, Ambiguous int64
}

// Outcomes returns the counts from the hour that holds since. An ambiguous call
// has not ended for good, so those are counted as they stand.
func (i Inbox) Outcomes(ctx context.Context, scope access.Scope, since time.Time) ([]Outcomes, error) {
	f := pg.Within("workspace", scope).And("hour >= ?", since.Truncate(time.Hour))
	counted := "outcome_counts"
	if scope.All {
		counted = "(SELECT * FROM outcome_counts WHERE workspace = '') total"
	}
	return pg.All(ctx, i.db.Pool, pgx.RowToStructByPos[Outcomes], `
		SELECT hour, sum(succeeded)::bigint, sum(failed)::bigint, sum(unsent)::bigint, sum(ambiguous)::bigint FROM (
			SELECT workspace, hour, succeeded, failed, unsent, 0 AS ambiguous FROM `+counted+`
			UNION ALL
			SELECT workspace, date_trunc('hour', updated_at, 'UTC'), 0, 0, 0, 1 FROM operations WHERE state = 'AMBIGUOUS'
		) counts`+f.Where()+"GROUP BY hour ORDER BY hour", f.Args...)
}

// countEvents moves the cursor and adds to the counts in one statement. A
// replica that finds the cursor locked, or at the horizon, does nothing.
const countEvents = `WITH cursor AS (SELECT audit_id FROM outcome_cursor WHERE audit_id < $1 FOR UPDATE SKIP LOCKED),
	events AS (SELECT id, at, workspace, action FROM audit WHERE id > (SELECT audit_id FROM cursor) AND id <= $1 ORDER BY id LIMIT $2),
	added AS (
		INSERT INTO outcome_counts AS c
		SELECT coalesce(workspace, ''), hour,
			count(*) FILTER (WHERE action = $3), count(*) FILTER (WHERE action = $4), count(*) FILTER (WHERE action = ANY($5))
		FROM events, date_trunc('hour', at, 'UTC') hour
		WHERE (action IN ($3, $4) OR action = ANY($5)) AND at > now() - $6::interval GROUP BY hour, ROLLUP (workspace)
		ON CONFLICT (workspace, hour) DO UPDATE SET succeeded = c.succeeded + excluded.succeeded,
			failed = c.failed + excluded.failed, unsent = c.unsent + excluded.unsent),
	forgotten AS (DELETE FROM outcome_counts WHERE hour < now() - $6::interval - interval '1 hour' AND EXISTS (SELECT FROM cursor))
	UPDATE outcome_cursor SET audit_id = coalesce((SELECT max(id) FROM events), $1) WHERE EXISTS (SELECT FROM cursor)`

func (i Inbox) countOutcomes(ctx context.Context) error {
	horizon, err := i.log.Horizon(ctx)
	if err != nil {
		return err
	}
	unsent := pg.Column([]rule.State{rule.Denied, rule.Expired, rule.Cancelled, rule.Refused}, audit.OperationEntered)
	for {
		moved, err := i.db.Pool.Exec(ctx, countEvents, horizon, eventsPerCount,
			audit.OperationEntered(rule.Succeeded), audit.OperationEntered(rule.Failed), unsent, countsKept)
		if err != nil || moved.RowsAffected() == 0 {
			return err
		}
	}
}
