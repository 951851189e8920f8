package rule

import (
	"time"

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
	// HasSchema says that it covers only some arguments.
	HasSchema bool
}

// Facts are what bears on one call at one moment.
type Facts struct {
	Now     time.Time
	Attempt *Attempt
	// LivePolicyVersion is the enabled tool's, and 0 for a disabled one.
	LivePolicyVersion int64
	// Switch is one that covers the tool, if any does.
	Switch *Switch
	// TwinID names a call in the workspace, of the same tool and arguments, that
	// may have taken effect without an answer.
	TwinID   string
	Standing []*Standing
	// Meets reports whether the call's arguments meet a standing approval's schema.
	Meets func(*Standing) bool
}

// TwinOf returns the twin that holds a call up. Nothing holds up a read-only one.
func (f Facts) TwinOf(o *Operation) string {
	if o.Pin.Traits().ReadOnly {
		return ""
	}
	return f.TwinID
}

// Decision is what may become of an unsent call. The zero Decision is to wait
// for a person.
type Decision struct {
	Refusal  *fault.Error
	Approved bool
	// Standing is what approves the call, when no person has.
	Standing *Standing
}

// ToolRevoked is the refusal of a tool whose authority changed after it was frozen.
func ToolRevoked(id string) *fault.Error {
	return fault.New(corev1.Reason_REASON_TOOL_REVOKED, "%s was disabled, upgraded or uninstalled after this attempt "+
		"froze it, and the call was not sent; once a reviewer enables it, compose a new attempt", id)
}

// Judge decides on a new or unsent call. Check and Begin both go through it.
func Judge(o *Operation, f Facts) Decision {
	if why := refusal(o, f); why != nil {
		return Decision{Refusal: why}
	}
	switch twin := f.TwinOf(o); {
	case !o.Pin.Traits().NeedsApproval:
		return Decision{Approved: true}
	case o.State == Awaiting:
		return Decision{}
	case o.State == Approved && o.StandingID == "":
		// A person's approval does not cover a twin that they were not shown.
		return Decision{Approved: twin == "" || twin == o.TwinID}
	}
	s := coveringStanding(o, f)
	return Decision{Approved: s != nil, Standing: s}
}

func refusal(o *Operation, f Facts) *fault.Error {
	a := f.Attempt
	switch {
	case f.Switch != nil:
		return f.Switch.Refusal()
	case f.LivePolicyVersion != o.Pin.PolicyVersion:
		return ToolRevoked(o.Pin.ToolID)
	case o.Pin.Traits().Reconcilable && f.TwinID != "":
		return fault.New(corev1.Reason_REASON_TWIN_UNRESOLVED,
			"the same comment is in flight or unresolved as %s; repeat that call with its own key, or have it reconciled", f.TwinID)
	case o.DispatchID == "" && a.CallsUsed >= a.Budget:
		// A call that was proven absent has paid already.
		return fault.New(corev1.Reason_REASON_BUDGET_EXHAUSTED,
			"attempt %s has sent all %d calls of its budget; compose a new one", a.ID, a.Budget)
	case o.State == Unrecorded && a.Operations >= a.Budget+MaxUnsentOperations:
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"attempt %s has asked for %d calls beyond its budget; compose a new one", a.ID, MaxUnsentOperations)
	}
	return nil
}

// coveringStanding returns the first standing approval that covers a call, or nil.
func coveringStanding(o *Operation, f Facts) *Standing {
	if f.TwinOf(o) != "" || !o.Pin.Traits().TakesStanding() {
		return nil
	}
	for _, s := range f.Standing {
		if s.PolicyVersion == o.Pin.PolicyVersion && s.DefinitionDigest == o.Pin.DefinitionDigest &&
			s.UsedCalls < s.MaxCalls && f.Now.Before(s.ExpiresAt) && (!s.HasSchema || f.Meets(s)) {
			return s
		}
	}
	return nil
}

// Begin asks to send a call. The zero Begin is a Check, which only records it.
type Begin struct {
	DispatchID string
	Lease      time.Duration
}

// Waits are how long a call waits for a person, and then for its adapter.
type Waits struct{ Pending, Approval time.Duration }

// Enact readies a call for the move that a decision brings, and returns that
// move. It counts a new call, and a Begin spends the budget and the standing approval.
func (o *Operation) Enact(d Decision, f Facts, begin Begin, waits Waits) Move {
	if o.State == Unrecorded {
		f.Attempt.Operations++
	}
	switch {
	case d.Refusal != nil:
		return Move{Refused, d.Refusal}
	case !d.Approved && o.State == Awaiting:
		return Move{}
	case !d.Approved:
		o.ApprovedBy, o.StandingID, o.TwinID = "", "", f.TwinOf(o)
		o.ApprovalExpiresAt, o.ExpiresAt = time.Time{}, f.Now.Add(waits.Pending)
		return Move{To: Awaiting}
	}
	if d.Standing != nil {
		o.ApprovedBy, o.StandingID = d.Standing.GrantedBy, d.Standing.ID
	}
	// A dispatch ID is granted once, however late a copy of its Begin arrives.
	if begin.DispatchID == "" || begin.DispatchID == o.DispatchID {
		if o.State == Approved {
			return Move{}
		}
		return o.approveUntil(f.Now.Add(waits.Approval))
	}
	if o.DispatchID == "" {
		f.Attempt.CallsUsed++
	}
	if d.Standing != nil {
		d.Standing.UsedCalls++
	}
	o.DispatchID, o.ExpiresAt = begin.DispatchID, f.Now.Add(begin.Lease)
	return Move{To: Dispatched}
}

func (o *Operation) approveUntil(end time.Time) Move {
	o.ApprovalExpiresAt = end
	return Move{To: Approved}
}

// GrantsAgain reports whether a Begin whose answer was lost is granted when it
// is repeated: only if nothing has stopped the call since.
func (o *Operation) GrantsAgain(dispatchID string, f Facts) bool {
	return o.State == Dispatched && o.DispatchID == dispatchID &&
		o.CancelledAt.IsZero() && f.Switch == nil && f.LivePolicyVersion == o.Pin.PolicyVersion
}
