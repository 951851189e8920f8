package server

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
)

// eventMessage returns an event as the API shows it, and nil for nil.
func eventMessage(e *audit.Entry) *policyv1.AuditEvent {
	if e == nil {
		return nil
	}
	return &policyv1.AuditEvent{
		Id: e.ID, Time: timestamppb.New(e.Time), Workspace: e.Workspace, Actor: e.Actor, Action: string(e.Action),
		ToolId: e.ToolID, AttemptId: e.AttemptID, OperationId: e.OperationID, Reason: e.Reason, Detail: e.Detail,
		OnBehalfOf: e.OnBehalfOf,
	}
}

type spanRequest interface {
	GetSince() *timestamppb.Timestamp
	GetUntil() *timestamppb.Timestamp
}

func checkSpan(req spanRequest) error {
	return firstError(checkTime("since", req.GetSince()), checkTime("until", req.GetUntil()))
}

func timeOf(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.AsTime())
}

type eventRequest interface {
	spanRequest
	GetActor() string
	GetAction() string
	GetToolId() string
	GetAttemptId() string
	GetOperationId() string
	GetOnBehalfOf() string
	GetHost() string
}

func eventQuery(scope access.Scope, req eventRequest) audit.Query {
	return audit.Query{
		Scope: scope, Actor: req.GetActor(), Action: audit.Action(req.GetAction()), ToolID: req.GetToolId(),
		AttemptID: req.GetAttemptId(), OperationID: req.GetOperationId(), Since: timeOf(req.GetSince()), Until: timeOf(req.GetUntil()),
		OnBehalfOf: req.GetOnBehalfOf(), Host: tool.NormalHost(req.GetHost()),
	}
}
