package rule

import (
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// AttemptState is where an attempt stands. Its text is the API's name for it.
type AttemptState string

// The states of an attempt.
const (
	AttemptComposed  AttemptState = "COMPOSED"
	AttemptRunning   AttemptState = "RUNNING"
	AttemptEnded     AttemptState = "ENDED"
	AttemptCancelled AttemptState = "CANCELLED"
	AttemptExpired   AttemptState = "EXPIRED"
)

// Attempt is one run of an agent.
type Attempt struct {
	ID, Workspace, Worker string
	State                 AttemptState
	Planning              bool
	Generation            int64
	Budget, CallsUsed     int64
	// Operations counts the calls recorded, sent or not.
	Operations          int64
	Deadline            time.Time
	OnBehalfOf, Task    string
	ManifestDigest      string
	CapabilityExpiresAt time.Time
	CreatedAt           time.Time
}

// Open reports whether the attempt has yet to be recorded as over.
func (a *Attempt) Open() bool { return a.State == AttemptComposed || a.State == AttemptRunning }

// Over says why the attempt can do no more, or returns nil.
func (a *Attempt) Over(now time.Time) *fault.Error {
	switch {
	case a.State == AttemptCancelled:
		return fault.New(corev1.Reason_REASON_ATTEMPT_CANCELLED,
			"attempt %s was cancelled; it makes no more calls", a.ID)
	case a.State == AttemptEnded:
		return fault.New(corev1.Reason_REASON_ATTEMPT_ENDED,
			"attempt %s has ended; compose a new one", a.ID)
	case !a.Open() || !now.Before(a.Deadline):
		return fault.New(corev1.Reason_REASON_ATTEMPT_EXPIRED,
			"attempt %s is past its deadline; compose a new one", a.ID)
	}
	return nil
}

// CapabilityLife returns how long a capability lasts from now: usual, or until the deadline.
func (a *Attempt) CapabilityLife(now time.Time, usual time.Duration) time.Duration {
	return min(usual, a.Deadline.Sub(now))
}

// NextGeneration runs the attempt under a new secret, which lasts until a time.
func (a *Attempt) NextGeneration(until time.Time) {
	a.State, a.Generation, a.CapabilityExpiresAt = AttemptRunning, a.Generation+1, until
}

// CheckOpenAttempts refuses one more attempt of a workspace that has its quota of open ones.
func CheckOpenAttempts(workspace string, open, quota int64) error {
	if open < quota {
		return nil
	}
	return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
		"%s has %d open attempts, which is its quota; end those that are done (lumen attempt list shows them), "+
			"or have an operator raise policy's --max-open-attempts", workspace, open)
}

// Owns checks that the attempt that a capability named, if any, is this
// worker's in this workspace. Every way to fail gets the same answer.
func Owns(a *Attempt, worker, workspace string) *fault.Error {
	if a == nil || a.Worker != worker || a.Workspace != workspace {
		return fault.New(corev1.Reason_REASON_CAPABILITY_INVALID,
			"the capability is unknown, belongs to another worker or workspace, or was replaced by a restart; "+
				"start the attempt again")
	}
	return nil
}

// Authenticate checks that a capability may be used now.
func Authenticate(a *Attempt, worker, workspace string, now time.Time) *fault.Error {
	if why := Owns(a, worker, workspace); why != nil {
		return why
	}
	if why := a.Over(now); why != nil {
		return why
	}
	if !now.Before(a.CapabilityExpiresAt) {
		return fault.New(corev1.Reason_REASON_CAPABILITY_EXPIRED,
			"the capability was not renewed in time; start attempt %s again", a.ID)
	}
	return nil
}
