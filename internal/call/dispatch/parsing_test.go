package dispatch

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func isBusy(err error) bool { return fault.ReasonOf(err) == corev1.Reason_REASON_BUSY }

func TestParsingIsSharedByWorkspaceAndBoundedInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release := newParsing(), make(chan struct{})
		var parsers sync.WaitGroup
		defer parsers.Wait()
		defer close(release)
		hold := func(workspace string, bytes, n int) {
			for range n {
				parsers.Go(func() { _ = p.inTurn(t.Context(), workspace, bytes, func() error { <-release; return nil }) })
			}
			synctest.Wait()
		}
		want := func(workspace string, bytes int, busy bool) {
			t.Helper()
			if err := p.inTurn(t.Context(), workspace, bytes, func() error { return nil }); isBusy(err) != busy {
				t.Errorf("%d bytes of %s gave %v", bytes, workspace, err)
			}
		}
		hold("heavy", 5000, runtime.GOMAXPROCS(0))
		want("heavy", 5000, true)
		want("heavy", 10, false)
		want("calm", tool.MaxArgumentBytes, false)
		hold("heavy", 10, runtime.GOMAXPROCS(0))
		want("heavy", 10, true)

		hold("second", tool.MaxArgumentBytes, 1)
		hold("third", tool.MaxArgumentBytes, 1)
		want("calm", tool.MaxArgumentBytes, true)
		want("calm", 10, false)
	})
}

func TestFewerCallsAreLetInBeforeAToolsFirstAnswer(t *testing.T) {
	fit := func(s *answerSize) (n int) {
		for memory := budget.New(64 << 20); ; n++ {
			if _, err := s.reserveRoom(budget.With(context.Background(), memory.Open("alpha"))); err != nil {
				return n
			}
		}
	}
	var s answerSize
	cold := fit(&s)
	s.sawAnswer(0)
	small := fit(&s)
	s.sawAnswer(1 << 20)
	if large := fit(&s); cold != 42 || small != 256 || large != 8 {
		t.Errorf("%d calls fit at first, %d after a small answer, and %d after a large one", cold, small, large)
	}
}
