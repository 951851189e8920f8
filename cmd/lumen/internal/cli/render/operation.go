package render

import (
	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Facts prints labels and their values in two columns.
func Facts(a *app.App, facts []review.Fact) {
	var pairs []string
	for _, fact := range facts {
		pairs = append(pairs, fact.Label, fact.Value)
	}
	a.Fields(pairs...)
}

// Call prints all that a decision on a call rests on: who asks, for whom, where
// it goes, its exact arguments and any ambiguous twin.
func Call(a *app.App, op *corev1.Operation) { DescribedCall(a, op, "") }

// DescribedCall is Call with the reviewed description of its tool.
func DescribedCall(a *app.App, op *corev1.Operation, description string) {
	a.Printf("%s %s\n", a.Paint(app.Strong, "Operation "+op.GetId()), State(a, op))
	Facts(a, review.CallFacts(op))
	if description != "" {
		a.Heading("The tool, as reviewed")
		a.Quoted(description)
	}
	a.Heading("Arguments")
	if op.GetPurged() {
		a.Printf("  Retention has removed the arguments and the result.\n")
	} else {
		a.Quoted(JSONText(op.GetArgumentsJson()))
	}
	if twin := op.GetTwinOperationId(); twin != "" {
		a.Printf("\n%s\n", a.Paint(app.Notice, "Warning: this call has an ambiguous twin, "+twin+"."))
		a.Printf("%s\n", review.TwinWarning)
	}
}

// Result prints what the upstream answered, if it did.
func Result(a *app.App, op *corev1.Operation) {
	if op.GetResult().GetJson() == "" {
		return
	}
	title := "Result (untrusted, not evidence)"
	if op.GetResult().GetIsError() {
		title = "Result (the tool reports an error; untrusted, not evidence)"
	}
	a.Heading(title)
	a.Quoted(JSONText(op.GetResult().GetJson()))
}

// State returns an operation's state, with its reason if it has one.
func State(a *app.App, op *corev1.Operation) app.Styled {
	return a.Paint(tones[review.StateTone(op.GetState())], review.State(op))
}

// NextForOperation prints the commands that move an operation on, if any do.
func NextForOperation(a *app.App, op *corev1.Operation) {
	switch id := op.GetId(); op.GetState() {
	case corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL:
		approve := []string{"approvals", "approve", id, "--arguments-digest", op.GetArgumentsDigest()}
		if twin := op.GetTwinOperationId(); twin != "" {
			a.Next("read what became of the twin", "operation", "explain", twin)
			approve = append(approve, "--twin", twin)
		}
		a.Next("approve exactly these arguments", approve...)
		a.Next("or deny the call", "approvals", "deny", id, "--reason", "WHY")
	case corev1.OperationState_OPERATION_STATE_AMBIGUOUS:
		if op.GetKind() == corev1.ToolKind_TOOL_KIND_GITHUB {
			a.Next("look for the comment by its marker", "operation", "reconcile", id)
			return
		}
		a.Next("find out at "+op.GetHost()+" whether it happened, then record succeeded or failed",
			"operation", "resolve", id, "--as", "OUTCOME", "--reason", "HOW_YOU_KNOW")
	}
}

// Attempt prints an attempt.
func Attempt(a *app.App, attempt *policyv1.Attempt) {
	a.Printf("%s %s\n", a.Paint(app.Strong, "Attempt "+attempt.GetId()), Enum(attempt.GetState()))
	Facts(a, review.AttemptFacts(attempt))
}
