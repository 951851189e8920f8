package bridge

import (
	"testing"
	"time"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

func TestRolloverNeverFollowsACancellationOrASpentBudget(t *testing.T) {
	now := time.Now()
	status := func(used int64, left time.Duration, outdated bool) worker.Status {
		return worker.Status{Options: worker.Options{Budget: 2, Timeout: time.Hour}, CallsUsed: used, Deadline: now.Add(left), Outdated: outdated}
	}
	stopped := func(reason corev1.Reason) error { return &worker.Error{Outcome: worker.ErrStopped, Reason: reason} }
	expired := stopped(corev1.Reason_REASON_ATTEMPT_EXPIRED)
	for name, c := range map[string]struct {
		status worker.Status
		err    error
		want   action
	}{
		"nothing changed":     {status(1, 6*time.Minute, false), nil, stay},
		"deadline nears":      {status(1, 4*time.Minute, false), nil, roll},
		"tools changed":       {status(1, time.Hour, true), nil, roll},
		"expired while away":  {status(1, -time.Hour, false), expired, roll},
		"spent and changed":   {status(2, time.Minute, true), nil, stay},
		"spent and expired":   {status(2, -time.Hour, false), expired, stay},
		"cancelled":           {status(0, 0, true), stopped(corev1.Reason_REASON_ATTEMPT_CANCELLED), halt},
		"ended":               {status(0, 0, true), stopped(corev1.Reason_REASON_ATTEMPT_ENDED), halt},
		"resumed elsewhere":   {status(0, 0, true), stopped(corev1.Reason_REASON_CAPABILITY_INVALID), halt},
		"policy is not there": {status(0, 0, true), &worker.Error{Outcome: worker.ErrUnavailable}, stay},
	} {
		if got := actionFor(c.status, c.err, now); got != c.want {
			t.Errorf("%s: action %d, want %d", name, got, c.want)
		}
	}
}
