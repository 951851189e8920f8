package gateway_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestCallsThroughTwoReplicas(t *testing.T) {
	t.Parallel()
	f := setUp(t, harness.Options{Workspaces: []string{"alpha", "beta", "gamma"}})
	for name, test := range map[string]func(*testing.T){
		"the Go SDK calls in each revision":               f.goSDKCallsInEachRevision,
		"a pending call is sent only when it is repeated": f.pendingCallIsSentWhenRepeated,
		"an answered call is new at once at any replica":  f.answeredCallIsNewAtOnce,
		"a send outlasts its wait":                        f.sendOutlastsItsWait,
		"a send outlasts a client that hangs up":          f.sendOutlastsItsClient,
		"a time-out is heard at another replica":          f.timeOutIsHeardElsewhere,
		"a late cancellation changes nothing":             f.lateCancellationChangesNothing,
		"two sessions share nothing":                      f.twoSessionsShareNothing,
		"a search leads to the real tool":                 f.searchLeadsToTheRealTool,
		"a session's budget is its attempt's":             f.budgetIsTheAttempts,
		"skills arrive as they would on disk":             f.skillsArriveAsOnDisk,
		"so do those of real packages":                    f.realSkillsArriveAsOnDisk,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (f *fixture) goSDKCallsInEachRevision(t *testing.T) {
	for i, revision := range []string{"2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		s := f.open(t)
		client := connect(t, s, revision)
		listed, err := client.ListTools(t.Context(), nil)
		if err != nil || len(listed.Tools) != 3 {
			t.Fatalf("%s: listed %v, %v", revision, listed, err)
		}
		results := make(chan *mcp.CallToolResult, 1)
		go func() {
			result, _ := client.CallTool(t.Context(), &mcp.CallToolParams{Name: listed.Tools[0].Name, Arguments: json.RawMessage(own(t))})
			results <- result
		}()
		if op := f.Approve(t, f.operation(t, s)); op.GetWorker() != f.Worker("alpha").ID {
			t.Errorf("the actor on record is %s", op.GetWorker())
		}
		if result := <-results; result == nil || result.IsError || result.Content[0].(*mcp.TextContent).Text != own(t) {
			t.Fatalf("%s: got %+v", revision, result)
		}
		f.wantSent(t, own(t), i+1)
	}
}

func (f *fixture) pendingCallIsSentWhenRepeated(t *testing.T) {
	s := f.open(t, "--wait", "200ms")
	post(t, s, call("1", asked, own(t))).want(t, "pending", "the call is pending", "exactly the same arguments")
	op := f.Approve(t, f.operation(t, s))
	post(t, s, listTools)
	f.wantSent(t, own(t), 0)
	if id := collect(t, s, call("2", asked, own(t))).want(t, "succeeded"); id != op.GetId() {
		t.Errorf("the repeat got %s, want %s", id, op.GetId())
	}
	f.wantSent(t, own(t), 1)
}

func (f *fixture) answeredCallIsNewAtOnce(t *testing.T) {
	s := f.open(t)
	for i := range 40 {
		post(t, s.At(f.replica(i%2).WebURL), call("1", echo, own(t))).want(t, "succeeded")
		f.wantSent(t, own(t), i+1)
	}
}

func (f *fixture) sendOutlastsItsWait(t *testing.T) {
	s := f.open(t, "--wait", "200ms")
	post(t, s, call("1", slow, own(t))).want(t, "pending")
	f.awaitArrival(t, own(t))
	post(t, s, call("2", slow, own(t))).want(t, "pending")
	f.release(own(t))
	f.AwaitState(t, f.operation(t, s).GetId(), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	collect(t, s, call("3", slow, own(t))).want(t, "succeeded", "at last")
	f.wantSent(t, own(t), 1)
}

func (f *fixture) sendOutlastsItsClient(t *testing.T) {
	s := f.open(t).At(f.replica(0).WebURL)
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = try(ctx, s, call("1", slow, own(t))) }()
	f.awaitArrival(t, own(t))
	hangUp()
	// A whole call later, the gateway has seen the connection close.
	post(t, s, call("2", echo, `{"text":"meanwhile"}`))
	f.release(own(t))
	f.AwaitState(t, f.operation(t, s).GetId(), corev1.OperationState_OPERATION_STATE_SUCCEEDED)
	post(t, s.At(f.replica(1).WebURL), call("3", slow, own(t))).want(t, "succeeded", "at last")
	f.wantSent(t, own(t), 1)
}

func cancellation(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
}

// A 2025 client that times out leaves its request open, says so in another, and ignores whatever the first brings.
func (f *fixture) timeOutIsHeardElsewhere(t *testing.T) {
	for name, replica := range map[string]int{"same": 0, "other": 1} {
		for _, toolID := range []string{slow, asked} {
			arguments := `{"text":"` + name + toolID + `"}`
			s := f.open(t)
			ignored := start(t, s.At(f.replica(0).WebURL), call("7", toolID, arguments))
			op := f.operation(t, s)
			if toolID == slow {
				f.awaitArrival(t, arguments)
			}
			waitOutQuickCall()
			if r := post(t, s.At(f.replica(replica).WebURL), cancellation("7")); r.status != http.StatusAccepted {
				t.Fatalf("the cancellation got %v", r)
			}
			if toolID == slow {
				f.release(arguments)
			} else {
				f.Approve(t, op)
			}
			if ignored(); toolID == asked {
				f.wantSent(t, arguments, 0)
			}
			if id := post(t, s, call("8", toolID, arguments)).want(t, "succeeded"); id != op.GetId() {
				t.Errorf("%s: the repeat got %s, want %s", arguments, id, op.GetId())
			}
			f.wantSent(t, arguments, 1)
		}
	}
}

// Some clients cancel each request once they have its answer.
func (f *fixture) lateCancellationChangesNothing(t *testing.T) {
	s := f.open(t)
	for i, id := range []string{"1", "2", "3"} {
		post(t, s, call(id, echo, own(t))).want(t, "succeeded")
		post(t, s, cancellation(id))
		f.wantSent(t, own(t), i+1)
	}
}

func (f *fixture) twoSessionsShareNothing(t *testing.T) {
	one, other := f.open(t), f.open(t)
	first := start(t, one, call("1", asked, own(t)))
	second := start(t, other, call("1", asked, own(t)))
	ops := []*corev1.Operation{f.operation(t, one), f.operation(t, other)}
	// Not even a request's ID: each replica hears the other session give up on its own.
	post(t, other, cancellation("1"))
	post(t, other, cancellation("1"))
	f.Approve(t, ops[0])
	firstID := first().want(t, "succeeded")
	f.Approve(t, ops[1])
	second()
	secondID := post(t, other, call("2", asked, own(t))).want(t, "succeeded")
	f.wantSent(t, own(t), 2)
	if calls := f.sent(own(t)); firstID == secondID || calls[0].Session == calls[1].Session {
		t.Errorf("the operations are %s and %s, and the server saw %v", firstID, secondID, calls)
	}
}

func (f *fixture) searchLeadsToTheRealTool(t *testing.T) {
	s := f.open(t, "--search")
	use := func(name, arguments string) string { return call("1", name, arguments) }
	if listing := post(t, s, listTools).body; strings.Count(listing, `"inputSchema"`) != 3 || strings.Contains(listing, "notes__") {
		t.Fatalf("the listing is %s", listing)
	}
	var found struct{ Tools []struct{ Name string } }
	must(t, json.Unmarshal(post(t, s, use("find_tools", `{"query":"asking for notes","limit":2}`)).Result.StructuredContent, &found))
	if len(found.Tools) != 2 {
		t.Fatalf("found %v", found)
	}
	name := `"name":"` + found.Tools[0].Name + `"`
	post(t, s, use("describe_tool", "{"+name+"}")).want(t, "succeeded", `"inputSchema":{`)
	answer := start(t, s, use("call_tool", "{"+name+`,"arguments":`+own(t)+"}"))
	op := f.Approve(t, f.operation(t, s))
	answer().want(t, "succeeded", op.GetId())
	f.wantSent(t, own(t), 1)
	events := f.AuditEvents(t, &policyv1.ReadAuditRequest{Workspace: "alpha", OperationId: op.GetId()})
	if op.GetToolId() != asked || len(events) == 0 || !strings.Contains(events[0].String(), asked) {
		t.Errorf("on record are %v and %v", op, events)
	}
}

func (f *fixture) budgetIsTheAttempts(t *testing.T) {
	s := f.open(t, "--budget", "1")
	post(t, s, call("1", echo, own(t))).want(t, "succeeded")
	post(t, s, call("2", echo, own(t))).want(t, "refused", "BUDGET_EXHAUSTED")
	f.wantSent(t, own(t), 1)
}

func TestAReplicaThatGoesCausesNoSecondSend(t *testing.T) {
	t.Parallel()
	f := setUp(t, harness.Options{})
	gone := f.replica(0)
	t.Run("killed during a wait", func(t *testing.T) {
		s := f.open(t)
		broken := start(t, s.At(gone.WebURL), call("1", asked, own(t)))
		op := f.operation(t, s)
		gone.Kill(t)
		broken()
		f.Approve(t, op)
		if id := post(t, s, call("2", asked, own(t))).want(t, "succeeded"); id != op.GetId() {
			t.Errorf("the repeat got %s, want %s", id, op.GetId())
		}
		f.wantSent(t, own(t), 1)
	})
	gone.Start(t)
	t.Run("killed during a send", func(t *testing.T) {
		s := f.open(t)
		broken := start(t, s.At(gone.WebURL), call("1", slow, own(t)))
		f.awaitArrival(t, own(t))
		gone.Kill(t)
		broken()
		// A whole call later, egress has seen the connection close.
		collect(t, s, call("3", echo, `{"text":"meanwhile"}`))
		f.release(own(t))
		collect(t, s, call("2", slow, own(t))).want(t, "succeeded", "at last", f.operation(t, s).GetId())
		f.wantSent(t, own(t), 1)
	})
	gone.Start(t)
	t.Run("drained", func(t *testing.T) {
		waiter, sender := f.open(t), f.open(t)
		waiting := start(t, waiter.At(gone.WebURL), call("1", asked, `{"text":"waiting"}`))
		sending := start(t, sender.At(gone.WebURL), call("1", slow, own(t)))
		f.operation(t, waiter)
		f.awaitArrival(t, own(t))
		gone.Signal(t, syscall.SIGTERM)
		waiting().want(t, "pending")
		f.release(own(t))
		sending().want(t, "succeeded", "at last")
		harness.Eventually(t, "the replica has stopped", func() bool { return !gone.Running() })
		// It reported the answer before it stopped.
		post(t, sender, call("2", slow, own(t))).want(t, "succeeded")
		f.wantSent(t, own(t), 2)
	})
}

// waitOutQuickCall lets as much time pass as the shortest time-out that a gateway allows for.
func waitOutQuickCall() { time.Sleep(100 * time.Millisecond) }
