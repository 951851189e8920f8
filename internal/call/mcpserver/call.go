package mcpserver

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/backoff"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	progressInterval = 5 * time.Second
	// smallAnswerBytes is what requestBytes has paid for already.
	smallAnswerBytes = 4 << 10
)

// callTool answers one tools/call.
func (s *Server) callTool(x *exchange) {
	tools, err := x.session.Tools(x.ctx)
	if errors.Is(err, ErrUnauthorized) {
		x.fail(err)
		return
	}
	if err != nil {
		x.reply(failure(asError(err)))
		return
	}
	t, text := tools.byName[x.Params.Name], x.Params.Arguments
	if t == nil && x.session.Options().Search {
		var local *answer
		if t, text, local = tools.search(x); local != nil {
			x.reply(local)
			return
		}
	}
	if t == nil {
		x.fail(refusal(invalidParams, "unknown tool %.200q; list the tools again", x.Params.Name))
		return
	}
	arguments, err := t.arguments(text)
	var call Call
	if err == nil {
		call, err = x.session.Join(x.ctx, t, arguments, x.name)
	}
	if err != nil {
		x.reply(failure(asError(err)))
		return
	}
	s.attend(x, t, call)
}

// asError classifies an error that stopped a call before the ledger saw it.
func asError(err error) *worker.Error {
	_, err = worker.OutcomeOf(nil, err)
	e, _ := errors.AsType[*worker.Error](err)
	return e
}

// outcome is how far a request took its call.
type outcome struct {
	result  Result
	failure *worker.Error
}

func (o outcome) pending() bool { return o.failure != nil && o.failure.Outcome == worker.ErrPending }

// final reports whether the same request, made again, is a new call. An ambiguous call stays uncollected, so that
// asking again learns how it was settled.
func (o outcome) final() bool {
	return o.failure == nil || !o.pending() && o.failure.Outcome != worker.ErrUnavailable && o.failure.Outcome != worker.ErrAmbiguous
}

// attend keeps the client informed while drive runs, and answers it. drive outlasts it if the client leaves, or its
// wait runs out, during a send.
func (s *Server) attend(x *exchange, t *Tool, call Call) {
	if !s.calls.TryRLock() {
		x.reply(failure(&worker.Error{Outcome: worker.ErrUnavailable, Message: "the server is stopping"}))
		return
	}
	outcomes := make(chan outcome)
	x.users.Add(1)
	go func() {
		defer s.calls.RUnlock()
		defer x.release()
		s.drive(x, call, outcomes)
	}()

	var giveUp <-chan time.Time
	if wait := x.session.Options().Wait; wait > 0 {
		giveUp = time.After(wait)
	}
	latest := &worker.Error{Outcome: worker.ErrPending, Message: "the call is under way"}
	for tick, reports := time.Tick(progressInterval), 1; ; reports++ {
		select {
		case <-x.ctx.Done():
			return
		case <-giveUp:
			x.reply(failure(latest))
			return
		case <-tick:
		case o, more := <-outcomes:
			if !more {
				x.reply(failure(latest))
				return
			}
			// The ledger records and shows operations only for a live session.
			x.checked = x.checked || o.failure == nil || o.failure.Operation != nil
			if !o.pending() {
				x.deliver(t, call, o)
				return
			}
			latest = o.failure
		}
		x.progress(reports, latest.Operation)
	}
}

// drive takes a call to its outcome, and reports each state on the way. It starts a send only while the client is
// asking, and never interrupts one because the client has gone.
func (s *Server) drive(x *exchange, call Call, outcomes chan<- outcome) {
	defer close(outcomes)
	asking, cancel := context.WithCancel(x.ctx)
	defer cancel()
	defer context.AfterFunc(s.serving, cancel)()
	report := func(o outcome) bool {
		select {
		case outcomes <- o:
			return true
		case <-x.ctx.Done():
			if !o.pending() {
				call.Release()
			}
			return false
		}
	}
	for asking.Err() == nil {
		result, err := call.Try(s.sending)
		o := outcome{result: result}
		o.failure, _ = errors.AsType[*worker.Error](err)
		if size := len(result.JSON); size > smallAnswerBytes {
			if busy := x.hold(size); busy != nil {
				// The ledger has the answer, so it can wait there for room.
				call.Release()
				backoff.Sleep(asking, asError(busy).RetryAfter)
				continue
			}
		}
		// An approved call was not sent by the adapter's choice, and there is no event to wait for.
		if !report(o) || !o.pending() || o.failure.Operation.GetState() == corev1.OperationState_OPERATION_STATE_APPROVED {
			return
		}
		if err := call.Wait(asking, o.failure.Operation); err != nil {
			if asking.Err() == nil {
				report(outcome{failure: asError(err)})
			}
			return
		}
		report(outcome{failure: &worker.Error{Outcome: worker.ErrPending, Message: "the call is under way", OperationID: o.failure.OperationID}})
	}
}

func (x *exchange) deliver(t *Tool, call Call, o outcome) {
	var a *answer
	if o.failure != nil {
		a = failure(o.failure)
	} else {
		a = success(t.Kind, o.result, x.revision)
	}
	if !o.final() {
		call.Release()
		x.reply(a)
		return
	}
	call.Deliver(x.ctx, func() bool { return x.ctx.Err() == nil && x.reply(a) })
}

// progress keeps a client that asked for it informed and its timer fresh, and any other's connection alive.
func (x *exchange) progress(count int, op *corev1.Operation) {
	token := x.Params.Meta.ProgressToken
	if !isID(token) {
		x.out.notify(nil)
		return
	}
	text := "Waiting for the tool's answer."
	if op.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL {
		text = "Waiting for a person to approve operation " + op.GetId() + "."
	}
	x.out.notify(notification("notifications/progress",
		encode(object{"progressToken": token, "progress": encode(count), "message": encode(text)})))
}

// arguments returns what a client sent as the frozen schema spells it.
func (t *Tool) arguments(text jsontext.Value) (tool.Arguments, error) {
	if text.Kind() == 'n' {
		text = nil
	}
	arguments, err := tool.ParseArguments(string(text))
	if err != nil {
		return "", err
	}
	restored, err := t.shown().Restore([]byte(arguments))
	if err != nil {
		return "", invalidArguments("%v", err)
	}
	if string(restored) == string(arguments) {
		return arguments, nil
	}
	return tool.ParseArguments(string(restored))
}
