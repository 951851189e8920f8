package github_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// holdBegin makes each Begin wait, before it commits, for a lock that the test holds.
const holdBegin = `
	CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(5); RETURN NEW; END $$;
	CREATE TRIGGER hold BEFORE UPDATE ON policy.operations FOR EACH ROW WHEN (NEW.state = 'DISPATCHED') EXECUTE FUNCTION public.hold();
	SELECT pg_advisory_lock(5)`

func TestConnectorPausedAfterBeginSendsNothingWhenItWakes(t *testing.T) {
	o := quickSettle()
	o.connectors = 2
	s := start(t, o)
	sleeper, other, db := s.Process(harness.GitHub, 0), s.attempt.At(s.Process(harness.GitHub, 1)), s.database(t)
	c := s.approve(t, on(1, "Hi."))

	must(db.Exec(t.Context(), holdBegin))
	first, woke := c.via(s.attempt.At(sleeper)), make(chan struct{})
	go func() {
		defer close(woke)
		_, _ = first.try(t.Context())
	}()
	harness.Eventually(t, "Begin to wait", func() bool {
		return len(column[int32](t, db, `SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))`)) > 0
	})
	sleeper.Pause(t)
	must(db.Exec(t.Context(), `SELECT pg_advisory_unlock(5)`))
	harness.WantState(t, s.AwaitState(t, c.GetId(), ambiguous), ambiguous, corev1.Reason_REASON_LEASE_LAPSED)
	s.wantRequests(t, 0, githubsim.PostComment)

	harness.Eventually(t, "the other connector to post", func() bool { return c.via(other).send(t).GetState() != ambiguous })
	sleeper.Resume(t)
	<-woke
	sleeper.Stop(t)
	s.wantOneComment(t, s.Operation(t, c.GetId()), 1, "Hi.")
	s.wantRequests(t, 1, githubsim.PostComment)
}

func TestCommentOfAKilledConnectorIsFoundByAnother(t *testing.T) {
	o := quickSettle("--reconcile-interval", "100ms")
	o.connectors = 2
	s := start(t, o)
	victim := s.Process(harness.GitHub, 0)
	c := s.approve(t, on(1, "Hi.")).via(s.attempt.At(victim))
	s.sim.Once(githubsim.PostComment, githubsim.Fault{After: true, Stall: true})
	go func() { _, _ = c.try(t.Context()) }()
	harness.Eventually(t, "the comment to be stored", func() bool { return len(s.sim.Comments(widgets, 1)) == 1 })
	victim.Kill(t)
	s.wantOneComment(t, s.AwaitState(t, c.GetId(), succeeded), 1, "Hi.")
	s.wantRequests(t, 1, githubsim.PostComment)
}

// weather spoils two in five of a comment's first two posts, by a seeded draw.
// Three times, it stalls several stored posts and asks for a kill.
type weather struct {
	kills chan struct{}

	mu            sync.Mutex
	tries         map[string]uint64
	posts, spoilt int
}

func (w *weather) fault(r githubsim.Request) githubsim.Fault {
	if r.Route != githubsim.PostComment {
		return githubsim.Fault{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	body, _, _ := strings.Cut(r.Body, "<!--")
	w.posts++
	w.tries[body]++
	if phase := w.posts % 150; w.posts < 450 && phase >= 100 && phase <= 105 {
		if phase == 105 {
			w.kills <- struct{}{}
		}
		return githubsim.Fault{After: true, Stall: true}
	}
	seed := fnv.New64a()
	seed.Write([]byte(body))
	faults := []githubsim.Fault{githubsim.LoseResponse(), githubsim.LoseRequest(), {After: true, Status: 500}, {Status: 502}}
	if draw := rand.New(rand.NewPCG(seed.Sum64(), w.tries[body])).IntN(10); draw < len(faults) && w.tries[body] <= 2 {
		w.spoilt++
		return faults[draw]
	}
	return githubsim.Fault{}
}

func TestFiveHundredCommentsThroughFaultsAndKillsArePostedOnceEach(t *testing.T) {
	const total, issues = 500, 4
	o := quickSettle("--reconcile-interval", "1s")
	o.connectors = 2
	s := start(t, o)
	s.attempt = s.Worker("alpha").StartAttempt(t, &policyv1.ComposeAttemptRequest{Workspace: "alpha", Budget: 10 * total})
	connectors := s.Processes(harness.GitHub)
	routes := []*harness.Attempt{s.attempt.At(connectors[0]), s.attempt.At(connectors[1])}
	issue, body := func(i int) int { return 1 + i%issues }, func(i int) string { return fmt.Sprintf("Comment %d.", i) }
	calls, done := make([]call, total), make([]atomic.Pointer[corev1.Operation], total)
	for i := range calls {
		calls[i] = s.approve(t, on(issue(i), body(i)))
	}
	w := &weather{kills: make(chan struct{}, 3), tries: map[string]uint64{}}
	s.sim.Intercept(w.fault)

	// A round delivers each unfinished call to both connectors at once.
	round := func(over chan<- struct{}) {
		defer close(over)
		var deliveries errgroup.Group
		deliveries.SetLimit(24)
		for i, c := range calls {
			for _, route := range routes {
				deliveries.Go(func() error {
					if done[i].Load() == nil {
						if op, _ := c.via(route).try(t.Context()); op.GetState() >= succeeded && op.GetState() != ambiguous {
							done[i].Store(op)
						}
					}
					return nil
				})
			}
		}
		_ = deliveries.Wait()
	}
	kills := 0
	for left, deadline := total, time.Now().Add(5*time.Minute); left > 0; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("%d comments are unfinished", left)
		}
		over := make(chan struct{})
		go round(over)
		for over != nil {
			select {
			case <-w.kills:
				connectors[kills%2].Kill(t)
				connectors[kills%2].Start(t)
				kills++
			case <-over:
				over = nil
			}
		}
		left = 0
		for i := range done {
			// A starved connector may miss its deadline. That call provably never left, so a worker makes it anew.
			if done[i].Load().GetReason() == corev1.Reason_REASON_NOT_SENT {
				calls[i] = s.approve(t, calls[i].arguments)
				done[i].Store(nil)
			}
			if done[i].Load() == nil {
				left++
			}
		}
	}

	for i := range done {
		s.wantOneComment(t, done[i].Load(), issue(i), body(i))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	lapsed := column[int](t, s.database(t), `SELECT count(*) FROM policy.audit WHERE reason = 'LEASE_LAPSED'`)[0]
	t.Logf("%d posts, %d spoilt at random, %d kills, %d lapsed leases", w.posts, w.spoilt, kills, lapsed)
	if kills != 3 || w.spoilt < total/4 || w.posts <= total {
		t.Error("the faults did not happen")
	}
}
