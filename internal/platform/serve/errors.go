package serve

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel/trace"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// errorMapper turns whatever ends a handler, a panic too, into what its
// caller may be told.
type errorMapper struct{ s *Server }

func (m errorMapper) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (response connect.AnyResponse, err error) {
		c := ctx.Value(callKey{}).(*call)
		defer m.conclude(ctx, c, &err)
		// A caller could hold a request's body back until its access is gone.
		if refusal := m.s.review(c, time.Now()); refusal != nil {
			return nil, unstarted(refusal)
		}
		return next(ctx, request)
	}
}

func (m errorMapper) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) (err error) {
		defer m.conclude(ctx, ctx.Value(callKey{}).(*call), &err)
		return next(ctx, conn)
	}
}

func (errorMapper) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

// conclude must be deferred directly, to recover.
func (m errorMapper) conclude(ctx context.Context, c *call, err *error) {
	if value := recover(); value != nil {
		*err = fault.From(fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
	} else if revoked, ok := errors.AsType[*fault.Error](context.Cause(ctx)); ok {
		*err = revoked
	} else if c.unread != nil {
		*err = c.unread
	}
	if *err == nil {
		c.outcome = outcomeOK
		return
	}
	if connect.CodeOf(*err) == connect.CodeUnimplemented && !fault.Is(*err) {
		return
	}
	failure := classify(ctx, *err)
	c.outcome = fault.Name(failure.Reason)
	m.s.logFailure(ctx, c, failure)
	*err = failure.Connect()
}

// classify adds to fault.From the errors of Connect's own streams.
func classify(ctx context.Context, err error) *fault.Error {
	if fault.Is(err) {
		return fault.From(err)
	}
	if ctx.Err() != nil {
		return fault.From(ctx.Err())
	}
	if e, ok := errors.AsType[*connect.Error](err); ok {
		switch e.Code() {
		case connect.CodeResourceExhausted:
			return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "%s; send smaller messages", e.Message())
		case connect.CodeInvalidArgument:
			return fault.Invalid("a message of the stream cannot be read: %s", e.Message())
		case connect.CodeCanceled, connect.CodeDeadlineExceeded:
			return fault.From(context.Canceled)
		}
	}
	return fault.From(err)
}

// logFailure leaves out the message, which may quote the request.
func (s *Server) logFailure(ctx context.Context, c *call, failure *fault.Error) {
	level, cause := slog.LevelDebug, failure.Unwrap()
	switch {
	case failure.Reason == corev1.Reason_REASON_INTERNAL:
		level = slog.LevelError
	case failure.Reason == corev1.Reason_REASON_UNAVAILABLE && cause != nil:
		level = slog.LevelWarn
	}
	if !s.Log.Enabled(ctx, level) || (level == slog.LevelWarn && !s.noise.Allow()) {
		return
	}
	attrs := []slog.Attr{slog.String("method", c.route.name), slog.String("caller", c.caller.ID), slog.String("reason", c.outcome)}
	if cause != nil {
		attrs = append(attrs, slog.String("error", cause.Error()))
	}
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		attrs = append(attrs, slog.String("trace_id", span.TraceID().String()))
	}
	s.Log.LogAttrs(ctx, level, "call failed", attrs...)
}

// transportLog takes net/http's complaints, which are mostly of handshakes.
func (s *Server) transportLog() *log.Logger { return log.New(transportWriter{s}, "", 0) }

type transportWriter struct{ s *Server }

func (w transportWriter) Write(p []byte) (int, error) {
	line, level := strings.TrimSpace(string(p)), slog.LevelWarn
	if strings.HasSuffix(line, ": EOF") {
		level = slog.LevelDebug // A TCP probe.
	}
	if w.s.Log.Enabled(context.Background(), level) && w.s.noise.Allow() {
		w.s.Log.Log(context.Background(), level, "connection failed", "error", line)
	}
	return len(p), nil
}
