package mcp

import (
	"context"
	"encoding/base64"
	"errors"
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
	id := s.requests.Add(1)
	req := s.request(id, methodCall, `"name":`, quote(name), `,"arguments":`, string(arguments))
	req.GetBody = nil
	if s.revision == stateless {
		req.Header["Mcp-Name"] = []string{headerText(name)}
	}
	resp, err := link.Do(ctx, req) //nolint:bodyclose // answer closes it
	text, err := s.answer(ctx, id, methodCall, resp, err)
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
		IsError bool    `json:"isError"`
		Type    *string `json:"resultType"`
	}
	switch {
	case text.Kind() != '{' || decode(text, &head) != nil:
		return Result{}, s.malformed("the result of tools/call has the wrong shape")
	case head.Type == nil || *head.Type == "complete":
		return Result{JSON: string(text), IsError: head.IsError}, nil
	case *head.Type == "input_required":
		return Result{}, &rejection{why: fault.New(corev1.Reason_REASON_UPSTREAM_UNSUPPORTED,
			"%s wants more input before it finishes the call, and Lumen sends a call only once; give it complete arguments, or use another tool", s.endpoint.Host())}
	}
	return Result{}, s.malformed("its resultType is unknown")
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
