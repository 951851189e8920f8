package dispatch

import (
	"context"
	"sync/atomic"

	"github.com/lumen/lumen/internal/platform/budget"
)

const (
	// answerCost is the memory that each byte of an answer takes, as it is read, parsed and recorded.
	answerCost = 4
	// leastRoom is reserved for the answer of a tool that has given only small ones.
	leastRoom = 128 << 10
	// firstRoom is for a tool that has given none. It bounds the calls that are sent before their answers' size is
	// known: if that is large they wait for memory, and the last must not run out of time.
	firstRoom = 768 << 10
)

// Each workspace has its own record of a tool, so that one's large answers reserve nothing of another's.
type answerKey struct{ workspace, toolID string }

// answerSize is the size of a tool's largest recent answer, or 0 before its first.
type answerSize struct{ largest atomic.Int64 }

func (f *frozenTools) answerSize(of pinKey) *answerSize {
	key := answerKey{of.workspace, of.toolID}
	size, ok := f.answers.Get(key)
	if !ok {
		size = new(answerSize)
		f.answers.Add(key, size, int64(len(key.workspace)+len(key.toolID)))
	}
	return size
}

// sawAnswer records an answer's bytes. One large answer is forgotten over a few dozen small ones.
func (s *answerSize) sawAnswer(n int) { s.largest.Store(max(int64(n), s.largest.Load()/8*7, 1)) }

type roomKey struct{}

// reserveRoom charges the request for the answer that the tool is likely to give. Called before Begin, its BUSY leaves
// the call unsent. The context that it returns is for Send.
func (s *answerSize) reserveRoom(ctx context.Context) (context.Context, error) {
	room := new(atomic.Int64)
	room.Store(firstRoom)
	if largest := s.largest.Load(); largest > 0 {
		room.Store(max(answerCost*largest, leastRoom))
	}
	if err := budget.Of(ctx).Charge(room.Load()); err != nil {
		return ctx, err
	}
	return context.WithValue(ctx, roomKey{}, room), nil
}

// TakeRoom accounts for n bytes that have been read from an upstream. Past the room that was reserved it waits for
// more, so an answer that is larger than expected is slowed, and not dropped. It fails only when ctx ends.
func TakeRoom(ctx context.Context, n int) error {
	lacking := int64(answerCost * n)
	if room, ok := ctx.Value(roomKey{}).(*atomic.Int64); ok {
		lacking = min(lacking, -room.Add(-lacking))
	}
	if lacking <= 0 {
		return nil
	}
	return budget.Of(ctx).Await(ctx, lacking)
}
