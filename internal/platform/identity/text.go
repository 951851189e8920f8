package identity

import (
	"context"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/lumen/lumen/internal/platform/fault"
)

// explain turns gRPC's failure to encode text that is not UTF-8, which it calls internal, into bad input.
func explain(err error, request any) error {
	message, ok := request.(proto.Message)
	if !ok || status.Code(err) != codes.Internal {
		return err
	}
	// Range fails only with what its function returns.
	_ = protorange.Range(message.ProtoReflect(), func(v protopath.Values) error {
		if text, ok := v.Index(-1).Value.Interface().(string); ok && !utf8.ValidString(text) {
			err = fault.Invalid("the request's %s is not valid UTF-8, so nothing was sent; "+
				"check the encoding of the terminal or file that it came from", v.Path[1:].String()[1:])
			return protorange.Terminate
		}
		return nil
	})
	return err
}

func explainUnary(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	return explain(invoke(ctx, method, request, reply, conn, options...), request)
}

func explainStream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return explainedStream{stream}, nil
}

type explainedStream struct{ grpc.ClientStream }

func (s explainedStream) SendMsg(m any) error { return explain(s.ClientStream.SendMsg(m), m) }
