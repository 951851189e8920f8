package budget

import (
	"context"
	"sync"
)

// Seats lets as many goroutines do something at once as its capacity, in their order of arrival.
type Seats chan struct{}

// Take waits for a seat until ctx ends.
func (s Seats) Take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Leave gives a seat back.
func (s Seats) Leave() { <-s }

// Turns has seats for each workspace. It forgets none, so give it only names that were authenticated or stored.
type Turns struct {
	// Each is how many seats a workspace has, if more than one.
	Each  int
	seats sync.Map
}

// Of returns a workspace's seats.
func (t *Turns) Of(workspace string) Seats {
	seat, ok := t.seats.Load(workspace)
	if !ok {
		seat, _ = t.seats.LoadOrStore(workspace, make(Seats, max(t.Each, 1)))
	}
	return seat.(Seats)
}
