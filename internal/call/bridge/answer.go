package bridge

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

// answer is a tools/call result that keeps an upstream's JSON as text.
type answer struct {
	mcp.ResultBase
	ResultType string         `json:"resultType"`
	Content    jsontext.Value `json:"content"`
	Structured jsontext.Value `json:"structuredContent,omitempty"`
	IsError    bool           `json:"isError,omitempty"`
}

// Before this revision, structured content must be an object.
const anyStructureSince = "2026-07-28"

func textAnswer(text, outcome, operationID string) *answer {
	a := &answer{ResultType: "complete", Content: encode([]object{{"type": encode("text"), "text": encode(text)}})}
	a.Meta = mcp.Meta{"lumen/outcome": outcome, "lumen/untrusted": true, "lumen/evidence_eligible": false}
	if operationID != "" {
		a.Meta["lumen/operation_id"] = operationID
	}
	return a
}

// success passes an MCP result on as it came, and any other as both text and
// structured content.
func success(kind string, result worker.Result, client *mcp.InitializeParams) *answer {
	id := result.Operation.GetId()
	if result.JSON == "" {
		return textAnswer("Lumen: the call took effect, but its answer is not on record. Do not repeat it.", "succeeded", id)
	}
	var upstream, meta object
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	parsed := json.Unmarshal([]byte(result.JSON), &upstream, lenient) == nil && upstream != nil
	if kind != string(tool.MCP) || !parsed {
		a := textAnswer(result.JSON, "succeeded", id)
		if a.IsError = result.IsError; parsed {
			a.Structured = jsontext.Value(result.JSON)
		}
		return a
	}

	a := textAnswer("", "succeeded", id)
	a.IsError, a.Content, a.Structured = result.IsError, upstream["content"], upstream["structuredContent"]
	if a.Content.Kind() != '[' {
		a.Content = jsontext.Value(`[]`)
	}
	if kind := a.Structured.Kind(); kind == 'n' {
		a.Structured = nil
	} else if len(a.Structured) > 0 && kind != '{' && (client == nil || client.ProtocolVersion < anyStructureSince) {
		a.Structured = encode(object{"result": a.Structured})
	}
	if json.Unmarshal(upstream["_meta"], &meta, lenient) == nil {
		for key, value := range meta {
			// An upstream speaks neither for Lumen nor for this connection.
			if !strings.HasPrefix(key, "lumen/") && !strings.HasPrefix(key, "io.modelcontextprotocol/") && key != "progressToken" {
				a.Meta[key] = value
			}
		}
	}
	return a
}

// failure tells the model what happened and whether to try again.
func failure(e *worker.Error) *answer {
	what, next := advice(e)
	if e.RetryAfter > 0 {
		next += fmt.Sprintf(" Wait %s first.", (e.RetryAfter + time.Second - 1).Truncate(time.Second))
	}
	return toolError(e, what, next)
}

// overtaken is for a call whose attempt stopped and has, or is about to have, a
// successor.
func overtaken(e *worker.Error) *answer {
	what := "the attempt ran out of time before this call had an answer. If it was made before, it may have taken effect then."
	if e.Operation != nil {
		what = "the attempt ran out of time first. Nothing was sent."
	}
	return toolError(e, what, "A new attempt takes its place: you may make the call again.")
}

func toolError(e *worker.Error, what, next string) *answer {
	text := "Lumen: " + what + " " + next
	if e.OperationID != "" {
		text += "\nOperation: " + e.OperationID
	}
	if reason := fault.Name(e.Reason); reason != "" {
		text += "\nReason: " + reason
	}
	// Quoting keeps an upstream's words from passing for a line of Lumen's.
	text += "\nDetail (may quote a third party): " + string(encode(e.Message))
	a := textAnswer(text, string(e.Outcome), e.OperationID)
	a.IsError = true
	if reason := fault.Name(e.Reason); reason != "" {
		a.Meta["lumen/reason"] = reason
	}
	return a
}

func advice(e *worker.Error) (what, next string) {
	const same = "Repeat it with exactly the same arguments: that continues this call and never sends it twice."
	switch e.Outcome {
	case worker.ErrPending:
		return "the call has no outcome yet.", same
	case worker.ErrUnavailable:
		return "the call could not be completed for now.", same
	case worker.ErrDenied:
		return "a person denied this call. Nothing was sent.", "Do not try again, or another way, unless the user asks you to."
	case worker.ErrExpired:
		return "the time for approving or sending this call ran out. Nothing was sent.", "You may try again, which asks for a new approval."
	case worker.ErrStopped:
		return "this session's access to its tools is over.", "Do not try again: no further call will be sent. Tell the user."
	case worker.ErrRefused:
		return "the call was refused. Nothing was sent.", afterRefusal(e.Reason)
	case worker.ErrFailed:
		if e.Reason == corev1.Reason_REASON_NOT_SENT {
			return "the call failed before it left. Nothing was sent.", "You may try again."
		}
		return "the call failed, though the service may have done part of it.", "Try again only if the detail suggests that it would help; that is a new call."
	default:
		return "the call may or may not have taken effect, and it will not be sent again.",
			"Do not try again with other arguments or another tool. Tell the user. Repeating it exactly is safe, and reports the outcome once that is known."
	}
}

func afterRefusal(reason corev1.Reason) string {
	switch reason {
	case corev1.Reason_REASON_INVALID_ARGUMENTS, corev1.Reason_REASON_INVALID_REQUEST:
		return "Correct the arguments and try again."
	case corev1.Reason_REASON_BUDGET_EXHAUSTED:
		return "Do not try again: this session has no calls left. Tell the user."
	default:
		return "Do not try again until the cause has been mended. Tell the user."
	}
}
