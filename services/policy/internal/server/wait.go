package server

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// longestWait keeps a wait shorter than any proxy's patience.
const longestWait = 30 * time.Second

// WaitOperation implements AttemptService.
func (s *Server) WaitOperation(ctx context.Context, req *policyv1.WaitOperationRequest) (*policyv1.WaitOperationResponse, error) {
	actor, err := inWorkspace(ctx, req)
	if err != nil {
		return nil, err
	}
	attemptID, err := s.Ledger.AttemptOf(ctx, ledger.Origin{
		Worker: actor, Workspace: req.GetWorkspace(), Capability: ledger.HashCapability(req.GetCapability()),
	})
	if err != nil {
		return nil, err
	}
	o, err := s.waitFor(ctx, attemptID, req.GetOperationId())
	out := &policyv1.WaitOperationResponse{}
	out.Operation, err = s.withResult(ctx, o, err)
	return out, err
}

// waitFor returns an operation once it is neither awaiting approval nor in flight, or after longestWait.
func (s *Server) waitFor(ctx context.Context, attemptID, operationID string) (*ledger.Record, error) {
	changed, stop := s.DB.Subscribe(ledger.OperationTopic(operationID))
	defer stop()
	end := time.Now().Add(longestWait)
	for pause := (backoff.Backoff{First: 10 * time.Millisecond, Max: time.Second}); ; {
		o, err := s.Ledger.RecordOfAttempt(ctx, attemptID, operationID)
		if err != nil {
			return nil, err
		}
		var wait time.Duration
		switch o.State {
		case rule.Awaiting:
			wait = min(recheck, time.Until(end))
		case rule.Dispatched:
			// Finish announces nothing: that would serialise every commit for the
			// sake of the rare caller who lost a race.
			wait = min(pause.Next(), time.Until(end))
		}
		if wait <= 0 {
			return o, nil
		}
		if err := await(ctx, changed, wait, s.srv.Draining()); err != nil {
			return nil, err
		}
	}
}
