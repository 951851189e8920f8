package authority

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Drift is how a live tool differs from the enabled one.
type Drift struct {
	Workspace, ToolID string
	// Kind is the API's name for the difference, without its prefix, and empty for none.
	Kind, Detail string
	FirstSeen    time.Time
}

// RecordDrift notes how a live tool differs from a definition, if that is the enabled one. Only news is audited.
func (s *Store) RecordDrift(ctx context.Context, actor, definitionDigest string, d Drift) error {
	action := audit.ToolDrifted
	if d.Kind == "" {
		d.Detail, action = "", audit.ToolDriftEnded
	}
	return s.change(ctx, actor, d.Workspace, func(t *tx) error {
		changed, err := t.Exec(ctx, `UPDATE tools SET drift_kind = $4, drift_detail = $5, drift_seen_at = $6
			WHERE workspace = $1 AND tool_id = $2 AND definition_digest = $3 AND enabled AND kind = 'mcp'
				AND (drift_kind, drift_detail) <> ($4, $5)`,
			d.Workspace, d.ToolID, definitionDigest, d.Kind, d.Detail, t.Now)
		if changed.RowsAffected() > 0 {
			t.Audit(audit.Event{Workspace: d.Workspace, Action: action, ToolID: d.ToolID, Detail: map[string]string{
				"kind": strings.ToLower(d.Kind), "change": d.Detail,
			}})
		}
		return err
	})
}

// ListDrift returns a page of drifted tools, and the next page's token.
func (s *Store) ListDrift(ctx context.Context, scope access.Scope, page paging.Page) ([]Drift, string, error) {
	f := pg.Within("workspace", scope).And("drift_kind <> '' AND (workspace, tool_id) > (?, ?)", page.After[0], page.After[1])
	rows, err := pg.All(ctx, s.db.Pool, pgx.RowToStructByPos[Drift],
		"SELECT workspace, tool_id, drift_kind, drift_detail, drift_seen_at FROM tools"+f.Page("workspace, tool_id", page.Limit()),
		f.Args...)
	rows, next := paging.Cut(page, rows, func(d Drift) []string { return []string{d.Workspace, d.ToolID} })
	return rows, next, err
}
