package egress_test

import (
	"net"
	"net/http"
	"slices"
	"strings"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

func guardCases() []hostile {
	closing := then(header("Connection", "close"), (*exchange).behave)
	cases := []hostile{
		{name: "a public address", state: succeeded, calls: 1, after: dialled(public4 + ":443")},
		{name: "a public IPv6 address", dns: [][]string{{public6}}, state: succeeded, calls: 1, after: dialled("[2a00::1]:443")},
		{name: "an answer that turns private", dns: [][]string{{public4}, {"10.0.0.1"}}, script: script{"initialize": closing, "tools/list": closing},
			state: succeeded, calls: 1, after: dialled(public4 + ":443")},
		{name: "no address", dns: [][]string{{}}, state: approved, reason: "UPSTREAM_UNREACHABLE", after: dialled()},
		{name: "nobody at the address", dns: [][]string{{"11.0.0.2"}}, state: approved, reason: "UPSTREAM_UNREACHABLE", after: dialled("11.0.0.2:443")},
		{name: "a silent address", flags: []string{"--connect-timeout=200ms"}, before: stallDial, state: approved, reason: "UPSTREAM_TIMEOUT"},
		{name: "a certificate for another name", state: approved, reason: "UPSTREAM_TLS", says: "other.example.com", before: func(sc *scene) {
			sc.network.Servers[public4+":443"] = harness.NewUpstream(sc.t, "other.example.com", sc.puppet).Address
		}, after: saw("")},
		{name: "revoked after approval", before: func(sc *scene) { sc.stack.Disable(sc.t, "alpha", sc.toolID) }, state: refused, reason: "TOOL_REVOKED", after: dialled()},
		{name: "revoked when warm", before: all(anotherCallSucceeds, func(sc *scene) { sc.stack.Disable(sc.t, "alpha", sc.toolID) }), state: refused, reason: "TOOL_REVOKED"},
	}
	var revoked chan struct{}
	cases = append(cases, hostile{
		name: "revoked during the handshake", state: refused, reason: "TOOL_REVOKED",
		before:    func(*scene) { revoked = make(chan struct{}) },
		script:    onList(then(func(x *exchange) { x.stalled <- struct{}{}; <-revoked }, (*exchange).behave)),
		interrupt: func(sc *scene) { defer close(revoked); sc.stack.Disable(sc.t, "alpha", sc.toolID) },
	})
	for rule, answers := range map[string][]string{
		"10.0.0.0/8": {"10.0.0.1"}, "127.0.0.0/8": {public4, "127.0.0.2"}, "169.254.0.0/16": {"169.254.1.1", public4},
		"fc00::/7": {public6, "fd00::1"}, "192.168.0.0/16": {"::ffff:192.168.0.1"},
	} {
		cases = append(cases, hostile{name: "an answer in " + strings.ReplaceAll(rule, "/", "_"), dns: [][]string{answers}, state: approved, reason: "ADDRESS_REFUSED", says: rule, after: dialled()})
	}
	return cases
}

func stallLookup(sc *scene) { sc.network.StallLookup = sc.stalled }
func stallDial(sc *scene)   { sc.network.StallDial = sc.stalled }

// stallTLS leads the address to a socket that accepts and says nothing.
func stallTLS(sc *scene) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		sc.t.Fatal(err)
	}
	sc.t.Cleanup(func() { listener.Close() })
	sc.network.Servers[public4+":443"] = listener.Addr().String()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		sc.stalled <- struct{}{}
		for hello := make([]byte, 4096); err == nil; {
			_, err = conn.Read(hello)
		}
		sc.dropped <- struct{}{}
	}()
}

func cancelCases() []hostile {
	dropped := func(sc *scene) { await(sc.t, sc.dropped, "the connection to be closed") }
	told := func(id string) func(*scene) {
		return all(dropped, arrives("notifications/cancelled", `"requestId":`+id))
	}
	stages := []hostile{
		{name: "during DNS", before: stallLookup, after: dialled()},
		{name: "while connecting", before: stallDial},
		{name: "during TLS", before: stallTLS, after: dropped},
		{name: "during initialize", script: onOpen(stall), after: all(dropped, saw("initialize"))},
		{name: "during the listing", script: onList(stall), after: told("2")},
		{name: "in flight", script: onCall(stall), calls: 1, after: told("3")},
		{name: "in a JSON body", script: onCall(then(sendJSON("{"), (*exchange).flush, stall)), calls: 1, after: told("3")},
		{name: "in a stream", script: onCall(then(stream(event(progress)), stall)), calls: 1, after: told("3")},
		{name: "in a resumed stream", script: script{"tools/call": stream("id: 1\nretry: 5\ndata:\n\n"), http.MethodGet: stall}, calls: 1, after: told("3")},
		{name: "when stateless", revision: stateless, script: onCall(stall), calls: 1, after: all(dropped, saw("initialize server/discover tools/list tools/call"))},
	}
	var cases []hostile
	for _, stage := range stages {
		caller, attempt := stage, stage
		caller.name, caller.interrupt = "the caller goes "+stage.name, func(sc *scene) { sc.hangUp() }
		caller.state, caller.reason = approved, "CANCELLED"
		attempt.name, attempt.interrupt = "the attempt is cancelled "+stage.name, func(sc *scene) { sc.attempt.Cancel(sc.t) }
		attempt.state, attempt.reason = cancelled, "ATTEMPT_CANCELLED"
		if stage.calls > 0 {
			caller.state, attempt.state = ambiguous, ambiguous
		}
		// Only cancellation may end the stall.
		caller.flags = []string{"--connect-timeout=1h", "--handshake-timeout=1h", "--idle-timeout=1h"}
		attempt.flags = caller.flags
		cases = append(cases, caller, attempt)
	}
	return cases
}

