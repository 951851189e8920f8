package audit

import (
	"context"
	"maps"
	"strconv"
	"sync"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// maxLikeRefusals is how many refusals of one source get rows of their own
// between two calls of RecordCountedRefusals. A caller in a loop must not be
// able to fill the log.
const maxLikeRefusals = 100

// refusalSource is what like refusals share. It holds only what policy has
// verified, so a caller cannot vary it to be given more rows.
type refusalSource struct {
	action                      Action
	actor, workspace, attemptID string
	reason                      corev1.Reason
}

// sourceOf reports whether an event is a refusal that changed nothing, and whose.
func sourceOf(e Event) (refusalSource, bool) {
	switch e.Action {
	case CommandRefused:
		return refusalSource{actor: e.Actor, action: e.Action, reason: e.Reason}, true
	case CallRefused, ConnectFailed:
		return refusalSource{e.Action, e.Actor, e.Workspace, e.AttemptID, e.Reason}, true
	}
	return refusalSource{}, false
}

type refusals struct {
	mu               sync.Mutex
	written, counted map[refusalSource]int
}

// countInstead counts a refusal whose source has had its share of rows, and
// reports whether it did.
func (l *Log) countInstead(e Event) bool {
	source, ok := sourceOf(e)
	if !ok {
		return false
	}
	r := &l.refusals
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.written == nil {
		r.written, r.counted = map[refusalSource]int{}, map[refusalSource]int{}
	}
	if r.written[source] < maxLikeRefusals {
		r.written[source]++
		return false
	}
	r.counted[source]++
	l.committed(string(e.Action), fault.Name(e.Reason))
	return true
}

// RecordCountedRefusals writes one row for each source's counted refusals, and
// gives every source a new share. Counts that it cannot write are kept.
func (l *Log) RecordCountedRefusals(ctx context.Context) error {
	r := &l.refusals
	r.mu.Lock()
	clear(r.written)
	counted := maps.Clone(r.counted)
	r.mu.Unlock()
	for source, n := range counted {
		err := l.Record(ctx, Event{
			Workspace: source.workspace, Actor: source.actor, Action: RefusalsCounted, AttemptID: source.attemptID, Reason: source.reason,
			Detail: map[string]string{"action": string(source.action), "count": strconv.Itoa(n)},
		})
		if err != nil {
			return err
		}
		r.mu.Lock()
		if r.counted[source] -= n; r.counted[source] == 0 {
			delete(r.counted, source)
		}
		r.mu.Unlock()
	}
	return nil
}
