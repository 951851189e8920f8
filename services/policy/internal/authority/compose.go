package authority

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Request is what a worker asks of a new attempt.
type Request struct {
	Worker, Workspace string
	Planning          bool
	Budget            int64
	Timeout           time.Duration
	OnBehalfOf, Task  string
}

// Compose freezes a workspace for a new attempt.
func (s *Store) Compose(ctx context.Context, r Request) (*rule.Attempt, error) {
	return s.compose(ctx, r, func(*tx, *rule.Attempt, frozenWorkspace) error { return nil })
}

// freezeTries is how often a workspace is frozen while it keeps changing. From
// the second try on, the result is the workspace as it was during the request.
const freezeTries = 3

var errChanged = errors.New("the workspace changed after it was frozen")

// compose freezes with no lock held, and then records the attempt and runs also in one transaction.
func (s *Store) compose(ctx context.Context, r Request, also func(*tx, *rule.Attempt, frozenWorkspace) error) (*rule.Attempt, error) {
	for try := 1; ; try++ {
		frozen, err := s.freezeAndSave(ctx, r.Workspace, r.Planning)
		if err != nil {
			return nil, err
		}
		var a *rule.Attempt
		err = s.change(ctx, r.Worker, r.Workspace, func(t *tx) error {
			revision, err := revisionOf(ctx, t, r.Workspace)
			if err != nil {
				return err
			}
			if revision != frozen.revision && try < freezeTries {
				return errChanged
			}
			if a, err = t.insertAttempt(ctx, r, frozen.digest); err != nil {
				return err
			}
			return also(t, a, frozen)
		})
		if !errors.Is(err, errChanged) {
			return a, err
		}
	}
}

func (t *tx) insertAttempt(ctx context.Context, r Request, manifestDigest string) (*rule.Attempt, error) {
	if err := refuseSuspended(ctx, t, r.Workspace); err != nil {
		return nil, err
	}
	var open int64
	err := t.QueryRow(ctx, `SELECT count(*) FROM attempts
		WHERE workspace = $1 AND state IN ('COMPOSED', 'RUNNING') AND deadline > $2`, r.Workspace, t.Now).Scan(&open)
	if err != nil {
		return nil, err
	}
	if err := rule.CheckOpenAttempts(r.Workspace, open, t.store.config.MaxOpenAttempts); err != nil {
		return nil, err
	}
	a := &rule.Attempt{
		ID: pg.NewID("at_", t.Now), Workspace: r.Workspace, Worker: r.Worker, State: rule.AttemptComposed,
		Planning: r.Planning, Budget: r.Budget, OnBehalfOf: r.OnBehalfOf, Task: r.Task, ManifestDigest: manifestDigest,
		CreatedAt: t.Now, Deadline: t.Now.Add(r.Timeout),
	}
	t.auditAttempt(a, audit.AttemptComposed, map[string]string{
		"manifest_digest": a.ManifestDigest, "budget": number(a.Budget), "planning": strconv.FormatBool(a.Planning),
		"on_behalf_of": a.OnBehalfOf, "task": a.Task,
	})
	_, err = t.Exec(ctx, `INSERT INTO attempts (id, workspace, worker, state, planning, budget, deadline, on_behalf_of,
		task, manifest_digest, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		a.ID, a.Workspace, a.Worker, a.State, a.Planning, a.Budget, a.Deadline, a.OnBehalfOf,
		a.Task, a.ManifestDigest, a.CreatedAt)
	return a, err
}
