package egress_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lumen/lumen/internal/dev/fakenet"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

// Public addresses, which only the fake network's dialer ever sees.
const public4, public6 = "11.0.0.1", "2a00::1"

// hostile is one approved call, to a server and over a network that misbehave.
type hostile struct {
	name                        string
	flags                       []string
	revision, schema, arguments string
	script                      script
	// dns is the answers to successive lookups; by default public4.
	dns [][]string
	// before runs between the approval and the call.
	before func(*scene)
	// interrupt runs when the server or the network has begun to stall.
	interrupt func(*scene)

	state  corev1.OperationState
	reason string
	calls  int // tools/call requests that arrive
	says   string
	result string // by default plainResult, for a call that succeeds
	after  func(*scene)
}

// scene is all that one case runs on.
type scene struct {
	*puppet
	stack   *harness.Stack
	network *fakenet.Network
	egress  *inProcess
	attempt *harness.Attempt
	toolID  string
	op      *corev1.Operation
	hangUp  context.CancelFunc
}

func TestEveryMisbehaviourEndsInTheRightRecordedState(t *testing.T) {
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog, harness.Policy}})
	// The stack's clients connect on first use, and outlive the cases.
	s.Provide(t, "alpha", harness.Plugin{Name: "first", Skills: map[string]string{"a": "A."}})
	s.StartAttempt(t, "alpha")
	s.AuditEvents(t, &policyv1.ReadAuditRequest{})
	s.AsService(harness.Egress)
	before := goleak.IgnoreCurrent()
	cases := slices.Concat(protocolCases(), handshakeCases(), statusCases(), replyCases(), boundCases(), guardCases(), driftCases(), cancelCases())
	t.Run("cases", func(t *testing.T) {
		for i, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.run(t, s, fmt.Sprint("case", i))
			})
		}
	})
	goleak.VerifyNone(t, before)
}

func (c hostile) run(t *testing.T, s *harness.Stack, name string) {
	p := newPuppet(t, name+".example.com", c.revision, c.schema, c.script)
	t.Cleanup(func() {
		harness.Eventually(t, "egress closes every socket", func() bool { return p.sockets.Load() == 0 })
	})
	sc := &scene{puppet: p, stack: s, toolID: p.plugin(name).ToolID("act")}
	sc.network = &fakenet.Network{Answers: c.dns, Servers: map[string]string{public4 + ":443": p.Address, "[" + public6 + "]:443": p.Address}}
	if c.dns == nil {
		sc.network.Answers = [][]string{{public4}}
	}
	s.Provide(t, "alpha", p.plugin(name))
	sc.egress = startEgress(t, s, sc.network, c.flags...)
	sc.attempt = s.StartAttempt(t, "alpha")
	sc.attempt.Worker = sc.egress.as(t, sc.attempt.Worker)
	arguments := cmp.Or(c.arguments, `{"text":"private argument"}`)
	sc.op = sc.attempt.Approved(t, sc.toolID, arguments)
	if len(sc.network.Lookups())+len(sc.network.Dials()) > 0 {
		t.Error("the network was used before the approval")
	}
	if c.before != nil {
		c.before(sc)
	}
	earlier := len(p.got("tools/call"))

	ctx, hangUp := context.WithTimeout(t.Context(), 50*time.Second)
	defer hangUp()
	sc.hangUp = hangUp
	var told *corev1.Operation
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		told, err = sc.attempt.TryCall(ctx, sc.toolID, arguments, sc.op.GetIdempotencyKey())
	}()
	if c.interrupt != nil {
		await(t, p.stalled, "a stall")
		c.interrupt(sc)
	}
	<-done
	c.check(sc, told, err)

	// Whatever happened, asking again sends nothing more.
	if c.state != approved && c.reason != "ATTEMPT_CANCELLED" {
		if again := sc.attempt.Call(t, sc.toolID, arguments, sc.op.GetIdempotencyKey()); again.GetState() != c.state {
			t.Errorf("asked again, the operation is %v", again.GetState())
		}
	}
	if got := len(p.got("tools/call")) - earlier; got != c.calls {
		t.Errorf("%d tools/call arrived, want %d: %s", got, c.calls, p.kinds())
	}
	if c.after != nil {
		c.after(sc)
	}
	for _, secret := range []string{"private argument", "private result", "private-session", sc.attempt.Capability} {
		if strings.Contains(sc.egress.logged(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
}

// check compares what the caller was told, and what is on record, with the case.
func (c hostile) check(sc *scene, told *corev1.Operation, err error) {
	t := sc.t
	if err == nil && told.GetState() != c.state {
		t.Fatalf("the caller was told %v, %v: %s", told.GetState(), told.GetReason(), told.GetMessage())
	}
	if err != nil && c.state != approved && c.interrupt == nil {
		t.Fatalf("the call failed: %v", err)
	}
	sc.op = sc.stack.AwaitState(t, sc.op.GetId(), c.state)
	reason, message := sc.op.GetReason(), sc.op.GetMessage()
	if c.state == approved {
		if err == nil {
			t.Fatal("the caller was not told why nothing was sent")
		}
		reason, message = fault.From(err).Reason, fault.From(err).Message
	}
	if fault.Name(reason) != c.reason || !strings.Contains(message, c.says) || strings.ContainsAny(message, "\x00\x1b") {
		t.Errorf("got %s: %q; want %s: %q", fault.Name(reason), message, c.reason, c.says)
	}
	if c.state == succeeded {
		for _, got := range []*corev1.ToolResult{told.GetResult(), sc.op.GetResult()} {
			if got.GetJson() != cmp.Or(c.result, plainResult) || !got.GetUntrusted() || got.GetEvidenceEligible() {
				t.Errorf("the result is %.300v", got)
			}
		}
	}
}

func await(t testing.TB, event <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(30 * time.Second):
		t.Fatal("waited in vain for " + what)
	}
}

func anotherCallSucceeds(sc *scene) {
	harness.WantState(sc.t, sc.attempt.CallApproved(sc.t, sc.toolID, `{"text":"another"}`), succeeded)
}

// saw checks the whole conversation.
func saw(kinds string) func(*scene) {
	return func(sc *scene) {
		if got := sc.kinds(); got != kinds {
			sc.t.Errorf("the server saw %q, want %q", got, kinds)
		}
	}
}

// arrives waits for a request of some kind whose body holds text.
func arrives(kind, text string) func(*scene) {
	return func(sc *scene) {
		harness.Eventually(sc.t, kind+" arrives with "+text, func() bool {
			return slices.ContainsFunc(sc.got(kind), func(x *exchange) bool { return strings.Contains(x.body, text) })
		})
	}
}

func dialled(addresses ...string) func(*scene) {
	return func(sc *scene) {
		if got := slices.Compact(sc.network.Dials()); !slices.Equal(got, addresses) || len(sc.network.Lookups()) > 1 {
			sc.t.Errorf("looked up %v and dialled %v, want %v", sc.network.Lookups(), got, addresses)
		}
	}
}

func all(checks ...func(*scene)) func(*scene) {
	return func(sc *scene) {
		for _, check := range checks {
			check(sc)
		}
	}
}

func onCall(s step) script { return script{"tools/call": s} }
func onList(s step) script { return script{"tools/list": s} }
func onOpen(s step) script { return script{"initialize": s} }

const (
	opening = "initialize notifications/initialized tools/list"
	get     = http.MethodGet
)
