package authority

import (
	"context"
	"strconv"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Explain gathers one call's story, as it was when the call was made: a later
// upgrade or disable does not change it.
func (s *Store) Explain(ctx context.Context, scope access.Scope, id string) (*policyv1.ExplainOperationResponse, error) {
	o, err := s.ledger.Operation(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	a, err := ledger.AttemptByID(ctx, s.db.Pool, new(pg.Filter), o.GetAttemptId())
	if err != nil {
		return nil, err
	}
	out := &policyv1.ExplainOperationResponse{Operation: o, Attempt: attemptView(a)}
	out.Enabled, err = pg.First(ctx, s.db.Pool, audit.ScanEvent, audit.SelectEvents+" WHERE action = 'tool.enabled' AND workspace = $1 AND tool_id = $2 AND detail ->> 'policy_version' = $3",
		o.GetWorkspace(), o.GetToolId(), strconv.FormatInt(o.GetPolicyVersion(), 10))
	if err != nil {
		return nil, err
	}
	out.Install, err = pg.First(ctx, s.db.Pool, scanMessage[policyv1.InstallRecord], `SELECT record FROM install_records
		WHERE workspace = $1 AND extension = $2 AND installation_version < nullif($3, '')::bigint ORDER BY installation_version DESC LIMIT 1`,
		o.GetWorkspace(), tool.Extension(o.GetToolId()), out.GetEnabled().GetDetail()["installation_version"])
	if err != nil {
		return nil, err
	}
	if o.GetStandingApprovalId() != "" {
		if out.StandingApproval, err = standingByID(ctx, s.db.Pool, o.GetWorkspace(), o.GetStandingApprovalId()); err != nil {
			return nil, err
		}
	}
	// Anyone can add refusals to a story, so they are the first to be left out.
	out.Events, err = pg.All(ctx, s.db.Pool, audit.ScanEvent, "SELECT * FROM ("+audit.SelectEvents+` WHERE operation_id = $1 AND workspace = $2
		ORDER BY action = ANY($3), id LIMIT 1000) story ORDER BY id`, o.GetId(), o.GetWorkspace(), []audit.Action{audit.CommandRefused, audit.ConnectFailed})
	return out, err
}
