package review

import (
	"context"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Shown is what a reviewer saw of a call. An approval is bound to it.
type Shown struct{ Workspace, ID, ArgumentsDigest, Twin string }

// ShownOf returns what a reviewer has seen once op is in front of them.
func ShownOf(op *corev1.Operation) Shown {
	return Shown{op.GetWorkspace(), op.GetId(), op.GetArgumentsDigest(), op.GetTwinOperationId()}
}

// Decision is a reviewer's answer to one call or several.
type Decision struct {
	Approve bool
	Reason  string
}

// Verb returns "Approved" or "Denied".
func (d Decision) Verb() string {
	if d.Approve {
		return "Approved"
	}
	return "Denied"
}

// Apply gives the decision for one call, and returns the call as it then stands.
func (d Decision) Apply(ctx context.Context, approvals policyv1.ApprovalServiceClient, call Shown) (*corev1.Operation, error) {
	if !d.Approve {
		reply, err := approvals.DenyOperation(ctx, &policyv1.DenyOperationRequest{Workspace: call.Workspace, OperationId: call.ID, Note: d.Reason})
		return reply.GetOperation(), err
	}
	reply, err := approvals.ApproveOperation(ctx, &policyv1.ApproveOperationRequest{
		Workspace: call.Workspace, OperationId: call.ID, ArgumentsDigest: call.ArgumentsDigest, TwinOperationId: call.Twin, Note: d.Reason,
	})
	return reply.GetOperation(), err
}

// Fate says who or what ended a call's wait.
func Fate(story *policyv1.ExplainOperationResponse) string {
	op := story.GetOperation()
	for _, event := range story.GetEvents() {
		if event.GetAction() == "operation.denied" {
			return "Denied by " + event.GetActor()
		}
	}
	switch {
	case op.GetStandingApprovalId() != "":
		return "Covered by a standing approval of " + op.GetApprovedBy()
	case op.GetApprovedBy() != "":
		return "Approved by " + op.GetApprovedBy()
	}
	return "No longer waits: it is " + State(op)
}
