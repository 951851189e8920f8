package fault

import (
	"cmp"
	"context"
	"errors"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const domain = "lumen"

// From returns err as an Error: itself, what a gRPC status carried, or else an
// internal fault that keeps err's text from the caller.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return interrupted(err)
	}
	if s, ok := status.FromError(err); ok {
		return fromStatus(s, err)
	}
	return internal(err)
}

func fromStatus(s *status.Status, err error) *Error {
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == domain {
			// A newer release's reason must not read as no failure.
			reason := cmp.Or(ReasonNamed(info.GetReason()), corev1.Reason_REASON_INTERNAL)
			return &Error{Reason: reason, Message: s.Message(), Metadata: info.GetMetadata(), inner: err}
		}
	}
	switch s.Code() {
	case codes.Unavailable:
		return New(corev1.Reason_REASON_UNAVAILABLE, "a Lumen service cannot be reached; try again, or run lumen doctor").Because(err)
	case codes.Canceled, codes.DeadlineExceeded:
		return interrupted(err)
	case codes.ResourceExhausted:
		return New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the message is too large: %s", s.Message()).Because(err)
	case codes.Unimplemented:
		return New(corev1.Reason_REASON_INTERNAL, "the service has no such RPC, so it is of an older release or is "+
			"another service; run lumen doctor").Because(err)
	default:
		return internal(err)
	}
}

func interrupted(err error) *Error {
	return New(corev1.Reason_REASON_CANCELLED, "the request was cancelled or ran out of time; repeat it to learn how it stands").Because(err)
}

func internal(err error) *Error {
	return New(corev1.Reason_REASON_INTERNAL, "internal error; the service's log has the cause").Because(err)
}

// Connect returns e as a handler answers it.
func (e *Error) Connect() *connect.Error {
	out := connect.NewError(code(e.Reason), errors.New(e.Message))
	if detail, err := connect.NewErrorDetail(&errdetails.ErrorInfo{Domain: domain, Reason: Name(e.Reason), Metadata: e.Metadata}); err == nil {
		out.AddDetail(detail)
	}
	return out
}

func code(reason corev1.Reason) connect.Code {
	switch reason {
	case corev1.Reason_REASON_UNSPECIFIED, corev1.Reason_REASON_INTERNAL:
		return connect.CodeInternal
	case corev1.Reason_REASON_INVALID_REQUEST, corev1.Reason_REASON_INVALID_ARGUMENTS,
		corev1.Reason_REASON_ARGUMENTS_MISMATCH, corev1.Reason_REASON_DIGEST_MISMATCH,
		corev1.Reason_REASON_PACKAGE_REJECTED, corev1.Reason_REASON_DISCOVERY_REPORT_REJECTED,
		corev1.Reason_REASON_DOCUMENT_REJECTED:
		return connect.CodeInvalidArgument
	case corev1.Reason_REASON_NOT_FOUND:
		return connect.CodeNotFound
	case corev1.Reason_REASON_CAPABILITY_INVALID, corev1.Reason_REASON_CAPABILITY_EXPIRED:
		return connect.CodeUnauthenticated
	case corev1.Reason_REASON_UNKNOWN_IDENTITY, corev1.Reason_REASON_ROLE_DENIED,
		corev1.Reason_REASON_WORKSPACE_DENIED, corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST,
		corev1.Reason_REASON_ADDRESS_REFUSED, corev1.Reason_REASON_EGRESS_DENIED,
		corev1.Reason_REASON_REPOSITORY_NOT_ALLOWED:
		return connect.CodePermissionDenied
	case corev1.Reason_REASON_LIMIT_EXCEEDED, corev1.Reason_REASON_BUDGET_EXHAUSTED,
		corev1.Reason_REASON_BUSY, corev1.Reason_REASON_RATE_LIMITED:
		return connect.CodeResourceExhausted
	case corev1.Reason_REASON_UNAVAILABLE, corev1.Reason_REASON_UPSTREAM_UNREACHABLE,
		corev1.Reason_REASON_UPSTREAM_TIMEOUT:
		return connect.CodeUnavailable
	case corev1.Reason_REASON_CANCELLED:
		return connect.CodeCanceled
	default:
		return connect.CodeFailedPrecondition
	}
}
