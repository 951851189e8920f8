package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const attemptColumns = `a.id, a.workspace, a.worker, a.state, a.planning, a.generation, a.budget, a.calls_used, a.operations,
	a.deadline, a.on_behalf_of, a.task, a.manifest_digest, a.capability_expires_at, a.created_at`

const attemptStatePrefix = "ATTEMPT_STATE_"

func scanAttempt(row pgx.CollectableRow, more ...any) (*rule.Attempt, error) {
	var a rule.Attempt
	err := row.Scan(append([]any{
		&a.ID, &a.Workspace, &a.Worker, (*string)(&a.State), &a.Planning, &a.Generation, &a.Budget, &a.CallsUsed, &a.Operations,
		&a.Deadline, &a.OnBehalfOf, &a.Task, &a.ManifestDigest, &a.CapabilityExpiresAt, &a.CreatedAt,
	}, more...)...)
	return &a, err
}

func attemptsWhere(ctx context.Context, q querier, clause string, args ...any) ([]*rule.Attempt, error) {
	return all(ctx, q, func(row pgx.CollectableRow) (*rule.Attempt, error) { return scanAttempt(row) }, "SELECT "+attemptColumns+" FROM attempts a"+clause, args...)
}

func attemptByID(ctx context.Context, q querier, f *filter, id string) (*rule.Attempt, error) {
	f.and("a.id = ?", id)
	found, err := attemptsWhere(ctx, q, f.where(), f.args...)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.NotFound("there is no attempt %.80q of yours; check its ID and workspace", id)
	}
	return found[0], nil
}

// attemptsOf selects the attempts that a caller may name: a worker only its own.
func attemptsOf(caller access.Caller, scope access.Scope) *filter {
	f := within("a.workspace", scope)
	if caller.Role == access.Worker {
		f.and("a.worker = ?", caller.ID)
	}
	return f
}

func attemptView(a *rule.Attempt) *policyv1.Attempt {
	return &policyv1.Attempt{
		Id: a.ID, Workspace: a.Workspace, Worker: a.Worker, State: policyv1.AttemptState(policyv1.AttemptState_value[attemptStatePrefix+string(a.State)]),
		Planning: a.Planning, Generation: a.Generation, Budget: a.Budget, CallsUsed: a.CallsUsed, Deadline: timestamp(a.Deadline),
		OnBehalfOf: a.OnBehalfOf, Task: a.Task, ManifestDigest: a.ManifestDigest, CreateTime: timestamp(a.CreatedAt),
	}
}

// Attempt returns one attempt.
func (s *Store) Attempt(ctx context.Context, caller access.Caller, scope access.Scope, id string) (*policyv1.Attempt, error) {
	a, err := attemptByID(ctx, s.pool, attemptsOf(caller, scope), id)
	if err != nil {
		return nil, err
	}
	return attemptView(a), nil
}

// ListAttempts returns a page of attempts, newest first.
func (s *Store) ListAttempts(ctx context.Context, scope access.Scope, req *policyv1.ListAttemptsRequest) (*policyv1.ListAttemptsResponse, error) {
	page, err := paging.Parse(req, 1)
	if err != nil {
		return nil, err
	}
	f := within("a.workspace", scope).given("a.id < ?", page.After[0]).given("a.state = ?", nameOf(req.GetState(), attemptStatePrefix))
	rows, err := attemptsWhere(ctx, s.pool, f.page("a.id DESC", page.Limit()), f.args...)
	rows, next := paging.Cut(page, rows, func(a *rule.Attempt) []string { return []string{a.ID} })
	return &policyv1.ListAttemptsResponse{Attempts: column(rows, attemptView), NextPageToken: next}, err
}
