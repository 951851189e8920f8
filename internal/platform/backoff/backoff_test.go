package backoff_test

import (
	"context"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
)

func TestPausesDoubleUpToTheMostAndStartAgainAfterAReset(t *testing.T) {
	b := backoff.Backoff{First: time.Second, Max: 5 * time.Second}
	for range 100 {
		for _, most := range []time.Duration{1, 2, 4, 5, 5} {
			if got := b.Next(); got > most*time.Second || got < most*time.Second/2 {
				t.Fatalf("a pause of %s, where the most is %d s", got, most)
			}
		}
		b.Reset()
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if b := (backoff.Backoff{First: time.Hour, Max: time.Hour}); b.Wait(ctx) {
		t.Error("the wait says that a cancelled context is live")
	}
}
