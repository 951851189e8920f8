package dispatch

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lumen/lumen/internal/call/size"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
)

// parsingBytes is the memory of all the long arguments that are being parsed and validated.
const parsingBytes = 96 << 20

// parsing has a workspace's calls take turns to be parsed and validated. That work needs only a processor, so more
// of it at once would end no sooner, and would delay other workspaces. Waiting is cheaper than BUSY, after which the
// arguments would be sent again.
type parsing struct {
	short, long budget.Turns
	memory      *semaphore.Weighted
}

func newParsing() *parsing {
	half := runtime.GOMAXPROCS(0) / 2
	return &parsing{budget.Turns{Each: half}, budget.Turns{Each: half}, semaphore.NewWeighted(parsingBytes)}
}

// inTurn runs parse on arguments of so many bytes, or is BUSY.
func (p *parsing) inTurn(ctx context.Context, workspace string, bytes int, parse func() error) error {
	// The room for a call's answer also holds short arguments, and those past the limit are refused unread.
	turn, memory := p.short.Of(workspace), int64(0)
	if bytes > size.ShortArguments && bytes <= tool.MaxArgumentBytes {
		turn, memory = p.long.Of(workspace), size.Parsed(bytes)
	}
	ctx, cancel := context.WithTimeout(ctx, admitPatience)
	defer cancel()
	if turn.Take(ctx) != nil {
		return budget.Busy(time.Second, "the arguments of other calls of workspace %s are being checked", workspace)
	}
	defer turn.Leave()
	if memory > 0 {
		if p.memory.Acquire(ctx, memory) != nil {
			return budget.Busy(time.Second, "the long arguments of other calls are being checked")
		}
		defer p.memory.Release(memory)
	}
	return parse()
}
