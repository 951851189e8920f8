package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	maxCallsInProgress = 512
	progressInterval   = 5 * time.Second
)

// call answers one tools/call.
func (b *Bridge) call(ctx context.Context, request *mcp.CallToolRequest, t offered) *answer {
	select {
	case b.inProgress <- struct{}{}:
		defer func() { <-b.inProgress }()
	default:
		return failure(&worker.Error{Outcome: worker.ErrUnavailable, Reason: corev1.Reason_REASON_BUSY, Message: "too many calls are in progress"})
	}
	arguments, call, err := parseCall(t.ID, string(request.Params.Arguments))
	if err != nil {
		return failure(&worker.Error{Outcome: worker.ErrRefused, Reason: fault.ReasonOf(err), Message: fault.From(err).Message})
	}
	r, key, repeated, err := b.route(call)
	if err != nil {
		return failure(&worker.Error{Outcome: worker.ErrRefused, Message: err.Error()})
	}

	// asking ends when the client gives up, by a notification or by hanging up.
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	connection := connectionOf(ctx, request)
	defer context.AfterFunc(connection, cancel)()
	defer context.AfterFunc(b.serving, cancel)()
	progress := startProgress(asking, request)
	defer progress.stop()

	result, err := b.drive(asking, r.attempt, worker.Call{Tool: t.ID, Arguments: string(arguments), Key: key}, progress)
	e, failed := errors.AsType[*worker.Error](err)
	if failed && repeated && e.Operation == nil && ranOutOfTime(e) && b.config.Rollover {
		// The next attempt would take the same request for a new call.
		e = &worker.Error{Outcome: worker.ErrAmbiguous, Reason: e.Reason, Message: "its attempt ran out of time before the answer was collected"}
	}
	if asking.Err() == nil && connection.Err() == nil && (!failed || final(e)) {
		if err := r.keys.answered(call, key); err != nil {
			b.config.Log.Warn("cannot forget an answered call", "error", err)
		}
	}
	if !failed {
		b.config.Log.Info("call succeeded", "tool", t.ID, "operation", result.Operation.GetId())
		return success(t.Kind, result, request.Session.InitializeParams())
	}
	b.config.Log.Info("call "+string(e.Outcome), "tool", t.ID, "operation", e.OperationID, "reason", fault.Name(e.Reason))
	if errors.Is(e, worker.ErrStopped) && b.outlives(r, e) {
		return overtaken(e)
	}
	return failure(e)
}

func parseCall(toolID, text string) (tool.Arguments, digest.Digest, error) {
	if text == "null" {
		text = ""
	}
	arguments, err := tool.ParseArguments(text)
	if err != nil {
		return "", digest.Digest{}, err
	}
	call, err := arguments.Digest(toolID)
	return arguments, call, err
}

// route finds the attempt and key of a call: where it is still unanswered, or
// else the current attempt.
func (b *Bridge) route(call digest.Digest) (r *run, key string, repeated bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range append(slices.Clip(b.retired), b.current) {
		if key, ok := r.keys.find(call); ok {
			return r, key, true, nil
		}
	}
	key, err = b.current.keys.take(call)
	return b.current, key, false, err
}

// drive takes a call to its outcome. It starts a send only while the client is
// asking, and never interrupts one because the client has gone.
func (b *Bridge) drive(asking context.Context, attempt *worker.Attempt, call worker.Call, progress *progress) (worker.Result, error) {
	for {
		result, err := attempt.TryCall(b.sending, call)
		pending, ok := errors.AsType[*worker.Error](err)
		if !ok || pending.Outcome != worker.ErrPending {
			return result, err
		}
		switch op := pending.Operation; op.GetState() {
		case corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL:
			b.config.Log.Info("call awaits approval", "tool", call.Tool, "next", "lumen approvals show "+op.GetId())
			progress.say("Waiting for a person to approve operation " + op.GetId() + ".")
		case corev1.OperationState_OPERATION_STATE_APPROVED:
			// The adapter chose not to send it now, and there is no event to wait for.
			return result, err
		}
		if err := attempt.Wait(asking, pending.Operation); err != nil {
			return result, err
		}
		if asking.Err() != nil {
			return result, pending
		}
		progress.set(working)
	}
}

// final reports whether the same request, made again, is a new call. An
// ambiguous one keeps its key, so that asking again learns how it was settled.
func final(e *worker.Error) bool {
	return e.Outcome != worker.ErrPending && e.Outcome != worker.ErrUnavailable && e.Outcome != worker.ErrAmbiguous
}

const working = "Waiting for the tool's answer."

// progress keeps a client that asked for it informed, and its timer fresh.
type progress struct {
	message atomic.Pointer[string]
	notify  func()
	stop    func()
}

func startProgress(ctx context.Context, request *mcp.CallToolRequest) *progress {
	p := &progress{notify: func() {}, stop: func() {}}
	p.set(working)
	token := request.Params.GetProgressToken()
	if token == nil {
		return p
	}
	var (
		mu    sync.Mutex
		count float64
		ticks sync.WaitGroup
	)
	p.notify = func() {
		mu.Lock()
		defer mu.Unlock()
		count++
		// A client that has gone is noticed through ctx.
		_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: *p.message.Load()})
	}
	done := make(chan struct{})
	ticks.Go(func() {
		for tick := time.Tick(progressInterval); ; {
			select {
			case <-tick:
				p.notify()
			case <-done:
				return
			}
		}
	})
	p.stop = func() { close(done); ticks.Wait() }
	return p
}

func (p *progress) set(message string) { p.message.Store(&message) }

func (p *progress) say(message string) {
	p.set(message)
	p.notify()
}
