// Package notify keeps each webhook's place in the audit log. The place moves
// only after a receiver has taken an event, so delivery is at least once.
package notify

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const (
	maxEvents = 500
	// maxScanned bounds the stretch of the log that one claim reads.
	maxScanned = 100_000
	// claimTime is how long a replica that died keeps the others waiting.
	claimTime          = time.Minute
	checkpointInterval = time.Hour
)

// Webhook says what a receiver wants to hear of.
type Webhook struct {
	Name string
	// Workspaces is empty for all. An event of no workspace is for everyone.
	Workspaces  []string
	Actions     []string
	Checkpoints bool
}

// Event is the part of an audit event that may leave Lumen.
type Event struct {
	ID                                     int64
	At                                     time.Time
	Action, Workspace, ToolID, OperationID string
	SwitchKind, SwitchTarget               string
}

// Claim is how a webhook stands and, with an ID, what to send it.
type Claim struct {
	ID         string
	Events     []Event
	Checkpoint string
	Failures   int32
	Failure    string
}

// Cursors are the places of all webhooks.
type Cursors struct {
	DB  *pg.DB
	Log *audit.Log
}

// Claim returns what is due for a webhook, unless it is claimed or paused.
func (c Cursors) Claim(ctx context.Context, w Webhook) (claim Claim, err error) {
	horizon, err := c.Log.Horizon(ctx)
	if err != nil {
		return claim, err
	}
	if _, err := c.DB.Pool.Exec(ctx, "INSERT INTO webhooks (name, after_id) VALUES ($1, $2) ON CONFLICT DO NOTHING", w.Name, horizon); err != nil {
		return claim, err
	}
	var after int64
	var notBefore, checkpointAt, now time.Time
	err = c.DB.Pool.QueryRow(ctx, "SELECT after_id, not_before, checkpoint_at, now(), failures, failure FROM webhooks WHERE name = $1",
		w.Name).Scan(&after, &notBefore, &checkpointAt, &now, &claim.Failures, &claim.Failure)
	if err != nil || now.Before(notBefore) {
		return claim, err
	}
	due := claim
	if w.Checkpoints && now.Sub(checkpointAt) >= checkpointInterval {
		seal, err := c.Log.HandOutSeal(ctx)
		if err != nil {
			return claim, err
		}
		due.Checkpoint = seal.GetCheckpoint()
	}
	var skipTo int64
	if due.Events, skipTo, err = c.next(ctx, w, after, horizon); err != nil {
		return claim, err
	}
	var hold time.Duration
	if len(due.Events) > 0 || due.Checkpoint != "" {
		due.ID, hold = rand.Text(), claimTime
	} else if skipTo == after {
		return claim, nil
	}
	// Every change of the row moves not_before, so the claim is lost if another replica has been at it.
	won, err := c.DB.Pool.Exec(ctx, `UPDATE webhooks SET after_id = $3, claim_id = $4, not_before = now() + $5
		WHERE name = $1 AND not_before = $2`, w.Name, notBefore, skipTo, due.ID, hold)
	if err != nil || won.RowsAffected() == 0 {
		return claim, err
	}
	return due, nil
}

// next returns a webhook's next events, and the ID up to which it has none.
func (c Cursors) next(ctx context.Context, w Webhook, after, horizon int64) (events []Event, skipTo int64, err error) {
	// IDs leap after a restore, so the stretch starts at the next row.
	err = c.DB.Pool.QueryRow(ctx, "SELECT greatest($1, least(min(id) + $3, $2::bigint)) FROM audit WHERE id > $1", after, horizon, maxScanned).Scan(&skipTo)
	if err != nil || skipTo == after {
		return nil, after, err
	}
	f := new(pg.Filter).And("id > ? AND id <= ? AND action = ANY(?)", after, skipTo, w.Actions)
	if len(w.Workspaces) > 0 {
		f.And("(workspace = '' OR workspace = ANY(?))", w.Workspaces)
	}
	events, err = pg.All(ctx, c.DB.Pool, pgx.RowToStructByPos[Event], `SELECT id, at, action, workspace, tool_id, operation_id,
		coalesce(detail ->> 'kind', ''), coalesce(detail ->> 'target', '') FROM audit`+f.Page("id", maxEvents), f.Args...)
	if len(events) > 0 {
		skipTo = events[0].ID - 1
	}
	return events, skipTo, err
}

// Delivery is how a claim ended.
type Delivery struct {
	Webhook, ClaimID string
	Through          int64
	CheckpointSent   bool
	Failure          string
	Pause            time.Duration
}

// Finish records a delivery, unless another replica has since taken the claim.
func (c Cursors) Finish(ctx context.Context, d Delivery) error {
	_, err := c.DB.Pool.Exec(ctx, `UPDATE webhooks SET claim_id = '', after_id = greatest(after_id, $3), not_before = now() + $6,
			checkpoint_at = CASE WHEN $4 THEN now() ELSE checkpoint_at END,
			failure = $5, failures = CASE WHEN $5 = '' THEN 0 ELSE failures + 1 END
		WHERE name = $1 AND claim_id = $2 AND claim_id <> ''`, d.Webhook, d.ClaimID, d.Through, d.CheckpointSent, d.Failure, d.Pause)
	return err
}
