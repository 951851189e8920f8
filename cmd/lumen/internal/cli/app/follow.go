package app

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/backoff"
)

// Follow reads a stream until ctx ends, and opens it again whenever its server
// goes away. A service that was never reached is an error, not a wait.
func Follow[T any](ctx context.Context, open func() (grpc.ServerStreamingClient[T], error), each func(*T) error, notify func(string)) error {
	pause := backoff.Backoff{First: 500 * time.Millisecond, Max: 2 * time.Second}
	for reached, lost := false, false; ; {
		stream, err := open()
		if err == nil {
			if lost {
				notify("reconnected")
			}
			reached, lost = true, false
			err = Drain(stream, each)
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Interrupting is how a follow ends.
		case !reached, err != nil && Describe(err).Code != ExitUnavailable:
			return err
		case !lost:
			notify("the connection was lost; reconnecting")
			lost = true
		}
		pause.Wait(ctx)
	}
}

// Drain passes each message of a stream to each, until the stream ends.
func Drain[T any](stream grpc.ServerStreamingClient[T], each func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = each(message)
		}
		if err != nil {
			return err
		}
	}
}
