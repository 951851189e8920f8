package identity

import (
	"context"
	"math/rand/v2"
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
)

// gRPC's own retry policy does not serve here. It cannot tell a Lumen service
// that is away from an upstream that is, and it never repeats a call once
// headers have come, which Connect sends with every error.

// Unstarted is the key of error metadata by which a server says that it turned
// a call away before any handler saw it.
const Unstarted = "unstarted"

// The pauses double, and add up to about three seconds.
const (
	retries    = 7
	firstPause = 25 * time.Millisecond
)

type once struct{ grpc.EmptyCallOption }

// Once makes a call report its first failure, as a probe should.
func Once() grpc.CallOption { return once{} }

func retryUnary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	for try := 0; ; try++ {
		var reached peer.Peer
		err := invoke(ctx, method, request, reply, conn, append(slices.Clip(options), grpc.Peer(&reached))...)
		if err == nil || !repeatable(method, reached.Addr != nil, err) || !pause(ctx, try, options) {
			return err
		}
	}
}

// retryStream repeats only the opening of a stream, before which nothing is sent.
func retryStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	for try := 0; ; try++ {
		stream, err := open(ctx, desc, conn, method, options...)
		if err == nil || !repeatable(method, false, err) || !pause(ctx, try, options) {
			return stream, err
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

// pause waits before the next try, and reports whether there is to be one.
func pause(ctx context.Context, try int, options []grpc.CallOption) bool {
	if try == retries || slices.ContainsFunc(options, func(o grpc.CallOption) bool { _, ok := o.(once); return ok }) {
		return false
	}
	mean := firstPause << try
	select {
	case <-time.After(mean*3/4 + rand.N(mean/2)):
		return true
	case <-ctx.Done():
		return false
	}
}
