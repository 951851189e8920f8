// Package sloppy is a table of MCP servers that bend the protocol or JSON Schema as real ones do. The egress tests
// hold Lumen to it, and the conformance tests have the official TypeScript client judge it.
package sloppy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// Server has one tool, "act". Where its fields are zero it behaves well.
type Server struct {
	// Name is also the path of its URL.
	Name string
	// Schema is the tool's input schema. It takes Arguments, and refuses Invalid if that is set.
	Schema, Arguments, Invalid string
	// Unenforced is a word of what the reviewer is told, or empty if they are told nothing.
	Unenforced string
	// JudgeFails marks a server that the TypeScript client cannot use, and Broken one that Lumen cannot use either.
	JudgeFails, Broken bool

	// steps replace its answers, by JSON-RPC method or by GET.
	steps map[string]step

	calls, sessions atomic.Int32
	state           sync.Map // of *session, by ID
}

// Result is the text in the answer of every call.
const Result = "it is done"

const toolResult = `{"content":[{"type":"text","text":"` + Result + `"}]}`

// Calls returns how many calls the server has received.
func (s *Server) Calls() int { return int(s.calls.Load()) }

// Call returns valid arguments.
func (s *Server) Call() string { return cmp.Or(s.Arguments, "{}") }

type step func(*exchange)

// session is what the server remembers of one client.
type session struct {
	mu sync.Mutex
	// pending is the answer that a resumed stream is to give.
	pending string
	// aside takes the answers for the GET stream, while one is open.
	aside chan string
}

type exchange struct {
	*Server
	*session
	w http.ResponseWriter
	r *http.Request

	ID     json.RawMessage
	Method string
	Params struct{ Cursor string }
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Server: s, w: w, r: r, Method: r.Method}
	if r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(x) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	id := r.Header.Get("Mcp-Session-Id")
	if x.Method == "initialize" {
		x.issue(fmt.Sprint("session", s.sessions.Add(1)), &session{})
	} else if known, ok := s.state.Load(id); ok {
		x.session = known.(*session)
	} else {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	if x.Method == "tools/call" {
		s.calls.Add(1)
	}
	switch step := s.steps[x.Method]; {
	case step != nil:
		step(x)
	case x.ID != nil:
		x.send(http.StatusOK, "application/json", x.answer())
	case r.Method == http.MethodPost:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

// issue gives a session an ID, in place of the one that it had.
func (x *exchange) issue(id string, to *session) {
	x.state.Delete(cmp.Or(x.w.Header().Get("Mcp-Session-Id"), x.r.Header.Get("Mcp-Session-Id")))
	x.state.Store(id, to)
	x.session = to
	x.w.Header().Set("Mcp-Session-Id", id)
}

// answer is the response that a good server would give.
func (x *exchange) answer() string {
	result := toolResult
	switch x.Method {
	case "initialize":
		result = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sloppy","version":"1"}}`
	case "tools/list":
		result = `{"tools":[{"name":"act","description":"Acts.","inputSchema":` + cmp.Or(x.Schema, `{"type":"object"}`) + `}]}`
	}
	return `{"jsonrpc":"2.0","id":` + string(x.ID) + `,"result":` + result + `}`
}

func (x *exchange) send(status int, contentType, body string) {
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(status)
	x.write(body)
}

func (x *exchange) write(text string) {
	_, _ = io.WriteString(x.w, text)
	_ = http.NewResponseController(x.w).Flush()
}

func (x *exchange) stream(text string) { x.send(http.StatusOK, "text/event-stream", text) }

// Handler serves each server under its name.
func Handler(servers []*Server) http.Handler {
	mux := http.NewServeMux()
	for _, s := range servers {
		mux.Handle("/"+s.Name, s)
	}
	return mux
}

// edited answers well, but for one replacement in the text.
func edited(old, replacement string) step {
	return func(x *exchange) {
		x.send(http.StatusOK, "application/json", strings.Replace(x.answer(), old, replacement, 1))
	}
}

// streamed answers with a stream in which $ stands for the answer.
func streamed(text string) step {
	return func(x *exchange) { x.stream(strings.ReplaceAll(text, "$", x.answer())) }
}

func on(method string, s step) map[string]step { return map[string]step{method: s} }

func always(s step) map[string]step {
	return map[string]step{"initialize": s, "tools/list": s, "tools/call": s}
}
