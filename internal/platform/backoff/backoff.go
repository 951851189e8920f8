// Package backoff is Lumen's one way to pause between tries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff doubles a pause from First up to Max. Use one for each run of tries,
// and in one layer only: pauses that stack multiply the load.
type Backoff struct {
	First, Max time.Duration

	pause time.Duration
}

// Next returns the next pause. It is cut by up to a half at random, so that
// callers who failed together do not return together.
func (b *Backoff) Next() time.Duration {
	b.pause = min(max(2*b.pause, b.First), b.Max)
	return b.pause - rand.N(b.pause/2+1)
}

// Reset starts again from First, after a success.
func (b *Backoff) Reset() { b.pause = 0 }

// Wait sleeps for the next pause, and reports whether ctx is still live.
func (b *Backoff) Wait(ctx context.Context) bool { return Sleep(ctx, b.Next()) }

// Sleep sleeps for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
