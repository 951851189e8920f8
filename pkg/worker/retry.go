package worker

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// invoke makes one RPC that is safe to repeat.
func invoke[Request, Response any](ctx context.Context, c *Client, rpc func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request) (Response, error) {
	var response Response
	err := c.retry(ctx, func() (err error) {
		response, err = rpc(ctx, request)
		return err
	})
	return response, err
}

// A connection that breaks mid-reply can look like an internal fault, so one is
// repeated, but not for as long as an outage.
const maxInternalRetries = 2

// retry repeats try while Lumen itself cannot answer. It returns nil or an *Error.
func (c *Client) retry(ctx context.Context, try func() error) error {
	var (
		giveUp time.Time
		pause  = newBackoff()
		faults int
	)
	for {
		err := try()
		if err == nil {
			return nil
		}
		if c.life.Err() != nil {
			return context.Cause(c.life)
		}
		if ctx.Err() != nil {
			return interrupted(ctx)
		}
		failure := requestError(err)
		switch failure.Reason {
		case corev1.Reason_REASON_UNAVAILABLE, corev1.Reason_REASON_BUSY, corev1.Reason_REASON_CANCELLED:
		case corev1.Reason_REASON_INTERNAL:
			if faults++; faults > maxInternalRetries {
				return failure
			}
		default:
			return failure
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.retryFor)
		}
		if !time.Now().Before(giveUp) {
			return failure
		}
		if !pause.Wait(ctx) {
			failure.cause = ctx.Err()
			return failure
		}
	}
}

func newBackoff() backoff.Backoff {
	return backoff.Backoff{First: 25 * time.Millisecond, Max: 1600 * time.Millisecond}
}

// singleTry turns off the connection's own retries, which would stack with the client's.
type singleTry struct{ *grpc.ClientConn }

func (c singleTry) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	return c.ClientConn.Invoke(ctx, method, request, reply, append(options, identity.Once())...)
}

func (c singleTry) NewStream(
	ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return c.ClientConn.NewStream(ctx, desc, method, append(options, identity.Once())...)
}

// unconfigured stands in for a service that Config gives no address.
type unconfigured string

func (u unconfigured) Invoke(context.Context, string, any, any, ...grpc.CallOption) error {
	return u.refusal()
}

func (u unconfigured) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, u.refusal()
}

func (u unconfigured) refusal() error {
	return fault.Invalid("the worker has no address for the %s service; add one to its configuration", string(u))
}
