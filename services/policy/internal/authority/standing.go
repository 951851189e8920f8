package authority

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const standingActive = "NOT revoked AND expires_at > now() AND used_calls < max_calls"

func standingWhere(ctx context.Context, q pg.Querier, clause string, args ...any) ([]*rule.StandingApproval, error) {
	return pg.All(ctx, q, pgx.RowToAddrOfStructByPos[rule.StandingApproval], `SELECT id, workspace, tool_id,
		definition_digest, policy_version, max_calls, used_calls, arguments_schema, granted_by, note, created_at, expires_at,
		CASE WHEN used_calls >= max_calls THEN 'SPENT' WHEN revoked THEN 'REVOKED'
			WHEN expires_at <= now() THEN 'EXPIRED' ELSE 'ACTIVE' END
		FROM standing_approvals`+clause, args...)
}

// StandingApproval returns one standing approval, in whatever state.
func (s *Store) StandingApproval(ctx context.Context, workspace, id string) (*rule.StandingApproval, error) {
	found, err := standingWhere(ctx, s.db.Pool, " WHERE workspace = $1 AND id = $2", workspace, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, rule.NoStanding(workspace, id)
	}
	return found[0], nil
}

// revokeStanding ends the selected standing approvals of every workspace, and counts them.
func (t *tx) revokeStanding(ctx context.Context, f *pg.Filter, cause, note string) (int64, error) {
	type ended struct{ Workspace, ToolID, ID string }
	all, err := pg.All(ctx, t, pgx.RowToStructByPos[ended],
		"UPDATE standing_approvals SET revoked = true"+f.And(standingActive).Where()+"RETURNING workspace, tool_id, id", f.Args...)
	for _, r := range all {
		t.Audit(eventOf(r.Workspace, rule.StandingRevoked{ID: r.ID, ToolID: r.ToolID, Cause: cause, Note: note}))
	}
	return int64(len(all)), err
}

// StandingFilter selects standing approvals. An empty field selects all.
type StandingFilter struct {
	ToolID, GrantedBy string
	IncludeInactive   bool
}

// ListStanding returns a page of standing approvals, newest first, and the next page's token.
func (s *Store) ListStanding(ctx context.Context, scope access.Scope, only StandingFilter, page paging.Page) (
	[]*rule.StandingApproval, string, error,
) {
	f := pg.Within("workspace", scope).Given("id < ?", page.After[0]).
		Given("tool_id = ?", only.ToolID).Given("granted_by = ?", only.GrantedBy)
	if !only.IncludeInactive {
		f.And(standingActive)
	}
	rows, err := standingWhere(ctx, s.db.Pool, f.Page("id DESC", page.Limit()), f.Args...)
	rows, next := paging.Cut(page, rows, func(s *rule.StandingApproval) []string { return []string{s.ID} })
	return rows, next, err
}
