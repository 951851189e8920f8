package egress_test

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

func statusCases() []hostile {
	var cases []hostile
	for _, code := range []int{300, 301, 302, 303, 304, 305, 307, 308} {
		c := hostile{
			name: fmt.Sprint("redirect ", code), script: onCall(then(header("Location", "https://elsewhere.example.com/"), status(code))),
			state: ambiguous, reason: "UPSTREAM_REDIRECT", calls: 1,
			// The fake network would lead the other name to this server, which checks each request's host.
			after: dialled(public4 + ":443"),
		}
		if code == 301 || code >= 307 {
			c.state = failed
		}
		cases = append(cases, c)
	}
	for _, code := range []int{400, 403, 405, 406, 413, 415} {
		cases = append(cases, hostile{name: fmt.Sprint("status ", code), script: onCall(status(code)), state: failed, reason: "UPSTREAM_ERROR", says: fmt.Sprint(code), calls: 1})
	}
	for _, code := range []int{202, 204, 408, 500, 503} {
		cases = append(cases, hostile{name: fmt.Sprint("status ", code), script: onCall(status(code)), state: ambiguous, reason: "UPSTREAM_ERROR", says: fmt.Sprint(code), calls: 1})
	}
	return append(cases, []hostile{
		{name: "status 401", script: onCall(status(401)), state: failed, reason: "UPSTREAM_NEEDS_LOGIN", calls: 1},
		{name: "status 429", script: onCall(then(header("Retry-After", "600"), status(429))), state: failed, reason: "RATE_LIMITED", calls: 1, after: func(sc *scene) {
			if wait := sc.op.GetRetryTime().AsTime().Sub(sc.op.GetUpdateTime().AsTime()); wait.Round(time.Minute) != 10*time.Minute {
				sc.t.Errorf("the operation says to wait %v", wait)
			}
		}},
		{name: "status 404 when stateless", revision: stateless, script: onCall(send(404, "application/json", failure(-32601))), state: failed, reason: "UPSTREAM_ERROR", says: "-32601", calls: 1},
		{name: "status 500 with our error", script: onCall(send(500, "application/json", failure(-32000))), state: failed, reason: "UPSTREAM_ERROR", calls: 1},
		{name: "status 500 with our result", script: onCall(send(500, "application/json", answer(plainResult))), state: succeeded, calls: 1},
		{name: "a JSON-RPC error", script: onCall(sendJSON(failure(-32602))), state: failed, reason: "UPSTREAM_ERROR", says: `-32602: "no\x00\x1b[2J"`, calls: 1},
		{name: "an internal error", script: onCall(stream(event(failure(-32603)))), state: failed, reason: "UPSTREAM_ERROR", says: "part of its work", calls: 1},
	}...)
}

// unanswered completes cases in which the one call arrives and gets no usable answer.
func unanswered(reason string, cases ...hostile) []hostile {
	for i := range cases {
		cases[i].state, cases[i].reason, cases[i].calls = ambiguous, reason, 1
	}
	return cases
}

func replyCases() []hostile {
	const head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
	resumable := stream("id: 1\nretry: 5\ndata:\n\n")
	return append(unanswered("UPSTREAM_MALFORMED",
		hostile{name: "not JSON", script: onCall(sendJSON(`{"private result`))},
		hostile{name: "an empty body", script: onCall(sendJSON(""))},
		hostile{name: "another ID", script: onCall(sendJSON(`{"jsonrpc":"2.0","id":999,"result":{}}`))},
		hostile{name: "a result that is no object", script: onCall(result(`[]`))},
		hostile{name: "an unknown result type", revision: stateless, script: onCall(result(`{"resultType":"later"}`))},
		hostile{name: "a wrong content type", script: onCall(send(200, "text/plain", answer(plainResult)))},
		hostile{name: "an event that is not JSON", script: onCall(stream(event(`{"private result`)))},
		hostile{name: "a server request when stateless", revision: stateless, script: onCall(stream(serverRequest("1", "ping")))},
		hostile{name: "a server request with a huge ID", script: onCall(stream(serverRequest(`"`+strings.Repeat("x", 1024)+`"`, "ping") + event(answer(plainResult))))},
		hostile{name: "a huge batch", revision: "2025-03-26", script: onCall(sendJSON("[" + strings.Repeat(progress+",", 1000) + answer(plainResult) + "]"))},
		hostile{name: "not HTTP", script: onCall(rawThenStall("private result\r\n\r\n"))},
		hostile{name: "another protocol", script: onCall(rawThenStall("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n"))},
		hostile{name: "not gzip", script: onCall(then(header("Content-Encoding", "gzip"), result(plainResult)))},
	), unanswered("RESPONSE_LOST",
		hostile{name: "a dropped connection", script: onCall(abort)},
		hostile{name: "a dropped connection when warm", before: anotherCallSucceeds, script: onCall(on(2, abort))},
		hostile{name: "half of the headers", script: onCall(raw(head))},
		hostile{name: "half of the body", script: onCall(raw(head + "Content-Length: 100\r\n\r\n{"))},
		hostile{name: "a stream that ends unanswered", script: onCall(stream(event(progress)))},
		hostile{name: "an unfinished last event", script: onCall(stream("data: " + answer(plainResult) + "\n"))},
		hostile{name: "a stream that is not resumed", script: onCall(resumable), says: "would not resume", after: resumed(1)},
		hostile{name: "resuming without end", flags: []string{"--max-resumes=3"}, script: script{"tools/call": resumable, get: resumable}, after: resumed(3)},
		hostile{name: "a huge event ID", script: onCall(stream("id: " + strings.Repeat("x", 1025) + "\nretry: 5\ndata:\n\n")), after: resumed(0)},
		hostile{name: "no resuming when stateless", revision: stateless, script: onCall(resumable), after: resumed(0)},
		hostile{name: "a server that is gone when resumed", script: script{"tools/call": resumable, get: abort}, says: "could not be resumed"},
	)...)
}

