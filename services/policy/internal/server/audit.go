package server

import (
	"context"
	"time"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
)

// GetOperation implements AuditService.
func (s *Server) GetOperation(ctx context.Context, req *policyv1.GetOperationRequest) (*policyv1.GetOperationResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	o, err := s.Ledger.Operation(ctx, scope, req.GetOperationId())
	return &policyv1.GetOperationResponse{Operation: operationMessage(o)}, err
}

// ListOperations implements AuditService.
func (s *Server) ListOperations(ctx context.Context, req *policyv1.ListOperationsRequest) (*policyv1.ListOperationsResponse, error) {
	scope, err := scopeOf(ctx, req)
	page, pageErr := paging.Parse(req, 1)
	if err := firstError(err, checkSpan(req), pageErr); err != nil {
		return nil, err
	}
	found, next, err := s.Ledger.ListOperations(ctx, ledger.Query{
		Scope: scope, States: pg.Column(req.GetStates(), operationStateOf), Host: tool.NormalHost(req.GetHost()),
		ToolID: req.GetToolId(), AttemptID: req.GetAttemptId(), Since: timeOf(req.GetSince()), Until: timeOf(req.GetUntil()),
		OnBehalfOf: req.GetOnBehalfOf(), WithArguments: req.GetWithArguments(),
	}, page)
	return &policyv1.ListOperationsResponse{Operations: pg.Column(found, operationMessage), NextPageToken: next}, err
}

// ExplainOperation implements AuditService.
func (s *Server) ExplainOperation(ctx context.Context, req *policyv1.ExplainOperationRequest) (*policyv1.ExplainOperationResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	o, err := s.Ledger.Operation(ctx, scope, req.GetOperationId())
	if err != nil {
		return nil, err
	}
	from, err := s.Authority.Provenance(ctx, &o.Operation)
	if err != nil {
		return nil, err
	}
	events, err := s.Audit.Story(ctx, o.Workspace, o.ID)
	if err != nil {
		return nil, err
	}
	seal, inclusions, err := s.Audit.Prove(ctx, events)
	return &policyv1.ExplainOperationResponse{
		Operation: operationMessage(o), Install: protoform.RecordProto(from.Install), Enabled: eventMessage(from.Enabled),
		Attempt: attemptProto(from.Attempt), StandingApproval: standingProto(from.Standing), Events: pg.Column(events, eventMessage),
		Seal: seal, Inclusions: inclusions,
	}, err
}

// ListAuditEvents implements AuditService.
func (s *Server) ListAuditEvents(ctx context.Context, req *policyv1.ListAuditEventsRequest) (*policyv1.ListAuditEventsResponse, error) {
	scope, err := scopeOf(ctx, req)
	page, pageErr := paging.Parse(req, 2)
	if err := firstError(err, checkSpan(req), pageErr); err != nil {
		return nil, err
	}
	found, next, err := s.Audit.List(ctx, eventQuery(scope, req), page)
	return &policyv1.ListAuditEventsResponse{Events: pg.Column(found, eventMessage), NextPageToken: next}, err
}

// followInterval is how often a follower looks for new events. Writers announce
// none, so that being watched costs a call nothing.
const followInterval = 250 * time.Millisecond

// ReadAudit implements AuditService.
func (s *Server) ReadAudit(ctx context.Context, req *policyv1.ReadAuditRequest, stream *connect.ServerStream[policyv1.ReadAuditResponse]) error {
	scope, err := scopeOf(ctx, req)
	if err := firstError(err, checkSpan(req)); err != nil {
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
		return err
	}
	for after := req.GetAfterId(); ; {
		horizon, err := s.Audit.Horizon(ctx)
		if err != nil {
			return explain(err)
		}
		for after < horizon {
			events, err := s.Audit.Read(ctx, eventQuery(scope, req), after, horizon)
			if err == nil && len(events) > 0 {
				err = stream.Send(&policyv1.ReadAuditResponse{Events: pg.Column(events, eventMessage)})
			}
			if err != nil {
				return explain(err)
			}
			if after = horizon; len(events) == audit.Page {
				after = events[len(events)-1].ID
			}
		}
		if !req.GetFollow() {
			return nil
		}
		if err := await(ctx, nil, followInterval, s.srv.Draining()); err != nil {
			return err
		}
	}
}
