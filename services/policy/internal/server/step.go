package server

import (
	"strings"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Steps share a transaction, so whatever could make the database refuse one is
// refused here, where it fails no other.

func (s *Server) admission(adapter ledger.Adapter, m *policyv1.Admit) (*ledger.Admission, error) {
	origin, err := s.origin(adapter, m.GetOrigin())
	if err := firstError(err, tool.CheckKey(m.GetIdempotencyKey()), checkText("dispatch_id", m.GetDispatchId(), maxName)); err != nil {
		return nil, err
	}
	if m.GetDispatchId() != "" {
		if err := checkPeriod("lease", m.GetLease(), ledger.MaxLease); err != nil {
			return nil, err
		}
	}
	arguments, err := tool.ParseArguments(m.GetArgumentsJson())
	if err != nil {
		return nil, err
	}
	sum, err := arguments.Digest(origin.ToolID)
	return &ledger.Admission{
		Origin: origin, Key: m.GetIdempotencyKey(), Arguments: arguments, ArgumentsDigest: sum.String(),
		DispatchID: m.GetDispatchId(), Lease: m.GetLease().AsDuration(),
	}, err
}

func outcome(adapter ledger.Adapter, m *policyv1.Finish) (*ledger.Outcome, error) {
	o := &ledger.Outcome{
		Adapter: adapter, Workspace: m.GetWorkspace(), OperationID: m.GetOperationId(), DispatchID: m.GetDispatchId(),
		Move: rule.Move{To: operationStateOf(m.GetState())}, RetryAfter: min(m.GetRetryAfter().AsDuration(), maxAttemptTime),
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
