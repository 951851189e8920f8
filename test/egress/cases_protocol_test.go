package egress_test

import (
	"fmt"
	"strings"

	"github.com/lumen/lumen/test/harness"
)

const (
	progress    = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}`
	listChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	everyKind   = `{"content":[{"type":"text","text":"é\ud83d"}, {"type":"image","data":"AA==","mimeType":"image/png"},` +
		`{"type":"audio","data":"AA==","mimeType":"audio/wav"},{"type":"resource","resource":{"uri":"a:b","text":"x"}},` +
		`{"type":"resource_link","uri":"https://elsewhere.example.com/x","name":"x"}],` +
		`"structuredContent":{"z":12345678901234567890123,"a":1.50}}`
	mirroring = `{"type":"object","properties":{"text":{"type":"string"},"region":{"type":"string","x-mcp-header":"Region"}}}`
)

func serverRequest(id, method string) string {
	return event(`{"jsonrpc":"2.0","id":` + id + `,"method":"` + method + `"}`)
}

// protocolCases are servers within their rights.
func protocolCases() []hostile {
	var cases []hostile
	for _, revision := range []string{"2025-03-26", "2025-06-18", "2025-11-25", stateless} {
		conversation := opening + " tools/call"
		if revision == stateless {
			conversation = "initialize server/discover tools/list tools/call"
		}
		cases = append(cases,
			hostile{name: revision + " in JSON", revision: revision, state: succeeded, calls: 1, after: saw(conversation)},
			hostile{name: revision + " in a stream", revision: revision, script: onCall(stream(event(progress) + event(answer(plainResult)))), state: succeeded, calls: 1})
	}
	asks := serverRequest("$ID", "ping") + serverRequest(`"s"`, "sampling/createMessage") + serverRequest(`"r"`, "roots/list") + serverRequest(`"e"`, "elicitation/create")
	return append(cases, []hostile{
		{name: "stateless by a JSON-RPC error", revision: stateless, script: onOpen(sendJSON(failure(-32601))), state: succeeded, calls: 1},
		{name: "stateless by its version", revision: stateless, script: onOpen(result(`{"protocolVersion":"2026-07-28"}`)), state: succeeded, calls: 1},
		{name: "every kind of content", script: onCall(result(everyKind)), state: succeeded, calls: 1, result: everyKind, after: dialled(public4 + ":443")},
		{name: "a tool that reports failure", script: onCall(result(`{"isError":true}`)), state: succeeded, calls: 1, result: `{"isError":true}`, after: func(sc *scene) {
			if !sc.op.GetResult().GetIsError() {
				sc.t.Error("the result is not marked as an error")
			}
		}},
		{name: "exact arguments", arguments: `{"n":12345678901234567890123, "f":1.50}`, state: succeeded, calls: 1,
			after: arrives("tools/call", `"arguments":{"f":1.50,"n":12345678901234567890123}`)},
		{name: "local references", schema: `{"type":"object","properties":{"text":{"$ref":"#/$defs/t"}},"$defs":{"t":{"type":"string"}}}`, state: succeeded, calls: 1,
			after: func(sc *scene) {
				_, err := sc.attempt.TryCall(sc.t.Context(), sc.toolID, `{"text":1}`, "invalid")
				if err == nil || !strings.Contains(err.Error(), "text") || len(sc.got("tools/call")) != 1 {
					sc.t.Errorf("arguments that break the referenced schema gave %v", err)
				}
			}},
		{name: "a batch", revision: "2025-03-26", script: onCall(sendJSON("[" + progress + "," + answer(plainResult) + "]")), state: succeeded, calls: 1},
		{name: "an untidy stream", state: succeeded, calls: 1,
			script: onCall(stream("\ufeff: hello\r\n\r\nid: 1\rdata:\r\revent: other\ndata: junk\n\n" + event(`{"jsonrpc":"2.0","id":999,"result":{}}`) +
				"event: message\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata: \"id\":$ID,\"result\":" + plainResult + "}\r\n\r\n"))},
		{name: "a stream that stays open", script: onCall(then(stream(event(answer(plainResult))), stall)), state: succeeded, calls: 1,
			after: func(sc *scene) { await(sc.t, sc.dropped, "the stream to be closed") }},
		{name: "requests from the server", script: onCall(stream(asks + event(answer(plainResult)))), state: succeeded, calls: 1,
			after: all(arrives("reply", `"result":{}`), arrives("reply", `"s","error":{"code":-32601`), arrives("reply", `"r","error":{"code":-32601`), arrives("reply", `"e","error":{"code":-32601`))},
		{name: "a stream that is resumed twice", state: succeeded, calls: 1,
			script: script{"tools/call": stream("id: a\nretry: 5\ndata:\n\n"), get: func(x *exchange) {
				map[string]step{"a": then(stream("id: b\n"+event(progress)+"id: c\n"), abort), "b": stream(event(answer(plainResult)))}[x.r.Header.Get("Last-Event-ID")](x)
			}}},
		{name: "a listing in pages", state: succeeded, calls: 1, after: arrives("tools/list", `"cursor":"p\"2"`),
			script: onList(on(1, result(`{"tools":[null,{"name":"other","title":7}],"nextCursor":"p\"2"}`)))},
		{name: "an empty cursor when stateless", revision: stateless, script: onList(on(1, result(`{"tools":[],"nextCursor":""}`))), state: succeeded, calls: 1},
		{name: "a header annotation before 2026", schema: mirroring, arguments: `{"region":"x"}`, state: succeeded, calls: 1},
		{name: "a header annotation that is not used", revision: stateless, schema: mirroring, state: succeeded, calls: 1},
		{name: "a header annotation that is used", revision: stateless, schema: mirroring, arguments: `{"region":"x"}`, before: anotherCallSucceeds,
			state: refused, reason: "UPSTREAM_UNSUPPORTED", says: `"region"`},
		{name: "a tool that runs only as a task", state: refused, reason: "UPSTREAM_UNSUPPORTED", says: "task",
			script: onList(result(`{"tools":[{"name":"act","description":"Acts.","execution":{"taskSupport":"required"},"inputSchema":` + plainSchema + `}]}`))},
		{name: "input required", revision: stateless, script: onCall(result(`{"resultType":"input_required","requestState":"x"}`)), state: failed, reason: "UPSTREAM_UNSUPPORTED", calls: 1},
		{name: "a session that expired before the listing", flags: []string{"--drift-ttl=0"}, before: anotherCallSucceeds, script: onList(on(2, status(404))),
			state: succeeded, calls: 1, after: lastCallIn("private-session-2")},
		{name: "a session that expired before the call", script: onCall(on(1, status(404))), state: failed, reason: "SESSION_EXPIRED", calls: 1,
			after: all(anotherCallSucceeds, lastCallIn("private-session-2"))},
		{name: "a forgotten session that earns 400", script: script{"tools/call": on(1, status(400)), "tools/list": on(2, status(400))},
			state: failed, reason: "UPSTREAM_ERROR", calls: 1, after: all(anotherCallSucceeds, lastCallIn("private-session-2"))},
	}...)
}

func lastCallIn(session string) func(*scene) {
	return func(sc *scene) {
		if calls := sc.got("tools/call"); calls[len(calls)-1].session() != session {
			sc.t.Errorf("the last call was in %s: %s", calls[len(calls)-1].session(), sc.kinds())
		}
	}
}

// handshakeCases fail before Begin, and so spend no approval.
func handshakeCases() []hostile {
	endless := func(x *exchange) { x.result(fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":"%[1]d"}`, x.nth)) }
	wordy := func(x *exchange) {
		x.result(fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, listed(fmt.Sprint("t", x.nth), strings.Repeat("x", 1<<20), plainSchema), min(x.nth, 17)))
	}
	cases := []hostile{
		{name: "down for a moment", script: onOpen(on(1, status(503))), reason: "UPSTREAM_ERROR", says: "HTTP 503", after: func(sc *scene) {
			harness.WantState(sc.t, sc.attempt.Call(sc.t, sc.toolID, `{"text":"private argument"}`, sc.op.GetIdempotencyKey()), succeeded)
		}},
		{name: "a login", script: onOpen(then(header("WWW-Authenticate", `Bearer resource_metadata="https://login.example.com/"`), status(401))),
			reason: "UPSTREAM_NEEDS_LOGIN", after: all(saw("initialize"), dialled(public4+":443"))},
		{name: "a redirect of initialize", script: onOpen(then(header("Location", "/mcp/"), status(307))), reason: "UPSTREAM_REDIRECT", after: saw("initialize")},
		{name: "no MCP at the URL", script: onOpen(status(404)), reason: "UPSTREAM_ERROR", says: "HTTP 404", after: saw("initialize server/discover")},
		{name: "a web page", script: onOpen(send(200, "text/html", "<p>")), reason: "UPSTREAM_MALFORMED", says: "text/html"},
		{name: "an unknown revision", revision: "2023-01-01", reason: "UPSTREAM_UNSUPPORTED", says: "2023-01-01", after: arrives("DELETE", "")},
		{name: "a future revision", revision: stateless, reason: "UPSTREAM_UNSUPPORTED", says: "2099-01-01",
			script: script{"server/discover": send(400, "application/json", `{"jsonrpc":"2.0","id":$ID,"error":{"code":-32022,"data":{"supported":["2099-01-01"]}}}`)}},
		{name: "a huge session ID", script: onOpen(then(header("Mcp-Session-Id", strings.Repeat("x", 4097)), result(`{"protocolVersion":"2025-11-25"}`))), reason: "UPSTREAM_MALFORMED", says: "session ID"},
		{name: "initialized is refused", script: script{"notifications/initialized": status(500)}, reason: "UPSTREAM_ERROR", after: arrives("DELETE", "")},
		{name: "a silent handshake", flags: []string{"--handshake-timeout=500ms"}, script: onOpen(stall), reason: "UPSTREAM_TIMEOUT", says: "--handshake-timeout"},
		{name: "a listing that fails", script: onList(sendJSON(failure(-32603))), reason: "UPSTREAM_ERROR"},
		{name: "a listing that is no object", script: onList(result(`[]`)), reason: "UPSTREAM_MALFORMED", says: "wrong shape"},
		{name: "a listing without tools", script: onList(result(`{}`)), reason: "UPSTREAM_MALFORMED"},
		{name: "pages without end", script: onList(endless), reason: "UPSTREAM_TOO_LARGE", says: "1000 pages"},
		{name: "pages that are huge together", script: onList(wordy), reason: "UPSTREAM_TOO_LARGE", says: "16777216 bytes"},
		{name: "tools without end", script: onList(result(`{"tools":[` + strings.Repeat("{},", 10_000) + `{}]}`)), reason: "UPSTREAM_TOO_LARGE", says: "10000 tools"},
	}
	for i := range cases {
		cases[i].state = approved
	}
	return cases
}
