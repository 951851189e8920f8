package server

import (
	"context"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Steps share a transaction, so whatever could make the database refuse one is
// refused here, where it fails no other. Each is charged to its workspace before
// any work is done for it, and its account is returned even with an error.

const (
	// stepBytes is what a step holds besides its arguments or result.
	stepBytes = 4 << 10
	// outcomeWait is how long an outcome holds up its stream while it waits for memory.
	outcomeWait = 100 * time.Millisecond
)

func stepCost(payload int) int64 { return stepBytes + size.Copies*int64(payload) }

func (s *Server) admission(adapter ledger.Adapter, m *policyv1.Admit) (a *ledger.Admission, memory *budget.Account, err error) {
	a = &ledger.Admission{Key: m.GetIdempotencyKey(), DispatchID: m.GetDispatchId(), Lease: m.GetLease().AsDuration()}
	if a.Origin, err = s.origin(adapter, m.GetOrigin()); err == nil && a.DispatchID != "" {
		err = checkPeriod("lease", m.GetLease(), ledger.MaxLease)
	}
	if err := firstError(err, tool.CheckKey(a.Key), checkText("dispatch_id", a.DispatchID, maxName)); err != nil {
		return nil, nil, err
	}
	memory = s.srv.Memory.Open(a.Workspace)
	if err := memory.Charge(stepCost(len(m.GetArgumentsJson()))); err != nil {
		return nil, memory, err
	}
	if a.Arguments, err = tool.ParseArguments(m.GetArgumentsJson()); err != nil {
		return nil, memory, err
	}
	sum, err := a.Arguments.Digest(a.ToolID)
	a.ArgumentsDigest = sum.String()
	return a, memory, err
}

func (s *Server) outcome(ctx context.Context, adapter ledger.Adapter, m *policyv1.Finish) (*ledger.Outcome, *budget.Account, error) {
	o, err := outcomeOf(adapter, m)
	if err != nil {
		return nil, nil, err
	}
	memory := s.srv.Memory.Open(o.Workspace)
	if cost := stepCost(len(o.Result)); len(o.Result) <= size.SmallStep {
		// Its call was charged for when it began, and to refuse it now would save nothing.
		memory.Record(cost)
	} else if busy := memory.Charge(cost); busy != nil {
		// Waiting puts it ahead of its workspace's new calls.
		waiting, cancel := context.WithTimeout(ctx, outcomeWait)
		defer cancel()
		if memory.Await(waiting, cost) != nil {
			return nil, memory, busy
		}
	}
	if o.Result != "" {
		o.ResultDigest = ledger.ResultDigest(o.Result)
	}
	return o, memory, nil
}

func outcomeOf(adapter ledger.Adapter, m *policyv1.Finish) (*ledger.Outcome, error) {
	o := &ledger.Outcome{
		Adapter: adapter, Workspace: m.GetWorkspace(), OperationID: m.GetOperationId(), DispatchID: m.GetDispatchId(),
		Move:       rule.Move{To: operationStateOf(m.GetState())},
		RetryAfter: min(m.GetRetryAfter().AsDuration(), maxAttemptTime), Throttled: m.GetThrottled(),
	}
	switch o.Move.To {
	case rule.Succeeded:
		o.Result, o.ResultIsError = m.GetResult().GetJson(), m.GetResult().GetIsError()
	case rule.Failed, rule.Ambiguous:
		o.Move.Why = &fault.Error{Reason: m.GetReason(), Message: tool.Storable(m.GetMessage(), tool.MaxMessageBytes)}
	default:
		return nil, fault.Invalid("an outcome is SUCCEEDED, FAILED or AMBIGUOUS")
	}
	if strings.TrimSpace(o.DispatchID) == "" {
		return nil, fault.Invalid("an outcome needs its dispatch_id")
	}
	if o.OperationID == "" && (o.Move.To != rule.Failed || m.GetReason() != corev1.Reason_REASON_NOT_SENT) {
		return nil, fault.Invalid("an outcome needs its operation_id, unless nothing was sent")
	}
	return o, firstError(checkText("operation_id", o.OperationID, maxName), checkText("dispatch_id", o.DispatchID, maxName),
		checkText("result", o.Result, tool.MaxResultBytes))
}
