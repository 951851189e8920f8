// Package fault is Lumen's one error type, and the one mapping between it and
// RPC status codes.
package fault

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Error is a failure that a caller may be told of. Its message names the cause
// and the next step; the inner error is for the log alone.
type Error struct {
	Reason   corev1.Reason
	Message  string
	Metadata map[string]string
	inner    error
}

// Keys of Error.Metadata.
const (
	// OperationID names the operation that a failed call left approved.
	OperationID = "operation_id"
	// RetryAfter is how long to wait, as time.Duration writes it.
	RetryAfter = "retry_after"
)

// New returns an Error with a formatted message.
func New(reason corev1.Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns the Error for a missing or malformed request field.
func Invalid(format string, args ...any) *Error {
	return New(corev1.Reason_REASON_INVALID_REQUEST, format, args...)
}

// NotFound returns the Error for an ID that is absent or another workspace's.
func NotFound(format string, args ...any) *Error {
	return New(corev1.Reason_REASON_NOT_FOUND, format, args...)
}

// Because returns a copy of e that wraps inner.
func (e *Error) Because(inner error) *Error {
	c := *e
	c.inner = inner
	return &c
}

// With returns a copy of e with one more item of metadata.
func (e *Error) With(key, value string) *Error {
	c := *e
	c.Metadata = map[string]string{}
	maps.Copy(c.Metadata, e.Metadata)
	c.Metadata[key] = value
	return &c
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the inner error.
func (e *Error) Unwrap() error { return e.inner }

// ReasonOf returns the reason of any error, local or from an RPC.
func ReasonOf(err error) corev1.Reason {
	if err == nil {
		return corev1.Reason_REASON_UNSPECIFIED
	}
	return From(err).Reason
}

// Is reports whether err is a local Error, as opposed to an unexplained failure.
func Is(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

const namePrefix = "REASON_"

// Name returns a reason as ErrorInfo, logs and the database spell it, such as
// "TOOL_REVOKED". The unspecified reason is the empty string.
func Name(reason corev1.Reason) string {
	if reason == corev1.Reason_REASON_UNSPECIFIED {
		return ""
	}
	return strings.TrimPrefix(reason.String(), namePrefix)
}

// ReasonNamed is the inverse of Name.
func ReasonNamed(name string) corev1.Reason {
	return corev1.Reason(corev1.Reason_value[namePrefix+name])
}
