// Package rule holds policy's decisions and transitions as pure functions. Its
// callers load what a rule needs under the workspace's lock, and store what it decides.
package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// State is where an operation stands. Its text is the API's name for it.
type State string

// The states. An operation is Unrecorded only while it is being admitted.
const (
	Unrecorded State = ""
	Awaiting   State = "AWAITING_APPROVAL"
	Approved   State = "APPROVED"
	Dispatched State = "DISPATCHED"
	Succeeded  State = "SUCCEEDED"
	Failed     State = "FAILED"
	Ambiguous  State = "AMBIGUOUS"
	Denied     State = "DENIED"
	Expired    State = "EXPIRED"
	Cancelled  State = "CANCELLED"
	Refused    State = "REFUSED"
)

// Unsent reports whether an operation in this state may yet be sent.
func (s State) Unsent() bool { return s == Awaiting || s == Approved }

// Open reports whether an operation in this state still moves on without a finding about its effect.
func (s State) Open() bool { return s.Unsent() || s == Dispatched }

// Operation is one call's record.
type Operation struct {
	ID, Workspace, AttemptID, Key string
	Pin                           Pin
	ArgumentsDigest               string
	// Marker is the secret by which a reconcilable call's effect is found, and empty for any other call.
	Marker    string
	CreatedAt time.Time

	State   State
	Reason  corev1.Reason
	Message string
	// ApprovedBy granted StandingID or, when that is empty, approved this call
	// in sight of TwinID.
	ApprovedBy, StandingID, TwinID string
	DispatchID                     string
	ApprovalExpiresAt              time.Time
	// ExpiresAt ends the wait, the approval or the lease, by state.
	ExpiresAt time.Time
	// CancelledAt is when its adapter was asked to stop.
	CancelledAt time.Time
	RetryAt     time.Time
	UpdatedAt   time.Time

	// Arguments and Result are empty unless they are new or were asked for.
	Arguments tool.Arguments
	Result    string
	// ResultBytes is the stored result's size, whether or not it was read.
	ResultBytes   int64
	ResultIsError bool
	Purged        bool
}

// CanMove is the ledger's state machine.
func (o *Operation) CanMove(to State) bool {
	var next []State
	switch o.State {
	case Unrecorded:
		next = []State{Awaiting, Approved, Dispatched}
	case Awaiting:
		next = []State{Approved, Denied, Expired, Cancelled, Refused}
	case Approved:
		next = []State{Dispatched, Awaiting, Denied, Expired, Cancelled, Refused}
	case Dispatched:
		next = []State{Succeeded, Failed, Ambiguous}
	case Ambiguous:
		next = []State{Succeeded, Failed}
	}
	// Only a reconcilable call can be proven absent, and so be sent again.
	absent := to == Approved && (o.State == Dispatched || o.State == Ambiguous) && o.Pin.Traits().Reconcilable
	return absent || slices.Contains(next, to)
}

// Move is a change of state. The zero Move is no change.
type Move struct {
	To State
	// Why explains any state but success and approval.
	Why *fault.Error
}

// Apply makes a move, if the state machine allows it.
func (o *Operation) Apply(m Move, now time.Time) error {
	if !o.CanMove(m.To) {
		return fmt.Errorf("operation %s cannot move from %q to %q", o.ID, o.State, m.To)
	}
	o.State, o.UpdatedAt = m.To, now
	o.Reason, o.Message = corev1.Reason_REASON_UNSPECIFIED, ""
	if m.To == Approved {
		o.ExpiresAt = o.ApprovalExpiresAt
	}
	if m.Why != nil {
		o.Reason, o.Message = m.Why.Reason, m.Why.Message
	}
	return nil
}

// Lapse returns the move that time alone has brought about.
func Lapse(o *Operation, now time.Time) Move {
	switch {
	case now.Before(o.ExpiresAt):
	case o.State == Awaiting:
		return Move{Expired, fault.New(corev1.Reason_REASON_APPROVAL_EXPIRED,
			"nobody approved the call in time, and it was not sent; call again with a new key")}
	case o.State == Approved:
		return Move{Expired, fault.New(corev1.Reason_REASON_APPROVAL_EXPIRED,
			"the approval was not used in time, and the call was not sent; call again with a new key")}
	case o.State == Dispatched:
		return Unanswered(o, fault.New(corev1.Reason_REASON_LEASE_LAPSED, "the adapter recorded no outcome before its lease ended"))
	}
	return Move{}
}