// rawThenStall is raw, but leaves it to the client to close the connection.
func rawThenStall(text string) step {
	return func(x *exchange) {
		conn, _, _ := x.w.(http.Hijacker).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, text)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func resumed(times int) func(*scene) {
	return func(sc *scene) {
		if len(sc.got(get)) != times {
			sc.t.Errorf("want %d GETs: %s", times, sc.kinds())
		}
	}
}

// forever repeats text until the client goes, or 64 MiB have been written.
func forever(text string, pause time.Duration) step {
	return func(x *exchange) {
		for written := 0; written < 64<<20 && x.r.Context().Err() == nil; written += len(text) {
			_, _ = io.WriteString(x.w, text)
			x.flush()
			time.Sleep(pause)
		}
	}
}

// gzipped sends JSON that inflates to text and then a number of spaces.
func gzipped(text string, spaces int) step {
	return then(header("Content-Encoding", "gzip"), sendJSON(""), func(x *exchange) {
		packer, _ := gzip.NewWriterLevel(x.w, gzip.BestSpeed)
		_, _ = io.WriteString(packer, x.fill(text)+strings.Repeat(" ", spaces))
		packer.Close()
	})
}

func deflatedSpaces(n int) step {
	return then(header("Content-Type", "application/json"), header("Content-Encoding", "deflate"), func(x *exchange) {
		packer := zlib.NewWriter(x.w)
		_, _ = io.WriteString(packer, strings.Repeat(" ", n))
		packer.Close()
	})
}

const askedProgress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$ID,"progress":1}}`

func boundCases() []hostile {
	small, chunk := []string{"--max-message-bytes=65536"}, strings.Repeat("x", 32<<10)
	large := `{"a":"` + strings.Repeat("x", 7<<20) + `"}`
	toldToStop := arrives("notifications/cancelled", `"requestId":3`)
	cases := []hostile{
		{name: "gzip within the bounds", script: onCall(gzipped(answer(plainResult), 1000)), state: succeeded, calls: 1},
		{name: "a call asks for progress", state: succeeded, calls: 1,
			after: arrives("tools/call", `"_meta":{"progressToken":3}`)},
		{name: "more progress than --max-events", flags: []string{"--max-events=5"}, state: succeeded, calls: 1,
			script: onCall(stream(strings.Repeat(event(askedProgress), 10) + event(answer(plainResult))))},
		{name: "seven MiB in one event", script: onCall(stream(event(answer(large)))), result: large, state: succeeded, calls: 1},
	}
	cases = append(cases, unanswered("UPSTREAM_TOO_LARGE",
		hostile{name: "huge headers", script: onCall(then(header("X-Padding", strings.Repeat(chunk, 3)), result(plainResult))), says: "--max-header-bytes"},
		hostile{name: "informational responses without end", script: onCall(rawThenStall(strings.Repeat("HTTP/1.1 103 Early Hints\r\n\r\n", 5000))), says: "--max-header-bytes"},
		hostile{name: "a huge stated length", script: onCall(then(header("Content-Length", "9000000000"), sendJSON("{"), (*exchange).flush, stall))},
		hostile{name: "a body without end", script: onCall(then(sendJSON(`"`), forever(chunk, 0))), says: "--max-message-bytes"},
		hostile{name: "a gzip bomb", script: onCall(gzipped(answer(plainResult), 20<<20)), says: "--max-message-bytes"},
		hostile{name: "a deflate bomb", script: onCall(deflatedSpaces(20 << 20)), says: "--max-message-bytes"},
		hostile{name: "a line without end", flags: small, script: onCall(then(stream("data: "), forever(chunk, 0))), says: "--max-message-bytes", after: toldToStop},
		hostile{name: "an event without end", flags: small, script: onCall(then(stream(""), forever("data: "+chunk+"\n", 0))), says: "--max-message-bytes"},
		hostile{name: "comments without end", script: onCall(then(stream(""), forever(": "+chunk+"\n\n", 0))), says: "--max-response-bytes"},
		hostile{name: "events without end", script: onCall(then(stream(""), forever(strings.Repeat(event(progress), 500), 0))), says: "--max-events"},
		hostile{name: "pings without end", script: onCall(stream(strings.Repeat(serverRequest("1", "ping"), 200))), says: "128 requests"},
		hostile{name: "deep JSON", script: onCall(result(`{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}`)), says: "--max-json-depth"},
	)...)
	return append(cases, unanswered("UPSTREAM_TIMEOUT",
		hostile{name: "no answer", flags: []string{"--call-timeout=1500ms"}, script: onCall(stall), after: toldToStop},
		hostile{name: "progress without end", flags: []string{"--call-timeout=1500ms"}, script: onCall(then(stream(""), forever(event(progress), 20*time.Millisecond)))},
		hostile{name: "silence in the body", flags: []string{"--idle-timeout=1500ms"}, script: onCall(then(stream(event(progress)), stall)), says: "--idle-timeout"},
	)...)
}
