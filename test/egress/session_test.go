package egress_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lumen/lumen/internal/dev/fakenet"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

// bench is a stack whose egress reaches the given puppets, each under a standing approval.
type bench struct {
	stack  *harness.Stack
	egress *inProcess
	net    *fakenet.Network
}

func newBench(t *testing.T, s *harness.Stack, p *puppet, flags ...string) (b bench, toolID string) {
	b = bench{stack: s, net: &fakenet.Network{Answers: [][]string{{public4}}, Servers: map[string]string{public4 + ":443": p.Address}}}
	b.egress = startEgress(t, s, b.net, flags...)
	return b, provide(t, s, p)
}

func provide(t testing.TB, s *harness.Stack, p *puppet) (toolID string) {
	name, _, _ := strings.Cut(p.Host, ".")
	plugin := p.plugin(name)
	for _, workspace := range s.Workspaces {
		s.Provide(t, workspace, plugin)
		s.GrantStanding(t, workspace, plugin.ToolID("act"), 10_000)
	}
	return plugin.ToolID("act")
}

func (b bench) attempt(t *testing.T, workspace string) *harness.Attempt {
	a := b.stack.StartAttempt(t, workspace)
	a.Worker = b.egress.as(t, a.Worker)
	return a
}

// act makes a call that a standing approval covers. It may run beside the test's goroutine.
func act(t testing.TB, a *harness.Attempt, toolID string) {
	key := rand.Text()
	if op, err := a.TryCall(t.Context(), toolID, `{"text":"`+key+`"}`, key); op.GetState() != succeeded {
		t.Errorf("got %v: %s, %v", op.GetState(), op.GetMessage(), err)
	}
}

func sessionsOf(requests []*exchange) (ids []string) {
	for _, x := range requests {
		ids = append(ids, strings.TrimPrefix(x.session(), "private-session-"))
	}
	return ids
}

func TestSessions(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})

	t.Run("one belongs to one attempt, and ends with egress", func(t *testing.T) {
		p := newPuppet(t, "own.example.com", "", "", nil)
		t.Cleanup(func() {
			if ended := slices.Sorted(slices.Values(sessionsOf(p.got(http.MethodDelete)))); fmt.Sprint(ended) != "[1 2 3]" {
				t.Errorf("sessions %v were ended", ended)
			}
		})
		b, toolID := newBench(t, s, p)
		first, second, other := b.attempt(t, "alpha"), b.attempt(t, "alpha"), b.attempt(t, "beta")
		for _, a := range []*harness.Attempt{first, second, other, first, other, second} {
			act(t, a, toolID)
		}
		if got := fmt.Sprint(sessionsOf(p.got("tools/call"))); got != "[1 2 3 1 3 2]" {
			t.Errorf("the calls were in sessions %s", got)
		}
	})

	t.Run("32 callers share one handshake and keep their connections", func(t *testing.T) {
		p := newPuppet(t, "shared.example.com", "", "", onCall(stream(event(answer(plainResult)))))
		b, toolID := newBench(t, s, p, "--drift-ttl=1h")
		a := b.attempt(t, "alpha")
		var callers sync.WaitGroup
		for range 32 {
			callers.Go(func() {
				for range 3 {
					act(t, a, toolID)
				}
			})
		}
		callers.Wait()
		ids := map[string]bool{}
		for _, x := range p.got("tools/call") {
			ids[string(x.ID)] = true
		}
		if len(ids) != 96 || len(p.got("initialize")) != 1 || len(p.got("tools/list")) != 1 || len(b.net.Dials()) > 64 {
			t.Errorf("%d request IDs on %d connections: %.200s", len(ids), len(b.net.Dials()), p.kinds())
		}
	})

	t.Run("an idle one is ended", func(t *testing.T) {
		p := newPuppet(t, "idle.example.com", "", "", nil)
		b, toolID := newBench(t, s, p, "--session-idle=50ms")
		a := b.attempt(t, "alpha")
		act(t, a, toolID)
		harness.Eventually(t, "the session is ended", func() bool { return len(p.got(http.MethodDelete)) == 1 })
		act(t, a, toolID)
		if got := fmt.Sprint(sessionsOf(p.got("tools/call"))); got != "[1 2]" {
			t.Errorf("the calls were in sessions %s", got)
		}
	})

	t.Run("the longest unused one makes room", func(t *testing.T) {
		p := newPuppet(t, "crowded.example.com", "", "", nil)
		b, toolID := newBench(t, s, p, "--max-sessions=2")
		first, second, third := b.attempt(t, "alpha"), b.attempt(t, "alpha"), b.attempt(t, "alpha")
		for _, a := range []*harness.Attempt{first, second, first, third} {
			act(t, a, toolID)
		}
		harness.Eventually(t, "a session is ended", func() bool { return len(p.got(http.MethodDelete)) > 0 })
		if got := fmt.Sprint(sessionsOf(p.got(http.MethodDelete))); got != "[2]" {
			t.Errorf("sessions %s were ended", got)
		}
	})
}

func TestASlowServerStarvesNeitherOtherHostsNorOtherWorkspaces(t *testing.T) {
	release := make(chan struct{})
	hold := func(x *exchange) {
		if x.nth <= 2 {
			x.stalled <- struct{}{}
			<-release
		}
		x.behave()
	}
	slow, quick := newPuppet(t, "slow.example.com", "", "", onCall(hold)), newPuppet(t, "quick.example.com", "", "", nil)
	s := harness.Start(t, harness.Options{
		Upstreams: []*harness.Upstream{slow.Upstream, quick.Upstream},
		Flags:     map[harness.Service][]string{harness.Egress: {"--max-calls-per-workspace-host=2", "--max-calls-per-host=3", "--max-calls-per-workspace=3"}},
	})
	slowTool, quickTool := provide(t, s, slow), provide(t, s, quick)
	alpha, beta := s.StartAttempt(t, "alpha"), s.StartAttempt(t, "beta")
	var held sync.WaitGroup
	finish := sync.OnceFunc(func() { close(release); held.Wait() })
	defer finish()
	for range 2 {
		held.Go(func() { act(t, alpha, slowTool) })
		await(t, slow.stalled, "a held call")
	}

	_, err := alpha.TryCall(t.Context(), slowTool, `{}`, "third")
	harness.WantReason(t, err, corev1.Reason_REASON_BUSY)
	if n := len(slow.got("tools/call")); n != 2 {
		t.Errorf("%d calls arrived", n)
	}
	act(t, alpha, quickTool)
	act(t, beta, slowTool)
	finish()
	harness.WantState(t, alpha.Call(t, slowTool, `{}`, "third"), succeeded)
}