// Unanswered returns the move for a dispatch that may have left and has no
// answer. A read-only call has no effect, so it is never ambiguous.
func Unanswered(o *Operation, why *fault.Error) Move {
	switch traits := o.Pin.Traits(); {
	case traits.ReadOnly:
		return Move{Failed, fault.New(why.Reason,
			"%s; the call may have been sent, but its tool is read-only, so call again with a new key", why.Message)}
	case traits.Reconcilable:
		return Move{Ambiguous, why}
	}
	return Move{Ambiguous, fault.New(why.Reason,
		"%s; the call may have taken effect and is not sent again, so find out and have a reviewer resolve it", why.Message)}
}

// Finish returns the move for an adapter's report. A report under another
// dispatch ID, or for a settled operation, changes nothing.
func Finish(o *Operation, dispatchID string, reported Move) Move {
	if dispatchID != o.DispatchID || o.State != Dispatched && o.State != Ambiguous {
		return Move{}
	}
	if reported.To != Ambiguous {
		return reported
	}
	if o.State == Ambiguous {
		return Move{}
	}
	return Unanswered(o, reported.Why)
}

// Throttled is Finish for a failure that the upstream provably did not store. A
// reconcilable call keeps its approval, if that is still live.
func Throttled(o *Operation, dispatchID string, failed Move, now time.Time) Move {
	m := Finish(o, dispatchID, failed)
	if m.To == Failed && o.CanMove(Approved) && now.Before(o.ApprovalExpiresAt) {
		return Move{To: Approved}
	}
	return m
}

// HandOverTime is how long a gateway has to say whether an answer reached its client.
const HandOverTime = 5 * time.Second

// Final reports whether an operation in this state will never change again.
func (s State) Final() bool { return s != Unrecorded && s != Ambiguous && !s.Open() }

// BeingHandedOver reports whether a gateway may be writing a session's
// uncollected answer now. recorded is the end of the last hand-over on record.
// The first needs no record if an adapter settled the call, since it follows at once.
func (o *Operation) BeingHandedOver(recorded, now time.Time) bool {
	byAdapter := o.State == Refused || o.DispatchID != "" && o.Reason != corev1.Reason_REASON_RESOLVED_BY_REVIEWER
	if recorded.IsZero() && byAdapter {
		recorded = o.UpdatedAt.Add(HandOverTime)
	}
	return o.State.Final() && now.Before(recorded)
}

// SettleTime is when a comment's absence starts to mean that it was not posted.
func SettleTime(o *Operation, settle time.Duration) time.Time { return o.ExpiresAt.Add(settle) }

// Absent returns the move for an ambiguous comment that a complete scan, begun
// after scanned, did not find.
func Absent(o *Operation, scanned time.Time, settle time.Duration, now time.Time) Move {
	switch {
	case scanned.Before(SettleTime(o, settle)) || scanned.After(now):
		return Move{}
	case now.Before(o.ApprovalExpiresAt):
		return Move{To: Approved}
	default:
		return Move{Failed, fault.New(corev1.Reason_REASON_COMMENT_ABSENT,
			"the comment was not posted, and its approval has ended; call again with a new key")}
	}
}

// Stopping says how to stop the calls that lose their authority.
type Stopping struct {
	// Unsent is what becomes of those that have not been sent.
	Unsent Move
	// InFlight asks adapters to abandon those that have.
	InFlight bool
}

// Stop takes a call's approval away. It returns the call's move, and whether
// its adapter must be told.
func (o *Operation) Stop(how Stopping, now time.Time) (m Move, tellAdapter bool) {
	// A reconcilable call that is later found absent must not be sent after all.
	o.ApprovalExpiresAt = now
	// An adapter may be connecting for an approved call.
	if tellAdapter = o.State == Approved || o.State == Dispatched && how.InFlight; tellAdapter {
		o.CancelledAt, o.Reason = now, how.Unsent.Why.Reason
	}
	if o.State.Unsent() {
		m = how.Unsent
	}
	return m, tellAdapter
}
