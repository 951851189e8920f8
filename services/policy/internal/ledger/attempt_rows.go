package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const attemptColumns = `a.id, a.workspace, a.worker, a.state, a.planning, a.generation, a.budget, a.calls_used, a.operations,
	a.deadline, a.on_behalf_of, a.task, a.manifest_digest, a.capability_expires_at, a.created_at`

func scanAttempt(row pgx.CollectableRow, more ...any) (*rule.Attempt, error) {
	var a rule.Attempt
	err := row.Scan(append([]any{
		&a.ID, &a.Workspace, &a.Worker, (*string)(&a.State), &a.Planning, &a.Generation, &a.Budget, &a.CallsUsed, &a.Operations,
		&a.Deadline, &a.OnBehalfOf, &a.Task, &a.ManifestDigest, &a.CapabilityExpiresAt, &a.CreatedAt,
	}, more...)...)
	return &a, err
}

// AttemptsWhere returns the attempts that an SQL clause selects.
func AttemptsWhere(ctx context.Context, q pg.Querier, clause string, args ...any) ([]*rule.Attempt, error) {
	return pg.All(ctx, q, func(row pgx.CollectableRow) (*rule.Attempt, error) { return scanAttempt(row) },
		"SELECT "+attemptColumns+" FROM attempts a"+clause, args...)
}

// AttemptByID returns the attempt with an ID, if it passes a filter.
func AttemptByID(ctx context.Context, q pg.Querier, f *pg.Filter, id string) (*rule.Attempt, error) {
	f.And("a.id = ?", id)
	found, err := AttemptsWhere(ctx, q, f.Where(), f.Args...)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.NotFound("there is no attempt %.80q of yours; check its ID and workspace", id)
	}
	return found[0], nil
}

// AttemptOfCapability returns the attempt whose live capability this is.
func AttemptOfCapability(ctx context.Context, q pg.Querier, worker, workspace string, capability Capability) (*rule.Attempt, error) {
	return liveAttempt(ctx, q, Origin{Worker: worker, Workspace: workspace, Capability: capability})
}

// AttemptOf returns the ID of the attempt to which an origin's live capability or token leads.
func (l *Ledger) AttemptOf(ctx context.Context, o Origin) (string, error) {
	a, err := liveAttempt(ctx, l.db.Pool, o)
	if err != nil {
		return "", err
	}
	return a.ID, nil
}

func liveAttempt(ctx context.Context, q pg.Querier, o Origin) (*rule.Attempt, error) {
	var now time.Time
	a, err := pg.First(ctx, q, func(row pgx.CollectableRow) (*rule.Attempt, error) { return scanAttempt(row, &now) },
		"SELECT "+attemptColumns+", clock_timestamp() FROM attempts a WHERE capability_hash = $1", o.Capability[:])
	if err != nil {
		return nil, err
	}
	if why := rule.Authenticate(a, o.workerOf(a), o.Workspace, now); why != nil {
		return nil, why
	}
	return a, nil
}
