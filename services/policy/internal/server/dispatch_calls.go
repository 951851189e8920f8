package server

import (
	"context"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
)

const (
	maxHandedAnswers = 1000
	maxRequestTag    = 64
)

// sessionOrigin returns the origin of a gateway that presents a token.
func (s *Server) sessionOrigin(gateway access.Caller, workspace, token string) (ledger.Origin, error) {
	_, err := gateway.Workspace(workspace)
	return ledger.Origin{
		Gateway: gateway.ID, Workspace: workspace, Capability: ledger.HashSessionToken(token),
		HasAccess: func(worker string) bool { return s.checkWorker(worker, workspace) == nil },
	}, err
}

type sessionRequest interface {
	scoped
	GetToken() string
	GetRequest() string
}

// sessionID returns the attempt of a live token.
func (s *Server) sessionID(ctx context.Context, req sessionRequest) (string, error) {
	origin, err := s.sessionOrigin(access.CallerOf(ctx), req.GetWorkspace(), req.GetToken())
	if err := firstError(err, checkText("request", req.GetRequest(), maxRequestTag)); err != nil {
		return "", err
	}
	return s.Ledger.AttemptOf(ctx, origin)
}

// WaitSessionCall implements CallService.
func (s *Server) WaitSessionCall(ctx context.Context, req *policyv1.WaitSessionCallRequest) (*policyv1.WaitSessionCallResponse, error) {
	attemptID, err := s.sessionID(ctx, req)
	if err != nil {
		return nil, err
	}
	o, err := s.waitFor(ctx, attemptID, req.GetOperationId())
	if err != nil {
		return nil, err
	}
	o.Result = ""
	out := &policyv1.WaitSessionCallResponse{Operation: operationMessage(o)}
	if req.GetRequest() != "" {
		out.Abandoned, err = s.Ledger.Abandoned(ctx, attemptID, req.GetRequest())
	}
	return out, err
}

// AbandonRequest implements CallService.
func (s *Server) AbandonRequest(ctx context.Context, req *policyv1.AbandonRequestRequest) (*policyv1.AbandonRequestResponse, error) {
	attemptID, err := s.sessionID(ctx, req)
	if err != nil {
		return nil, err
	}
	return &policyv1.AbandonRequestResponse{}, s.Ledger.AbandonRequest(ctx, attemptID, req.GetRequest())
}

// CollectAnswers implements CallService. Sessions share the request, so an answer that is amiss is only skipped.
func (s *Server) CollectAnswers(ctx context.Context, req *policyv1.CollectAnswersRequest) (*policyv1.CollectAnswersResponse, error) {
	if len(req.GetAnswers()) > maxHandedAnswers {
		return nil, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "report at most %d answers at once", maxHandedAnswers)
	}
	var answers []ledger.Handed
	for _, a := range req.GetAnswers() {
		if _, err := inWorkspace(ctx, a); firstError(err, checkText("operation_id", a.GetOperationId(), maxName)) == nil {
			answers = append(answers, ledger.Handed{
				Workspace: a.GetWorkspace(), OperationID: a.GetOperationId(), Token: ledger.HashSessionToken(a.GetToken()), Written: a.GetWritten(),
			})
		}
	}
	return &policyv1.CollectAnswersResponse{}, s.Ledger.Collect(ctx, answers)
}

// FindCall implements CallService.
func (s *Server) FindCall(ctx context.Context, req *policyv1.FindCallRequest) (*policyv1.FindCallResponse, error) {
	worker, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	o, err := s.Ledger.FindCall(ctx, worker, req.GetWorkspace(), req.GetAttemptId(), req.GetIdempotencyKey())
	out := &policyv1.FindCallResponse{}
	out.Operation, err = s.withResult(ctx, o, err)
	return out, err
}
