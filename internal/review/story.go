package review

import (
	"maps"
	"slices"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// TwinWarning is what a reviewer must know of a call that has an ambiguous twin.
const TwinWarning = "The same tool was called with the same arguments and no answer came, so this call may do it twice."

// Fact is a label of Lumen's own, and an untrusted value.
type Fact struct{ Label, Value string }

// known drops the facts that have no value.
func known(facts []Fact) []Fact {
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

// State returns an operation's state, with its reason if it has one.
func State(op *corev1.Operation) string {
	if reason := fault.Name(op.GetReason()); reason != "" {
		return Enum(op.GetState()) + " [" + reason + "]"
	}
	return Enum(op.GetState())
}

// StateTone says whether a state is good news, bad news or none yet.
func StateTone(state corev1.OperationState) Tone {
	switch state {
	case corev1.OperationState_OPERATION_STATE_SUCCEEDED, corev1.OperationState_OPERATION_STATE_APPROVED:
		return Good
	case corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL, corev1.OperationState_OPERATION_STATE_DISPATCHED,
		corev1.OperationState_OPERATION_STATE_AMBIGUOUS:
		return Notice
	default:
		return Bad
	}
}

// Unsent reports whether a call may still go, and so can still be denied.
func Unsent(op *corev1.Operation) bool {
	return op.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL ||
		op.GetState() == corev1.OperationState_OPERATION_STATE_APPROVED
}

// CallFacts returns who asks for a call, for whom, and where it goes.
func CallFacts(op *corev1.Operation) []Fact {
	var expires, readOnly string
	if op.GetReadOnly() {
		readOnly = "yes, on the word of the reviewer who enabled it"
	}
	if Unsent(op) {
		expires = Time(op.GetExpireTime())
	}
	return known([]Fact{
		{"Tool", op.GetToolId()},
		{"Host", op.GetHost()},
		{"Connection", op.GetConnection()},
		{"Read-only", readOnly},
		{"Workspace", op.GetWorkspace()},
		{"Asked by", op.GetWorker()},
		{"On behalf of", op.GetOnBehalfOf()},
		{"Task", op.GetTask()},
		{"Attempt", op.GetAttemptId()},
		{"Asked at", Time(op.GetCreateTime())},
		{"Expires", expires},
		{"Approved by", op.GetApprovedBy()},
		{"Standing approval", op.GetStandingApprovalId()},
		{"Message", op.GetMessage()},
		{"Retry after", Time(op.GetRetryTime())},
		{"Arguments digest", op.GetArgumentsDigest()},
	})
}

// AuthorityFacts returns who gave a call its authority, step by step, and the digests that bind it.
func AuthorityFacts(story *policyv1.ExplainOperationResponse) []Fact {
	op, install, standing := story.GetOperation(), story.GetInstall(), story.GetStandingApproval()
	return known([]Fact{
		{"Imported", By(install.GetImportedBy(), install.GetImportTime())},
		{"Installed", By(install.GetInstalledBy(), install.GetInstallTime())},
		{"Enabled", By(story.GetEnabled().GetActor(), story.GetEnabled().GetTime())},
		{"Attempt composed", By(story.GetAttempt().GetWorker(), story.GetAttempt().GetCreateTime())},
		{"Approved in advance", By(standing.GetGrantedBy(), standing.GetCreateTime())},
		{"Because", standing.GetNote()},
		{"Version digest", op.GetVersionDigest()},
		{"Diff digest", install.GetDiff().GetDigest()},
		{"Definition digest", op.GetDefinitionDigest()},
		{"Policy version", Number(op.GetPolicyVersion())},
	})
}

// EventFacts returns an audit event's reason and details. A detail's key is its label.
func EventFacts(event *policyv1.AuditEvent) []Fact {
	facts := []Fact{{"reason", fault.Name(event.GetReason())}}
	for _, key := range slices.Sorted(maps.Keys(event.GetDetail())) {
		facts = append(facts, Fact{key, event.GetDetail()[key]})
	}
	return known(facts)
}

// AttemptFacts returns whom an attempt serves, and what it has spent.
func AttemptFacts(attempt *policyv1.Attempt) []Fact {
	var mode string
	if attempt.GetPlanning() {
		mode = "planning only"
	}
	return known([]Fact{
		{"Workspace", attempt.GetWorkspace()},
		{"Worker", attempt.GetWorker()},
		{"On behalf of", attempt.GetOnBehalfOf()},
		{"Task", attempt.GetTask()},
		{"Mode", mode},
		{"Calls sent", Number(attempt.GetCallsUsed()) + " of " + Number(attempt.GetBudget())},
		{"Generation", Number(attempt.GetGeneration())},
		{"Composed", Time(attempt.GetCreateTime())},
		{"Deadline", Time(attempt.GetDeadline())},
		{"Manifest digest", attempt.GetManifestDigest()},
	})
}
