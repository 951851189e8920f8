package rule

import (
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Shown is what a reviewer saw of a call.
type Shown struct{ ArgumentsDigest, TwinID string }

// Approve returns the move for a reviewer's approval, if they saw the call as it is.
func (o *Operation) Approve(reviewer string, shown Shown, f Facts, waits Waits) (Move, error) {
	switch twin := f.TwinOf(o); {
	case o.State != Awaiting:
		return Move{}, o.wrongState(string(Awaiting))
	case shown.ArgumentsDigest != o.ArgumentsDigest:
		return Move{}, fault.New(corev1.Reason_REASON_ARGUMENTS_MISMATCH, "the arguments digest is not that of "+
			"operation %s; lumen approvals show %[1]s prints its arguments and their digest", o.ID)
	case twin != "" && twin != shown.TwinID:
		return Move{}, fault.New(corev1.Reason_REASON_TWIN_UNRESOLVED,
			"the same call may already have taken effect as %s; find out, then approve again and name that twin", twin)
	default:
		o.ApprovedBy, o.TwinID = reviewer, twin
		return o.approveUntil(f.Now.Add(waits.Approval)), nil
	}
}

// Deny returns the move for a reviewer's denial.
func (o *Operation) Deny(note string) (Move, error) {
	if !o.State.Unsent() {
		return Move{}, o.wrongState("not yet sent")
	}
	why := fault.New(corev1.Reason_REASON_APPROVAL_DENIED, "a reviewer denied the call, and it was not sent")
	if note != "" {
		why.Message += ": " + note
	}
	return Move{Denied, why}, nil
}

// Resolve returns the move for a reviewer's finding on an ambiguous call.
func (o *Operation) Resolve(finding State, note string) (Move, error) {
	switch {
	case finding != Succeeded && finding != Failed:
		return Move{}, fault.Invalid("an ambiguous call is resolved as SUCCEEDED or FAILED")
	case o.State != Ambiguous:
		return Move{}, o.wrongState(string(Ambiguous))
	}
	return Move{finding, fault.New(corev1.Reason_REASON_RESOLVED_BY_REVIEWER,
		"no answer came, and a reviewer recorded the outcome: %s", note)}, nil
}

func (o *Operation) wrongState(want string) *fault.Error {
	return fault.New(corev1.Reason_REASON_WRONG_STATE,
		"operation %s is %s, and only one that is %s can take this command", o.ID, o.State, want)
}
