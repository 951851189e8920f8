package sloppy

import (
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Servers returns the table afresh.
func Servers() []*Server { return slices.Concat(envelopes(), listings(), schemas()) }

const (
	call = "tools/call"
	list = "tools/list"
)

func envelopes() []*Server {
	return []*Server{
		{Name: "good"},
		{Name: "revision-2024-11-05", steps: on("initialize", edited("2025-11-25", "2024-11-05"))},
		{Name: "revision-2024-10-07", steps: on("initialize", edited("2025-11-25", "2024-10-07"))},
		{Name: "no-capabilities", steps: on("initialize", edited(`{"tools":{}}`, `{}`))},
		{Name: "id-as-string", steps: always(func(x *exchange) { edited(`"id":`+string(x.ID), `"id":"`+string(x.ID)+`"`)(x) })},
		{Name: "status-201", steps: always(func(x *exchange) { x.send(http.StatusCreated, "application/json", "["+x.answer()+"]") })},
		{Name: "status-201-stream", steps: always(func(x *exchange) { x.send(http.StatusCreated, "text/event-stream", "data: "+x.answer()+"\n\n") })},
		{Name: "odd-content-type", steps: always(func(x *exchange) { x.send(http.StatusOK, "Application/JSON;charset=UTF-8;", "\ufeff"+x.answer()) })},
		{Name: "events-that-are-not-json", steps: always(streamed("data: connected\n\ndata: \n\ndata: {\"type\":\"ping\"}\n\ndata: $\n\ndata: [DONE]\n\n"))},
		{Name: "repeated-keys", steps: always(edited(`"result":{`, `"jsonrpc":"2.0","result":{"x":1,"x":2,`))},
		{Name: "latin-1", steps: always(edited(`"result":{`, "\"result\":{\"x\":\"caf\xe9\","))},
		{Name: "own-result-type", steps: on(call, edited(`"content"`, `"resultType":"table","content"`))},
		{Name: "notification-answered", steps: on("notifications/initialized", func(x *exchange) { x.send(http.StatusOK, "text/plain", "OK") })},
		{Name: "session-id-with-a-space", steps: on("initialize", func(x *exchange) {
			x.issue("a "+x.w.Header().Get("Mcp-Session-Id"), x.session)
			edited("", "")(x)
		})},
		{Name: "session-id-renewed", steps: on(list, func(x *exchange) {
			x.issue(x.r.Header.Get("Mcp-Session-Id")+"+", x.session)
			edited("", "")(x)
		})},
		{Name: "notification-is-an-unknown-method", steps: on("notifications/initialized", func(x *exchange) {
			x.send(http.StatusOK, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"no"}}`)
		})},
		{Name: "notification-opens-a-stream", steps: on("notifications/initialized", leftOpen(func(x *exchange) { x.stream(": hello\n\n") }))},
		{Name: "stream-left-open", steps: always(leftOpen(streamed("data: $\n\n")))},
		{Name: "id-as-float", steps: always(func(x *exchange) { edited(`"id":`+string(x.ID), `"id":`+string(x.ID)+`.0`)(x) })},
		{Name: "padded-to-keep-alive", steps: always(edited(`{`, " \n \n{"))},
		{Name: "odd-framing", steps: always(streamed("\ufeff:hi\revent:endpoint\rdata:/x\r\rid:\r\nevent:message\r\ndata:\r\ndata:$\r\n\r\n"))},
		{Name: "answered-twice", steps: always(streamed(`data: {"jsonrpc":"2.0","id":99,"result":{}}` + "\n\ndata: $\n\ndata: $\n\n"))},
		{Name: "own-progress-token", steps: on(call, streamed(
			`data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"mine"}}`+"\n\ndata: $\n\n"))},
		{Name: "result-of-2024-10-07", steps: on(call, edited(`"content"`, `"toolResult"`))},
		{Name: "early-hints", steps: always(func(x *exchange) {
			x.w.WriteHeader(http.StatusEarlyHints)
			edited("", "")(x)
		})},
		{Name: "deflate-unasked", steps: always(deflated)},
		{Name: "polled-20-times", steps: map[string]step{call: startPolling, http.MethodGet: poll}},
		{Name: "answers-on-the-get-stream", steps: map[string]step{list: answerAside, call: answerAside, http.MethodGet: streamAside}},
		{Name: "null-error", JudgeFails: true, steps: always(edited(`"result"`, `"error":null,"result"`))},
		{Name: "no-jsonrpc", JudgeFails: true, Broken: true, steps: always(edited(`"jsonrpc":"2.0",`, ""))},
		{Name: "unknown-revision", JudgeFails: true, Broken: true, steps: on("initialize", edited("2025-11-25", "1.0"))},
	}
}

func leftOpen(first step) step {
	return func(x *exchange) {
		first(x)
		<-x.r.Context().Done()
	}
}

func deflated(x *exchange) {
	var packed strings.Builder
	packer := zlib.NewWriter(&packed)
	_, _ = io.WriteString(packer, x.answer())
	_ = packer.Close()
	x.w.Header().Set("Content-Encoding", "deflate")
	x.send(http.StatusOK, "application/json", packed.String())
}

func startPolling(x *exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.pending = x.answer()
	x.stream("id: 1\nretry: 1\ndata:\n\n")
}

func poll(x *exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch last, err := strconv.Atoi(x.r.Header.Get("Last-Event-ID")); {
	case err != nil:
		x.w.WriteHeader(http.StatusMethodNotAllowed)
	case last < 20:
		x.stream(fmt.Sprintf("id: %d\ndata:\n\n", last+1))
	default:
		x.stream("data: " + x.pending + "\n\n")
	}
}

// answerAside loses its answer if no GET stream is open.
func answerAside(x *exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	select {
	case x.aside <- x.answer():
	default:
	}
	x.w.WriteHeader(http.StatusAccepted)
}

func streamAside(x *exchange) {
	answers := make(chan string, 8)
	replace := func(old, replacement chan string) bool {
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.aside != old {
			return false
		}
		x.aside = replacement
		return true
	}
	if !replace(nil, answers) {
		x.w.WriteHeader(http.StatusConflict)
		return
	}
	defer replace(answers, nil)
	for x.stream(""); ; {
		select {
		case answer := <-answers:
			x.write("data: " + answer + "\n\n")
		case <-x.r.Context().Done():
			return
		}
	}
}

func listings() []*Server {
	withCursor := func(cursor string) step { return edited(`{"tools"`, `{"nextCursor":`+cursor+`,"tools"`) }
	return []*Server{
		{Name: "one-cursor-for-ever", steps: on(list, withCursor(`"again"`))},
		{Name: "one-page-for-ever", steps: on(list, func(x *exchange) { withCursor(`"` + x.Params.Cursor + `x"`)(x) })},
		{Name: "empty-pages-for-ever", steps: on(list, func(x *exchange) {
			if x.Params.Cursor == "" {
				withCursor(`"x"`)(x)
			} else {
				edited(`{"tools"`, `{"nextCursor":"`+x.Params.Cursor+`x","tools":[],"other"`)(x)
			}
		})},
		{Name: "empty-cursor", steps: on(list, withCursor(`""`))},
		{Name: "null-cursor", JudgeFails: true, steps: on(list, withCursor(`null`))},
		{Name: "null-title", JudgeFails: true, steps: on(list, edited(`"description"`, `"title":null,"annotations":null,"description"`))},
	}
}

// argument is a server whose tool has the one argument a.
func argument(name, schema, valid, invalid, unenforced string) *Server {
	s := &Server{Name: name, Schema: `{"type":"object","properties":{"a":` + schema + `}}`, Arguments: `{"a":` + valid + `}`, Unenforced: unenforced}
	if invalid != "" {
		s.Invalid = `{"a":` + invalid + `}`
	}
	return s
}

func declaring(dialect string, s *Server) *Server {
	s.Schema = strings.Replace(s.Schema, "{", `{"$schema":"`+dialect+`",`, 1)
	return s
}

func schemas() []*Server {
	return []*Server{
		argument("boolean-exclusive-minimum", `{"minimum":0,"exclusiveMinimum":true}`, `1`, `0`, ""),
		argument("tuple", `{"items":[{"type":"string"}],"additionalItems":false}`, `["x"]`, `["x",1]`, ""),
		argument("nullable", `{"type":"string","enum":["x"],"nullable":true}`, `null`, `"y"`, ""),
		argument("format", `{"type":"string","format":"date-time"}`, `"tomorrow"`, `1`, ""),
		argument("required-true", `{"type":"string","required":true}`, `"x"`, `1`, ""),
		argument("upper-case-type", `{"type":"STRING"}`, `"x"`, `1`, ""),
		argument("python-type", `{"type":"int","maximum":5}`, `1`, `6`, `"type"`),
		argument("dangling-reference", `{"$ref":"#/components/schemas/Gone"}`, `1`, ``, "leads nowhere"),
		argument("reference-to-itself", `{"$ref":"#/properties/a","type":"string"}`, `"x"`, `1`, "back to itself"),
		argument("pattern-between-slashes", `{"type":"string","pattern":"/^x$/"}`, `"x"`, `1`, "slashes"),
		argument("required-and-forbidden", `{"required":["b"],"additionalProperties":false}`, `{"b":1}`, `{}`, "forbids"),
		argument("largest-numbers", `{"maximum":1.7976931348623157E+308,"minimum":-9223372036854775808,"maxLength":1e19}`, `1`, `-1e19`, ""),
		argument("own-id-as-reference", `{"$id":"Node","type":"array","items":{"$ref":"Node"}}`, `[[]]`, `[1]`, ""),
		argument("lookahead", `{"type":"string","pattern":"^(?!x)"}`, `"y"`, `1`, "pattern"),
		argument("half-a-surrogate-pair", `{"type":"string","description":"cut \ud83d"}`, `"x"`, `1`, ""),
		declaring("http://json-schema.org/draft-04/schema#", argument("draft-04", `{"id":"a","maximum":5,"exclusiveMaximum":false}`, `5`, `6`, "")),
		declaring("https://json-schema.org/draft/2019-09/schema", argument("draft-2019", `{"$recursiveRef":"#"}`, `{}`, `1`, "")),
		declaring("https://example.com/dialect", argument("unknown-dialect", `{"type":"string"}`, `"x"`, `1`, "")),
		{Name: "required-null", JudgeFails: true, Schema: `{"type":"object","properties":{},"required":null}`},
		{Name: "properties-as-php-writes-them", JudgeFails: true, Schema: `{"type":"object","properties":[]}`},
	}
}
