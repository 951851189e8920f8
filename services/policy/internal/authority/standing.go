package authority

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// maxStandingPerTool bounds how many schemas one Begin may try.
const maxStandingPerTool = 32

const selectStandingViews = `SELECT id, workspace, tool_id, definition_digest, policy_version, max_calls, max_calls - used_calls,
	arguments_schema, granted_by, note, created_at, expires_at,
	CASE WHEN used_calls >= max_calls THEN 'SPENT' WHEN revoked THEN 'REVOKED' WHEN expires_at <= now() THEN 'EXPIRED' ELSE 'ACTIVE' END
	FROM standing_approvals`

func scanStanding(row pgx.CollectableRow) (*policyv1.StandingApproval, error) {
	s := &policyv1.StandingApproval{}
	var created, expires time.Time
	var state string
	err := row.Scan(&s.Id, &s.Workspace, &s.ToolId, &s.DefinitionDigest, &s.PolicyVersion, &s.MaxCalls, &s.RemainingCalls,
		&s.ArgumentsSchemaJson, &s.GrantedBy, &s.Note, &created, &expires, &state)
	s.CreateTime, s.ExpireTime = timestamp(created), timestamp(expires)
	s.State = policyv1.StandingApprovalState(policyv1.StandingApprovalState_value["STANDING_APPROVAL_STATE_"+state])
	return s, err
}

func standingByID(ctx context.Context, q pg.Querier, workspace, id string) (*policyv1.StandingApproval, error) {
	s, err := pg.First(ctx, q, scanStanding, selectStandingViews+" WHERE workspace = $1 AND id = $2", workspace, id)
	if err == nil && s == nil {
		return nil, fault.NotFound("there is no standing approval %.80q in %s; lumen standing list shows them", id, workspace)
	}
	return s, err
}

// GrantStanding approves calls in advance. The request's schema has been checked.
func GrantStanding(req *policyv1.GrantStandingApprovalRequest) Command[*policyv1.StandingApproval] {
	var id string
	return Command[*policyv1.StandingApproval]{
		apply: func(ctx context.Context, t *tx) error {
			id = pg.NewID("sa_", t.Now)
			return t.grantStanding(ctx, id, req)
		},
		result: func(ctx context.Context, t *tx) (*policyv1.StandingApproval, error) {
			return standingByID(ctx, t, req.GetWorkspace(), id)
		},
	}
}

func (t *tx) grantStanding(ctx context.Context, id string, req *policyv1.GrantStandingApprovalRequest) error {
	workspace, toolID := req.GetWorkspace(), req.GetToolId()
	pin, err := pg.First(ctx, t, pgx.RowToAddrOfStructByPos[rule.Pin], "SELECT "+pinColumns+" FROM tools t WHERE workspace = $1 AND tool_id = $2 AND enabled", workspace, toolID)
	switch {
	case err != nil:
		return err
	case pin == nil:
		return fault.NotFound("%.200q is not enabled in %s; enable it first", toolID, workspace)
	case pin.DefinitionDigest != req.GetDefinitionDigest():
		return fault.New(corev1.Reason_REASON_STALE_DEFINITION, "the enabled definition of %s is %s, not the one presented; review that one", toolID, pin.DefinitionDigest)
	}
	if err := refuseSwitched(ctx, t, rule.SwitchesOver(workspace, *pin)...); err != nil {
		return err
	}
	expires := t.Now.Add(req.GetTtl().AsDuration())
	added, err := t.Exec(ctx, `INSERT INTO standing_approvals (id, workspace, tool_id, definition_digest, policy_version, max_calls, arguments_schema, granted_by, note, created_at, expires_at)
		SELECT $1, $2::text, $3::text, $4, $5, $6, $7, $8, $9, $10, $11
		WHERE (SELECT count(*) FROM standing_approvals WHERE workspace = $2 AND tool_id = $3 AND `+ledger.StandingActive+`) < $12`,
		id, workspace, toolID, pin.DefinitionDigest, pin.PolicyVersion, req.GetMaxCalls(), req.GetArgumentsSchemaJson(), t.Actor, req.GetNote(), t.Now, expires, maxStandingPerTool)
	if err != nil {
		return err
	}
	if added.RowsAffected() == 0 {
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "%s already has %d active standing approvals in %s; revoke one first", toolID, maxStandingPerTool, workspace)
	}
	t.Audit(audit.Event{Workspace: workspace, Action: "standing_approval.granted", ToolID: toolID, Detail: map[string]string{
		"standing_approval_id": id, "definition_digest": pin.DefinitionDigest, "max_calls": strconv.FormatInt(req.GetMaxCalls(), 10),
		"expire_time": expires.UTC().Format(time.RFC3339), "arguments_schema": req.GetArgumentsSchemaJson(), "note": req.GetNote(),
	}})
	return nil
}

// RevokeStanding ends a standing approval. One that has ended stays as it is.
func RevokeStanding(req *policyv1.RevokeStandingApprovalRequest) Command[*policyv1.StandingApproval] {
	find := func(ctx context.Context, t *tx) (*policyv1.StandingApproval, error) {
		return standingByID(ctx, t, req.GetWorkspace(), req.GetStandingApprovalId())
	}
	return Command[*policyv1.StandingApproval]{
		apply: func(ctx context.Context, t *tx) error {
			s, err := find(ctx, t)
			if err == nil {
				_, err = t.revokeStanding(ctx, new(pg.Filter).And("id = ?", s.GetId()), "revoke", req.GetNote())
			}
			return err
		},
		result: find,
	}
}

// revokeStanding ends the selected standing approvals, and counts them. A call
// that one covered and that has not begun goes back to a person at its Begin.
func (t *tx) revokeStanding(ctx context.Context, f *pg.Filter, cause, note string) (int64, error) {
	events, err := pg.All(ctx, t, func(row pgx.CollectableRow) (audit.Event, error) {
		e := audit.Event{Action: "standing_approval.revoked"}
		var id string
		err := row.Scan(&e.Workspace, &e.ToolID, &id)
		e.Detail = map[string]string{"standing_approval_id": id, "cause": cause, "note": note}
		return e, err
	}, "UPDATE standing_approvals SET revoked = true"+f.And(ledger.StandingActive).Where()+"RETURNING workspace, tool_id, id", f.Args...)
	for _, e := range events {
		t.Audit(e)
	}
	return int64(len(events)), err
}

// ListStanding returns a page of standing approvals, newest first.
func (s *Store) ListStanding(ctx context.Context, scope access.Scope, req *policyv1.ListStandingApprovalsRequest) (*policyv1.ListStandingApprovalsResponse, error) {
	page, err := paging.Parse(req, 1)
	if err != nil {
		return nil, err
	}
	f := pg.Within("workspace", scope).Given("id < ?", page.After[0]).Given("tool_id = ?", req.GetToolId()).Given("granted_by = ?", req.GetGrantedBy())
	if !req.GetIncludeInactive() {
		f.And(ledger.StandingActive)
	}
	rows, err := pg.All(ctx, s.db.Pool, scanStanding, selectStandingViews+f.Page("id DESC", page.Limit()), f.Args...)
	out := &policyv1.ListStandingApprovalsResponse{}
	out.StandingApprovals, out.NextPageToken = paging.Cut(page, rows, func(s *policyv1.StandingApproval) []string { return []string{s.GetId()} })
	return out, err
}
