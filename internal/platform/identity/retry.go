package identity

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/lumen/lumen/internal/platform/backoff"
)

// gRPC's own retry policy does not serve here. It cannot tell a Lumen service
// that is away from an upstream that is, and it never repeats a call once
// headers have come, which Connect sends with every error.

// Unstarted is the key of error metadata by which a server says that it turned
// a call away before any handler saw it.
const Unstarted = "unstarted"

// With these, a call is given up after about three seconds.
const (
	retries      = 7
	firstPause   = 32 * time.Millisecond
	longestPause = 2 * time.Second
)

type once struct{ grpc.EmptyCallOption }

// Once makes a call report its first failure. It is for a probe, and for a
// caller that repeats the call itself, whose tries would otherwise multiply.
func Once() grpc.CallOption { return once{} }

func retryUnary(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	return retry(ctx, method, options, func() (bool, error) {
		var reached peer.Peer
		err := invoke(ctx, method, request, reply, conn, append(slices.Clip(options), grpc.Peer(&reached))...)
		return reached.Addr != nil, err
	})
}

// retryStream repeats only the opening of a stream, before which nothing is sent.
func retryStream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (stream grpc.ClientStream, err error) {
	err = retry(ctx, method, options, func() (_ bool, err error) {
		stream, err = open(ctx, desc, conn, method, options...)
		return false, err
	})
	return stream, err
}

func retry(ctx context.Context, method string, options []grpc.CallOption, try func() (sent bool, err error)) error {
	left := retries
	if slices.ContainsFunc(options, func(o grpc.CallOption) bool { _, ok := o.(once); return ok }) {
		left = 0
	}
	for pause := (backoff.Backoff{First: firstPause, Max: longestPause}); ; left-- {
		sent, err := try()
		if err == nil || left == 0 || !repeatable(method, sent, err) || !pause.Wait(ctx) {
			return err
		}
	}
}

// repeatable reports whether a Lumen service was away, and the call either
// cannot have run or may run twice.
func repeatable(method string, sent bool, err error) bool {
	s := status.Convert(err)
	if s.Code() != codes.Unavailable {
		return false
	}
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason() == "UNAVAILABLE" && (info.GetMetadata()[Unstarted] != "" || idempotent(method))
		}
	}
	return !sent || idempotent(method)
}

func idempotent(method string) bool {
	name := strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	descriptor, ok := found.(protoreflect.MethodDescriptor)
	if !ok {
		return false
	}
	options, _ := descriptor.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}
