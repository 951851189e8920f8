package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// StandingActive is the SQL condition on a standing approval that can still cover a call.
const StandingActive = "NOT revoked AND expires_at > now() AND used_calls < max_calls"

// The approval that expires first is spent first.
const selectStanding = `SELECT s.workspace, s.tool_id, s.id, s.granted_by, s.definition_digest, s.policy_version,
		s.max_calls, s.used_calls, s.expires_at, octet_length(s.arguments_schema) > 0
	FROM unnest($1::text[], $2::text[]) i(workspace, tool_id), LATERAL (SELECT * FROM standing_approvals
		WHERE workspace = i.workspace AND tool_id = i.tool_id AND ` + StandingActive + ` ORDER BY expires_at) s`

func scanStanding(row pgx.CollectableRow, workspace, toolID *string) (*rule.Standing, error) {
	var s rule.Standing
	err := row.Scan(workspace, toolID, &s.ID, &s.GrantedBy, &s.DefinitionDigest, &s.PolicyVersion,
		&s.MaxCalls, &s.UsedCalls, &s.ExpiresAt, &s.HasSchema)
	return &s, err
}

// standingFor returns the active standing approvals of one tool.
func standingFor(ctx context.Context, q pg.Querier, workspace, toolID string) ([]*rule.Standing, error) {
	return pg.All(ctx, q, func(row pgx.CollectableRow) (*rule.Standing, error) {
		return scanStanding(row, new(string), new(string))
	}, selectStanding, []string{workspace}, []string{toolID})
}