// drifted checks what a reviewer is shown of the tool; nothing, if kind is "".
func drifted(kind, detail string) func(*scene) {
	return func(sc *scene) {
		drifts := harness.Ask(sc.t, sc.stack.Reviewer("alpha").Installations.ListDrift, &policyv1.ListDriftRequest{Workspace: "alpha"}).GetDrifts()
		drifts = slices.DeleteFunc(drifts, func(d *policyv1.Drift) bool { return d.GetToolId() != sc.toolID })
		if kind == "" && len(drifts) == 0 {
			return
		}
		if len(drifts) != 1 || drifts[0].GetKind().String() != "DRIFT_KIND_"+kind || !strings.Contains(drifts[0].GetDetail(), detail) {
			sc.t.Errorf("a reviewer sees %v, want %s with %q", drifts, kind, detail)
		}
		if strings.Contains(sc.op.String(), "unreviewed") {
			sc.t.Errorf("the agent was shown unreviewed text: %v", sc.op)
		}
	}
}

func audited(times int) func(*scene) {
	return func(sc *scene) {
		events := sc.stack.AuditEvents(sc.t, &policyv1.ReadAuditRequest{ToolId: sc.toolID})
		events = slices.DeleteFunc(events, func(e *policyv1.AuditEvent) bool { return !strings.Contains(e.GetAction(), "drift") })
		if len(events) != times {
			sc.t.Errorf("want %d audit events of drift, got %v", times, events)
		}
	}
}

func driftCases() []hostile {
	lists := func(tools ...string) step { return result(`{"tools":[` + strings.Join(tools, ",") + `]}`) }
	widened := lists(listed("act", described, `{"type":"object","properties":{"text":{"type":"string"},"unreviewed":{}}}`))
	withText := func(keyword string) string { return strings.Replace(plainSchema, `"string"`, `"string",`+keyword, 1) }
	newDefault := lists(listed("act", described, withText(`"default":"b"`)))
	always := []string{"--drift-ttl=0"}
	return []hostile{
		{name: "a missing tool", script: onList(lists(listed("Act", described, plainSchema))), state: refused, reason: "TOOL_DRIFTED", says: "no longer offers", after: drifted("MISSING", "")},
		{name: "a changed schema", script: onList(widened), state: refused, reason: "TOOL_DRIFTED", after: drifted("SCHEMA", `"properties.unreviewed" was added`)},
		{name: "a remote reference", script: onList(lists(listed("act", described, `{"$ref":"https://elsewhere.example.com/s"}`))),
			state: refused, reason: "TOOL_DRIFTED", after: dialled(public4 + ":443")},
		{name: "a changed description", flags: always, script: onList(lists(listed("act", "Acts, unreviewed.", plainSchema))), state: succeeded, calls: 1,
			after: all(drifted("DESCRIPTION", "unreviewed"), anotherCallSucceeds, audited(1))},
		{name: "a schema spelled anew", schema: `{"type":"object","maxProperties":10}`, script: onList(lists(listed("act", described, `{ "maxProperties":1.0e1, "type":"object" }`))),
			state: succeeded, calls: 1, after: all(drifted("", ""), audited(0))},
		{name: "a parameter described anew", script: onList(lists(listed("act", described, withText(`"description":"unreviewed"`)))),
			state: succeeded, calls: 1, after: all(drifted("DESCRIPTION", "unreviewed"), audited(1))},
		{name: "a default that the call does not rely on", schema: withText(`"default":"a"`), script: onList(newDefault), state: succeeded, calls: 1},
		{name: "a default that the call relies on", schema: withText(`"default":"a"`), script: onList(newDefault), arguments: `{}`,
			before: anotherCallSucceeds, state: refused, reason: "TOOL_DRIFTED", says: "default", after: all(anotherCallSucceeds, audited(1))},
		{name: "a header annotation that is new", revision: stateless, state: refused, reason: "UPSTREAM_UNSUPPORTED",
			script: onList(lists(listed("act", described, withText(`"x-mcp-header":"Text"`))))},
		{name: "drift that is mended", script: onList(on(1, widened)), state: refused, reason: "TOOL_DRIFTED", after: all(anotherCallSucceeds, drifted("", ""), audited(2))},
		{name: "drift after a call", flags: always, before: anotherCallSucceeds, script: onList(on(2, widened)), state: refused, reason: "TOOL_DRIFTED"},
		{name: "drift that the server announces", before: anotherCallSucceeds, state: refused, reason: "TOOL_DRIFTED",
			script: script{"tools/call": stream(event(listChanged) + event(answer(plainResult))), "tools/list": on(2, widened)}},
		{name: "a second tool under the name", script: onList(lists(listed("act", described, plainSchema), listed("act", "", `{}`))),
			state: refused, reason: "UPSTREAM_UNSUPPORTED", says: "two different tools"},
	}
}
