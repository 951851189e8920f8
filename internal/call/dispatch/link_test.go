package dispatch

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// scriptedPolicy hands each step to the test, which answers when it likes, so that time can be the test's own.
type scriptedPolicy struct {
	policyv1.DispatchServiceClient
	silent bool
	steps  chan received
}

type received struct {
	*policyv1.Step
	on *scriptedStream
}

func (r received) answer(a *policyv1.StepAnswer) {
	a.Sequence = r.GetSequence()
	r.on.answers <- a
}

type scriptedStream struct {
	grpc.ClientStream
	policy  *scriptedPolicy
	ended   <-chan struct{}
	answers chan *policyv1.StepAnswer
}

func (p *scriptedPolicy) Exchange(ctx context.Context, _ ...grpc.CallOption) (policyv1.DispatchService_ExchangeClient, error) {
	return &scriptedStream{policy: p, ended: ctx.Done(), answers: make(chan *policyv1.StepAnswer, 100)}, nil
}

func (s *scriptedStream) CloseSend() error { return nil }

func (s *scriptedStream) Send(req *policyv1.ExchangeRequest) error {
	for _, step := range req.GetSteps() {
		s.policy.steps <- received{step, s}
	}
	return nil
}

func (s *scriptedStream) Recv() (*policyv1.ExchangeResponse, error) {
	heartbeat := time.After(time.Second)
	if s.policy.silent {
		heartbeat = nil
	}
	select {
	case a := <-s.answers:
		return &policyv1.ExchangeResponse{Answers: []*policyv1.StepAnswer{a}}, nil
	case <-heartbeat:
		return &policyv1.ExchangeResponse{}, nil
	case <-s.ended:
		return nil, io.ErrUnexpectedEOF
	}
}

func withLink(t *testing.T, test func(*testing.T, *link, *scriptedPolicy)) {
	synctest.Test(t, func(t *testing.T) {
		p := &scriptedPolicy{steps: make(chan received, 100)}
		l := &link{life: t.Context(), client: p, running: &sync.WaitGroup{}, windows: map[string]*semaphore.Weighted{}}
		t.Cleanup(l.running.Wait)
		test(t, l, p)
	})
}

func finishOf(workspace string, bytes int) *policyv1.Finish {
	return &policyv1.Finish{Workspace: workspace, Result: Result(strings.Repeat("1", bytes), false)}
}

type asked struct {
	reply
	err error
}

func later[M any](t *testing.T, ask func(context.Context, M) (reply, error), m M) <-chan asked {
	done := make(chan asked, 1)
	go func() {
		r, err := ask(t.Context(), m)
		done <- asked{r, err}
	}()
	return done
}

func TestASlowPolicyGetsAStepOnce(t *testing.T) {
	withLink(t, func(t *testing.T, l *link, p *scriptedPolicy) {
		done := later(t, l.finish, finishOf("alpha", 10))
		step := <-p.steps
		time.Sleep(streamLife + 3*silenceLimit)
		step.answer(&policyv1.StepAnswer{})
		if got := <-done; got.err != nil || got.lost || len(p.steps) > 0 {
			t.Errorf("got %+v, and %d more copies were sent", got, len(p.steps))
		}
	})
}

func TestASilentPolicyLosesItsStreamBeforeAStepIsSentAgain(t *testing.T) {
	withLink(t, func(t *testing.T, l *link, p *scriptedPolicy) {
		p.silent = true
		done := later(t, l.admit, &policyv1.Admit{})
		first, second := <-p.steps, <-p.steps
		select {
		case <-first.on.ended:
		default:
			t.Error("the first copy can still be judged")
		}
		second.answer(&policyv1.StepAnswer{})
		if got := <-done; got.err != nil || !got.lost {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAReplicaWithoutItsDatabaseIsLeftForAnother(t *testing.T) {
	withLink(t, func(t *testing.T, l *link, p *scriptedPolicy) {
		later(t, l.admit, &policyv1.Admit{})
		first := <-p.steps
		first.answer(&policyv1.StepAnswer{Reason: corev1.Reason_REASON_UNAVAILABLE})
		if second := <-p.steps; second.on == first.on {
			t.Error("the step was sent again on the same stream")
		}
	})
}

func TestBusyGoesToTheCallerOfABeginAndIsWaitedOutForAFinish(t *testing.T) {
	withLink(t, func(t *testing.T, l *link, p *scriptedPolicy) {
		busy := func() *policyv1.StepAnswer {
			return &policyv1.StepAnswer{Reason: corev1.Reason_REASON_BUSY, RetryAfter: durationpb.New(3 * time.Second)}
		}
		done := later(t, l.admit, &policyv1.Admit{})
		(<-p.steps).answer(busy())
		if got := <-done; fault.From(got.err).Metadata[fault.RetryAfter] != "3s" || got.lost {
			t.Errorf("a Begin got %+v", got)
		}

		done = later(t, l.finish, finishOf("alpha", 10))
		(<-p.steps).answer(busy())
		refused := time.Now()
		(<-p.steps).answer(&policyv1.StepAnswer{})
		if got := <-done; got.err != nil || time.Since(refused) != 3*time.Second {
			t.Errorf("a Finish got %+v after %s", got, time.Since(refused))
		}
	})
}

func TestAWorkspacesLargeStepsHoldUpNeitherSmallOnesNorAnothers(t *testing.T) {
	withLink(t, func(t *testing.T, l *link, p *scriptedPolicy) {
		for range 10 {
			later(t, l.finish, finishOf("heavy", windowBytes/2))
		}
		first, _ := <-p.steps, <-p.steps
		if synctest.Wait(); len(p.steps) > 0 {
			t.Fatalf("%d steps past the window were sent", len(p.steps))
		}
		later(t, l.finish, finishOf("heavy", 10))
		if small := <-p.steps; small.on == first.on {
			t.Error("a small step shares the large ones' stream")
		}
		later(t, l.finish, finishOf("bystander", 2*windowBytes))
		if next := <-p.steps; next.GetFinish().GetWorkspace() != "bystander" {
			t.Error("the bystander's large step waited")
		}
		first.answer(&policyv1.StepAnswer{})
		if synctest.Wait(); len(p.steps) != 1 {
			t.Errorf("one answer let %d steps through", len(p.steps))
		}
	})
}
