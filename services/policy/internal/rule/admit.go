package rule

import (
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// MaxUnsentOperations is how many more calls than its budget an attempt may
// record, so that a looping agent cannot flood the reviewers.
const MaxUnsentOperations = 1000

// Standing is a standing approval that has not been revoked.
type Standing struct {
	ID, GrantedBy       string
	DefinitionDigest    string
	PolicyVersion       int64
	MaxCalls, UsedCalls int64
	ExpiresAt           time.Time
	// Accepts applies its schema, if it has one.
	Accepts func(tool.Arguments) bool
}

// Facts are what bears on one call at one moment.
type Facts struct {
	Now       time.Time
	Attempt   *Attempt
	Arguments tool.Arguments
	// LivePolicyVersion is the enabled tool's, and 0 for a disabled one.
	LivePolicyVersion int64
	// Switch is one that covers the tool, if any does.
	Switch *Switch
	// TwinID names an ambiguous call of the same tool with the same arguments
	// in the workspace or, for a comment, a dispatched one too.
	TwinID   string
	Standing []*Standing
}

// Verdict is what may become of an unsent call. The zero Verdict is to wait
// for a person.
type Verdict struct {
	Refusal  *fault.Error
	Approved bool
	// Standing is what approves the call, when no person has.
	Standing *Standing
}

// ToolRevoked is the refusal of a tool whose authority changed after it was frozen.
func ToolRevoked(id string) *fault.Error {
	return fault.New(corev1.Reason_REASON_TOOL_REVOKED, "%s was disabled, upgraded or uninstalled after this attempt froze it, and the call was not sent; once a reviewer enables it, compose a new attempt", id)
}

// Admit judges a new or unsent call. Check and Begin both go through it.
func Admit(o *Operation, f Facts) Verdict {
	if why := refusal(o, f); why != nil {
		return Verdict{Refusal: why}
	}
	switch {
	case !tool.NeedsApproval(o.Pin.ToolID):
		return Verdict{Approved: true}
	case o.State == Awaiting:
		return Verdict{}
	case o.State == Approved && o.StandingID == "":
		// A person's approval does not cover a twin that they were not shown.
		return Verdict{Approved: f.TwinID == "" || f.TwinID == o.TwinID}
	case f.TwinID != "" || o.IsComment():
		return Verdict{}
	}
	for _, s := range f.Standing {
		if s.covers(o.Pin, f) {
			return Verdict{Approved: true, Standing: s}
		}
	}
	return Verdict{}
}

func refusal(o *Operation, f Facts) *fault.Error {
	a := f.Attempt
	switch {
	case f.Switch != nil:
		return f.Switch.Refusal()
	case f.LivePolicyVersion != o.Pin.PolicyVersion:
		return ToolRevoked(o.Pin.ToolID)
	case o.IsComment() && f.TwinID != "":
		return fault.New(corev1.Reason_REASON_TWIN_UNRESOLVED, "the same comment is in flight or unresolved as %s; repeat that call with its own key, or have it reconciled", f.TwinID)
	case o.DispatchID == "" && a.CallsUsed >= a.Budget:
		// A comment that was proven absent has paid already.
		return fault.New(corev1.Reason_REASON_BUDGET_EXHAUSTED, "attempt %s has sent all %d calls of its budget; compose a new one", a.ID, a.Budget)
	case o.State == Unrecorded && a.Operations >= a.Budget+MaxUnsentOperations:
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "attempt %s has asked for %d calls beyond its budget; compose a new one", a.ID, MaxUnsentOperations)
	}
	return nil
}

func (s *Standing) covers(p Pin, f Facts) bool {
	return s.PolicyVersion == p.PolicyVersion && s.DefinitionDigest == p.DefinitionDigest &&
		s.UsedCalls < s.MaxCalls && f.Now.Before(s.ExpiresAt) && s.Accepts(f.Arguments)
}
