package caller

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// A connection that breaks mid-reply can look like an internal fault, so one is repeated, but not for as long as an outage.
const maxInternalRetries = 2

// NewBackoff returns the pauses between a caller's tries.
func NewBackoff() backoff.Backoff {
	return backoff.Backoff{First: 25 * time.Millisecond, Max: 1600 * time.Millisecond}
}

// Retry repeats try while Lumen itself cannot answer, for at most patience, and returns its last error. It never comes
// back before the time that a busy service names.
func Retry(ctx context.Context, patience time.Duration, try func() error) error {
	var giveUp time.Time
	for pause, faults := NewBackoff(), 0; ; {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		why := fault.From(err)
		switch why.Reason {
		case corev1.Reason_REASON_UNAVAILABLE, corev1.Reason_REASON_BUSY, corev1.Reason_REASON_CANCELLED:
		case corev1.Reason_REASON_INTERNAL:
			if faults++; faults > maxInternalRetries {
				return err
			}
		default:
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(patience)
		}
		asked, _ := time.ParseDuration(why.Metadata[fault.RetryAfter])
		asked = max(asked, 0)
		// Callers who were told one time do not all return at it.
		if time.Until(giveUp) <= asked || !backoff.Sleep(ctx, max(pause.Next(), asked+rand.N(asked/4+1))) {
			return err
		}
	}
}
