package fault

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// received returns a handler's answer as a gRPC client sees it.
func received(answer *connect.Error) error {
	s := &statuspb.Status{Code: int32(answer.Code()), Message: answer.Message()}
	for _, d := range answer.Details() {
		s.Details = append(s.Details, &anypb.Any{TypeUrl: "type.googleapis.com/" + d.Type(), Value: d.Bytes()})
	}
	return status.ErrorProto(s)
}

func TestEveryReasonCrossesTheWireWithoutItsInnerError(t *testing.T) {
	for number := range corev1.Reason_name {
		reason := corev1.Reason(number)
		if ReasonNamed(Name(reason)) != reason {
			t.Errorf("%s is spelt %q", reason, Name(reason))
		}
		if reason == corev1.Reason_REASON_UNSPECIFIED {
			continue
		}
		sent := New(reason, "cause; %s", "next step").With(OperationID, "op_1").Because(errors.New("secret"))
		err := received(sent.Connect())
		if got := From(err); got.Reason != reason || got.Message != "cause; next step" || !maps.Equal(got.Metadata, sent.Metadata) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s arrived as %#v", reason, got)
		}
	}
}

func TestReasonsHaveTheStatusCodesThatClientsActOn(t *testing.T) {
	for reason, want := range map[corev1.Reason]connect.Code{
		corev1.Reason_REASON_WORKSPACE_DENIED:   connect.CodePermissionDenied,
		corev1.Reason_REASON_NOT_FOUND:          connect.CodeNotFound,
		corev1.Reason_REASON_INVALID_ARGUMENTS:  connect.CodeInvalidArgument,
		corev1.Reason_REASON_CAPABILITY_EXPIRED: connect.CodeUnauthenticated,
		corev1.Reason_REASON_BUDGET_EXHAUSTED:   connect.CodeResourceExhausted,
		corev1.Reason_REASON_UNAVAILABLE:        connect.CodeUnavailable,
		corev1.Reason_REASON_TOOL_REVOKED:       connect.CodeFailedPrecondition,
		corev1.Reason_REASON_UNSPECIFIED:        connect.CodeInternal,
	} {
		if got := New(reason, "").Connect().Code(); got != want {
			t.Errorf("%s has the code %s, want %s", reason, got, want)
		}
	}
}

func TestAnyOtherErrorGetsAReasonAndKeepsItsTextForTheLog(t *testing.T) {
	withInfo := func(domain, reason string) error {
		s, err := status.New(codes.FailedPrecondition, "secret").WithDetails(&errdetails.ErrorInfo{Domain: domain, Reason: reason})
		if err != nil {
			t.Fatal(err)
		}
		return s.Err()
	}
	for err, want := range map[error]corev1.Reason{
		errors.New("secret"):                               corev1.Reason_REASON_INTERNAL,
		fmt.Errorf("secret: %w", context.Canceled):         corev1.Reason_REASON_CANCELLED,
		fmt.Errorf("secret: %w", context.DeadlineExceeded): corev1.Reason_REASON_CANCELLED,
		fmt.Errorf("secret: %w", NotFound("absent")):       corev1.Reason_REASON_NOT_FOUND,
		status.Error(codes.Unavailable, "secret"):          corev1.Reason_REASON_UNAVAILABLE,
		status.Error(codes.DeadlineExceeded, "secret"):     corev1.Reason_REASON_CANCELLED,
		status.Error(codes.NotFound, "secret"):             corev1.Reason_REASON_INTERNAL,
		withInfo("example.com", "NOT_FOUND"):               corev1.Reason_REASON_INTERNAL,
	} {
		if got := From(err); got.Reason != want || strings.Contains(got.Message, "secret") || !Is(err) && !errors.Is(got, err) {
			t.Errorf("%v became %#v, want %s", err, got, want)
		}
	}
}

// The unspecified reason is how ReasonOf says that nothing failed.
func TestAReasonFromANewerReleaseIsStillAFailure(t *testing.T) {
	got := From(received(New(corev1.Reason(9999), "cause; next step").Connect()))
	if got.Reason != corev1.Reason_REASON_INTERNAL || got.Message != "cause; next step" || ReasonOf(nil) != corev1.Reason_REASON_UNSPECIFIED {
		t.Errorf("got %#v", got)
	}
}

func TestAnRPCThatTheServiceLacksIsNamedAsTheCause(t *testing.T) {
	if got := From(status.Error(codes.Unimplemented, "")); !strings.Contains(got.Message, "older release") {
		t.Errorf("got %#v", got)
	}
}

func TestWithSetsAnItemOnACopy(t *testing.T) {
	first := Invalid("x").With(RetryAfter, "1s").With(OperationID, "op_1")
	second := first.With(RetryAfter, "2s")
	if first.Metadata[RetryAfter] != "1s" || !maps.Equal(second.Metadata, map[string]string{RetryAfter: "2s", OperationID: "op_1"}) {
		t.Errorf("got %v and %v", first.Metadata, second.Metadata)
	}
}
