package server

import (
	"context"
	"time"

	"connectrpc.com/connect"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
)

// GetOperation implements AuditService.
func (s *Server) GetOperation(ctx context.Context, req *policyv1.GetOperationRequest) (*policyv1.GetOperationResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	o, err := s.Ledger.Operation(ctx, scope, req.GetOperationId())
	return &policyv1.GetOperationResponse{Operation: o}, err
}

// ListOperations implements AuditService.
func (s *Server) ListOperations(ctx context.Context, req *policyv1.ListOperationsRequest) (*policyv1.ListOperationsResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err := firstError(err, checkTime("since", req.GetSince()), checkTime("until", req.GetUntil())); err != nil {
		return nil, err
	}
	return s.Ledger.ListOperations(ctx, scope, req)
}

// ExplainOperation implements AuditService.
func (s *Server) ExplainOperation(ctx context.Context, req *policyv1.ExplainOperationRequest) (*policyv1.ExplainOperationResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Authority.Explain(ctx, scope, req.GetOperationId())
}

// followInterval is how often a follower looks for new events. Writers announce
// none, so that being watched costs a call nothing.
const followInterval = 250 * time.Millisecond

// ReadAudit implements AuditService.
func (s *Server) ReadAudit(ctx context.Context, req *policyv1.ReadAuditRequest, stream *connect.ServerStream[policyv1.ReadAuditResponse]) error {
	scope, err := scopeOf(ctx, req)
	if err := firstError(err, checkTime("since", req.GetSince()), checkTime("until", req.GetUntil())); err != nil {
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
		return err
	}
	for after := req.GetAfterId(); ; {
		horizon, err := s.Audit.Horizon(ctx)
		if err != nil {
			return explain(err)
		}
		for after < horizon {
			events, err := s.Audit.Read(ctx, scope, req, after, horizon)
			if err == nil && len(events) > 0 {
				err = stream.Send(&policyv1.ReadAuditResponse{Events: events})
			}
			if err != nil {
				return explain(err)
			}
			if after = horizon; len(events) == audit.Page {
				after = events[len(events)-1].GetId()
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
