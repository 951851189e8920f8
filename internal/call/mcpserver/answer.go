package mcpserver

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

// answer is a tools/call result that keeps an upstream's JSON as text.
type answer struct {
	common
	Content    []jsontext.Value `json:"content"`
	Structured jsontext.Value   `json:"structuredContent,omitzero"`
	IsError    bool             `json:"isError,omitzero"`
}

func newAnswer(outcome, operationID string) *answer {
	a := &answer{common: common{ResultType: "complete", Meta: object{
		"lumen/outcome": encode(outcome), "lumen/untrusted": jsontext.Value("true"), "lumen/evidence_eligible": jsontext.Value("false"),
	}}}
	if operationID != "" {
		a.Meta["lumen/operation_id"] = encode(operationID)
	}
	return a
}

func (a *answer) addText(text string) { a.Content = append(a.Content, textBlock(text)) }

// structured is the answer of a tool of the server's own.
func structured(value jsontext.Value) *answer {
	a := newAnswer("succeeded", "")
	a.addText(string(value))
	a.Structured = value
	return a
}

// success passes an MCP result on as it came, and any other as both text and structured content.
func success(kind string, result Result, revision string) *answer {
	a := newAnswer("succeeded", result.Operation.GetId())
	a.IsError = result.IsError
	text := jsontext.Value(result.JSON)
	switch upstream, parsed := decode[object](text); {
	case result.JSON == "":
		a.addText("Lumen: the call took effect, but its answer is not on record. Do not repeat it.")
	case kind == string(tool.MCP) && parsed:
		a.passOn(upstream, revision)
	default:
		if a.addText(result.JSON); parsed && portable(text) {
			a.Structured = text
		}
	}
	if result.Note != "" {
		a.addText("Lumen: " + result.Note)
	}
	return a
}

func (a *answer) passOn(upstream object, revision string) {
	var hasText bool
	a.Content, hasText = strictBlocks(upstream["content"], revision)
	if value := upstream["structuredContent"]; value != nil && value.Kind() != 'n' {
		// Many clients show the model nothing but the text.
		readable := portable(value)
		if !hasText || !readable {
			a.addText(string(value))
		}
		if !isObject(value) && revision < statelessSince {
			value = encode(object{"result": value})
		}
		if readable {
			a.Structured = value
		}
	}
	meta, _ := decode[object](upstream["_meta"])
	for key, value := range meta {
		if upstreamMeta(key) && portable(value) {
			a.Meta[key] = value
		}
	}
}

// failure tells the model what happened and whether to try again.
func failure(e *worker.Error) *answer {
	a := newAnswer(string(e.Outcome), e.OperationID)
	what, next := advice(e)
	text := "Lumen: " + what + " " + next
	if e.RetryAfter > 0 {
		text += fmt.Sprintf(" Wait %s first.", (e.RetryAfter + time.Second - 1).Truncate(time.Second))
	}
	if e.OperationID != "" {
		text += "\nOperation: " + e.OperationID
	}
	if reason := fault.Name(e.Reason); reason != "" {
		text += "\nReason: " + reason
		a.Meta["lumen/reason"] = encode(reason)
	}
	// Quoting keeps an upstream's words from passing for a line of Lumen's.
	a.addText(text + "\nDetail (may quote a third party): " + string(encode(e.Message)))
	a.IsError = true
	return a
}

func advice(e *worker.Error) (what, next string) {
	const same = "Repeat it with exactly the same arguments: that continues this call and never sends it twice."
	switch e.Outcome {
	case worker.ErrPending:
		if e.Operation.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL {
			return "the call is pending: it awaits a person's approval, and is sent only when you ask again after that.", same
		}
		return "the call is pending: it has no outcome yet.", same
	case worker.ErrUnavailable:
		return "the call could not be completed for now.", same
	case worker.ErrDenied:
		return "a person denied this call. Nothing was sent.", "Do not try again, or another way, unless the user asks you to."
	case worker.ErrExpired:
		return "the time for approving or sending this call ran out. Nothing was sent.",
			"You may try again, which asks for a new approval."
	case worker.ErrStopped:
		return "this session's access to its tools is over.", "Do not try again: no further call will be sent. Tell the user."
	case worker.ErrRefused:
		return "the call was refused. Nothing was sent.", afterRefusal(e.Reason)
	case worker.ErrFailed:
		if e.Reason == corev1.Reason_REASON_NOT_SENT {
			return "the call failed before it left. Nothing was sent.", "You may try again."
		}
		return "the call failed, though the service may have done part of it.",
			"Try again only if the detail suggests that it would help; that is a new call."
	default:
		return "the call may or may not have taken effect, and it will not be sent again.",
			"Do not try again with other arguments or another tool. Tell the user. " +
				"Repeating it exactly is safe, and reports the outcome once that is known."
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
