package worker

import (
	"context"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/call/caller"
)

// invoke makes one RPC that is safe to repeat.
func invoke[Request, Response any](
	ctx context.Context, c *Client, rpc func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (Response, error) {
	var response Response
	err := c.retry(ctx, func() (err error) {
		response, err = rpc(ctx, request)
		return err
	})
	return response, err
}

// retry repeats try while Lumen itself cannot answer. It returns nil or an *Error.
func (c *Client) retry(ctx context.Context, try func() error) error {
	var cutShort bool
	err := caller.Retry(ctx, c.retryFor, func() error {
		err := try()
		if cutShort = err != nil && (ctx.Err() != nil || c.life.Err() != nil); cutShort {
			return nil
		}
		return err
	})
	switch {
	case cutShort && c.life.Err() != nil:
		return context.Cause(c.life)
	case cutShort:
		return interrupted(ctx)
	case err == nil:
		return nil
	}
	failure := requestError(err)
	if ctx.Err() != nil {
		failure.cause = ctx.Err()
	}
	return failure
}
