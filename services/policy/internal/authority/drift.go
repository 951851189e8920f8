package authority

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const driftKindPrefix = "DRIFT_KIND_"

// ReportDrift notes how a live tool differs from the enabled one. Only news is audited.
func (s *Store) ReportDrift(ctx context.Context, actor string, req *policyv1.ReportDriftRequest) error {
	kind, detail, action := nameOf(req.GetKind(), driftKindPrefix), req.GetDetail(), "tool.drifted"
	if kind == "" {
		detail, action = "", "tool.drift_ended"
	}
	return s.change(ctx, actor, req.GetWorkspace(), func(t *tx) error {
		changed, err := t.Exec(ctx, `UPDATE tools SET drift_kind = $4, drift_detail = $5, drift_seen_at = $6
			WHERE workspace = $1 AND tool_id = $2 AND definition_digest = $3 AND enabled AND kind = 'mcp' AND (drift_kind, drift_detail) <> ($4, $5)`,
			req.GetWorkspace(), req.GetToolId(), req.GetDefinitionDigest(), kind, detail, t.Now)
		if changed.RowsAffected() > 0 {
			t.Audit(audit.Event{Workspace: req.GetWorkspace(), Action: action, ToolID: req.GetToolId(), Detail: map[string]string{"kind": strings.ToLower(kind), "change": detail}})
		}
		return err
	})
}

// ListDrift returns a page of drifted tools.
func (s *Store) ListDrift(ctx context.Context, scope access.Scope, req *policyv1.ListDriftRequest) (*policyv1.ListDriftResponse, error) {
	page, err := paging.Parse(req, 2)
	if err != nil {
		return nil, err
	}
	f := pg.Within("workspace", scope).And("drift_kind <> '' AND (workspace, tool_id) > (?, ?)", page.After[0], page.After[1])
	rows, err := pg.All(ctx, s.db.Pool, func(row pgx.CollectableRow) (*policyv1.Drift, error) {
		d := &policyv1.Drift{}
		var kind string
		var at time.Time
		err := row.Scan(&d.Workspace, &d.ToolId, &kind, &d.Detail, &at)
		d.Kind, d.FirstSeenTime = policyv1.DriftKind(policyv1.DriftKind_value[driftKindPrefix+kind]), timestamp(at)
		return d, err
	}, "SELECT workspace, tool_id, drift_kind, drift_detail, drift_seen_at FROM tools"+f.Page("workspace, tool_id", page.Limit()), f.Args...)
	out := &policyv1.ListDriftResponse{}
	out.Drifts, out.NextPageToken = paging.Cut(page, rows, func(d *policyv1.Drift) []string { return []string{d.GetWorkspace(), d.GetToolId()} })
	return out, err
}
