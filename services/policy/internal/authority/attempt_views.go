package authority

import (
	"context"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Attempt returns one attempt.
func (s *Store) Attempt(ctx context.Context, caller access.Caller, scope access.Scope, id string) (*rule.Attempt, error) {
	return ledger.AttemptByID(ctx, s.db.Pool, attemptsOf(caller, scope), id)
}

// AttemptQuery selects attempts. An empty field selects all, but for Scope.
type AttemptQuery struct {
	Scope      access.Scope
	State      rule.AttemptState
	OnBehalfOf string
}

// ListAttempts returns a page of attempts, newest first, and the next page's token.
func (s *Store) ListAttempts(ctx context.Context, q AttemptQuery, page paging.Page) ([]*rule.Attempt, string, error) {
	f := pg.Within("a.workspace", q.Scope).Given("a.id < ?", page.After[0]).Given("a.state = ?", string(q.State)).
		Given("a.on_behalf_of = ?", q.OnBehalfOf)
	rows, err := ledger.AttemptsWhere(ctx, s.db.Pool, f.Page("a.id DESC", page.Limit()), f.Args...)
	rows, next := paging.Cut(page, rows, func(a *rule.Attempt) []string { return []string{a.ID} })
	return rows, next, err
}
