package mcp

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const methodCall = "tools/call"

// Call sends one tools/call on link, which sends nothing twice. The error is
// nil if the outcome is a result; Outcome explains any other.
func (s *Session) Call(ctx context.Context, link *upstream.Link, name string, arguments tool.Arguments) (Result, error) {
	send := func(ctx context.Context, req *http.Request) (*http.Response, error) {
		req.GetBody = nil
		if s.revision == stateless {
			req.Header["Mcp-Name"] = []string{headerText(name)}
		}
		return link.Do(ctx, req)
	}
	text, err := s.exchange(ctx, send, methodCall, `"name":`, quote(name), `,"arguments":`, string(arguments))
	if err != nil {
		return Result{}, err
	}
	return s.result(text)
}

// Result is a tool's result, as the server wrote it.
type Result struct {
	JSON    string
	IsError bool
}

func (s *Session) result(text jsontext.Value) (Result, error) {
	var head struct {
		IsError bool           `json:"isError"`
		Type    jsontext.Value `json:"resultType"`
	}
	if text.Kind() != '{' || decode(text, &head) != nil {
		return Result{}, s.malformed("the result of tools/call has the wrong shape")
	}
	kind := "complete"
	if head.Type.Kind() == '"' {
		_ = decode(head.Type, &kind) // it is a string
	}
	switch {
	case kind == "input_required":
		return Result{}, &rejection{why: fault.New(corev1.Reason_REASON_UPSTREAM_UNSUPPORTED,
			"%s wants more input before it finishes the call, and Lumen sends a call only once; give it complete arguments, or use another tool", s.endpoint.Host())}
	case kind != "complete" && s.revision == stateless: // earlier revisions leave the name to the server
		return Result{}, s.malformed("its resultType is unknown")
	}
	return Result{JSON: string(text), IsError: head.IsError}, nil
}

// Outcome returns what the ledger records of a Call.
func Outcome(result Result, err error) dispatch.Outcome {
	if err == nil {
		return dispatch.Succeeded(result.JSON, result.IsError)
	}
	if r, ok := errors.AsType[*rejection](err); ok {
		return dispatch.Failed(r.why).RetryAfter(r.retryAfter)
	}
	return upstream.Unanswered(err)
}

// headerText wraps a name that a header could not carry, or would misread.
func headerText(name string) string {
	const prefix, suffix = "=?base64?", "?="
	if visible(name) && (!strings.HasPrefix(name, prefix) || !strings.HasSuffix(name, suffix)) {
		return name
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(name)) + suffix
}
