// Package rule holds policy's decisions as pure functions. The store loads
// what a rule needs under the workspace's lock, and persists what it decides.
package rule

import (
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

// Operation is one call's record.
type Operation struct {
	ID, Workspace, AttemptID, Key string
	Pin                           Pin
	ArgumentsDigest               string
	// Marker is a comment's secret, and empty for any other call.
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
	Arguments     tool.Arguments
	Result        string
	ResultIsError bool
	Purged        bool
}

// IsComment reports whether the operation posts a GitHub comment.
func (o *Operation) IsComment() bool { return o.Pin.ToolID == tool.CreateIssueComment }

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
		// Only a comment can be proven absent, and so be sent again.
		return to == Succeeded || to == Failed || to == Approved && o.IsComment()
	}
	return slices.Contains(next, to)
}

// Move is a change of state. The zero Move is no change.
type Move struct {
	To State
	// Why explains any state but success and approval.
	Why *fault.Error
}

// Lapse returns the move that time alone has brought about.
func Lapse(o *Operation, now time.Time) Move {
	switch {
	case now.Before(o.ExpiresAt):
	case o.State == Awaiting:
		return Move{Expired, fault.New(corev1.Reason_REASON_APPROVAL_EXPIRED, "nobody approved the call in time, and it was not sent; call again with a new key")}
	case o.State == Approved:
		return Move{Expired, fault.New(corev1.Reason_REASON_APPROVAL_EXPIRED, "the approval was not used in time, and the call was not sent; call again with a new key")}
	case o.State == Dispatched:
		return Unanswered(o, fault.New(corev1.Reason_REASON_LEASE_LAPSED, "the adapter recorded no outcome before its lease ended"))
	}
	return Move{}
}

// Unanswered returns the move for a dispatch that may have left and has no
// answer. Reading an issue has no effect, so it is never ambiguous.
func Unanswered(o *Operation, why *fault.Error) Move {
	if o.Pin.ToolID == tool.ReadIssue {
		return Move{Failed, why}
	}
	return Move{Ambiguous, why}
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
		return Move{Failed, fault.New(corev1.Reason_REASON_COMMENT_ABSENT, "the comment was not posted, and its approval has ended; call again with a new key")}
	}
}
