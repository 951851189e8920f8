package rule

import (
	"testing"
	"time"
)

func TestACapabilityNeedsItsOwnLiveAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Attempt)
		want   string
	}{
		"live":                {func(*Attempt) {}, ""},
		"composed":            {func(a *Attempt) { a.State = AttemptComposed }, ""},
		"another worker's":    {func(a *Attempt) { a.Worker = "other" }, "CAPABILITY_INVALID"},
		"another workspace's": {func(a *Attempt) { a.Workspace = "beta" }, "CAPABILITY_INVALID"},
		"another's, and over": {func(a *Attempt) { a.Worker, a.State = "other", AttemptEnded }, "CAPABILITY_INVALID"},
		"cancelled":           {func(a *Attempt) { a.State = AttemptCancelled }, "ATTEMPT_CANCELLED"},
		"ended":               {func(a *Attempt) { a.State = AttemptEnded }, "ATTEMPT_ENDED"},
		"recorded as expired": {func(a *Attempt) { a.State = AttemptExpired }, "ATTEMPT_EXPIRED"},
		"in an unknown state": {func(a *Attempt) { a.State = "PAUSED" }, "ATTEMPT_EXPIRED"},
		"at its deadline":     {func(a *Attempt) { a.Deadline = now }, "ATTEMPT_EXPIRED"},
		"not renewed":         {func(a *Attempt) { a.CapabilityExpiresAt = now }, "CAPABILITY_EXPIRED"},
	} {
		soon := now.Add(time.Microsecond)
		a := &Attempt{Worker: "worker", Workspace: "alpha", State: AttemptRunning, Deadline: soon, CapabilityExpiresAt: soon}
		c.change(a)
		if got := reasonOf(Authenticate(a, "worker", "alpha", now)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnotherWorkersCapabilityLooksLikeAnUnknownOne(t *testing.T) {
	unknown, theirs := Owns(nil, "worker", "alpha"), Owns(&Attempt{ID: "at_1", Worker: "other", Workspace: "alpha"}, "worker", "alpha")
	if unknown == nil || theirs == nil || unknown.Message != theirs.Message {
		t.Errorf("got %v and %v", unknown, theirs)
	}
}
