package store

import (
	"context"
	"strconv"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Explain gathers one call's story, as it was when the call was made: a later
// upgrade or disable does not change it.
func (s *Store) Explain(ctx context.Context, scope access.Scope, id string) (*policyv1.ExplainOperationResponse, error) {
	o, err := s.Operation(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	a, err := attemptByID(ctx, s.pool, new(filter), o.GetAttemptId())
	if err != nil {
		return nil, err
	}
	out := &policyv1.ExplainOperationResponse{Operation: o, Attempt: attemptView(a)}
	out.Enabled, err = first(ctx, s.pool, scanEvent, selectEvents+" WHERE action = '"+toolEnabled+"' AND workspace = $1 AND tool_id = $2 AND detail ->> 'policy_version' = $3",
		o.GetWorkspace(), o.GetToolId(), strconv.FormatInt(o.GetPolicyVersion(), 10))
	if err != nil {
		return nil, err
	}
	out.Install, err = first(ctx, s.pool, scanMessage[policyv1.InstallRecord], `SELECT record FROM install_records
		WHERE workspace = $1 AND extension = $2 AND installation_version < nullif($3, '')::bigint ORDER BY installation_version DESC LIMIT 1`,
		o.GetWorkspace(), tool.Extension(o.GetToolId()), out.GetEnabled().GetDetail()["installation_version"])
	if err != nil {
		return nil, err
	}
	if o.GetStandingApprovalId() != "" {
		if out.StandingApproval, err = standingByID(ctx, s.pool, o.GetWorkspace(), o.GetStandingApprovalId()); err != nil {
			return nil, err
		}
	}
	// Anyone can add refusals to a story, so they are the first to be left out.
	out.Events, err = all(ctx, s.pool, scanEvent, "SELECT * FROM ("+selectEvents+` WHERE operation_id = $1 AND workspace = $2
		ORDER BY action = ANY($3), id LIMIT 1000) story ORDER BY id`, o.GetId(), o.GetWorkspace(), []string{CommandRefused, connectFailed})
	return out, err
}
