package authority

import (
	"context"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Attempt returns one attempt.
func (s *Store) Attempt(ctx context.Context, caller access.Caller, scope access.Scope, id string) (*policyv1.Attempt, error) {
	a, err := ledger.AttemptByID(ctx, s.db.Pool, attemptsOf(caller, scope), id)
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
	f := pg.Within("a.workspace", scope).Given("a.id < ?", page.After[0]).Given("a.state = ?", nameOf(req.GetState(), attemptStatePrefix))
	rows, err := ledger.AttemptsWhere(ctx, s.db.Pool, f.Page("a.id DESC", page.Limit()), f.Args...)
	rows, next := paging.Cut(page, rows, func(a *rule.Attempt) []string { return []string{a.ID} })
	return &policyv1.ListAttemptsResponse{Attempts: pg.Column(rows, attemptView), NextPageToken: next}, err
}
