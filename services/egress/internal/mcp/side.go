package mcp

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
)

const maxSideTries = 8

// sideStream serves a server that accepts a request with 202 and answers it on the session's GET stream. The
// specification forbids that, and clients that keep such a stream open never notice.
type sideStream struct {
	// needed is set once the server has done so. From then on the stream is opened before each request.
	needed atomic.Bool
	// turn is held with the stream, since a server allows a session only one.
	turn chan struct{}
}

// aside looks on the GET stream for the answer to an accepted request. If there is no such stream, it fails as given.
func (w *wait) aside(ctx context.Context, failure error) (*message, error) {
	s := w.session
	if w.side == nil && s.revision != "" && s.revision != stateless {
		if w.side = s.openSide(ctx); w.side != nil && !s.side.needed.Swap(true) && w.method != methodCall {
			return nil, errAnsweredAside
		}
	}
	if w.side == nil {
		return nil, failure
	}
	return w.inStream(ctx, w.side)
}

func (w *wait) close() {
	if w.side != nil {
		w.side.Close()
	}
}

// openSide returns the session's GET stream, or nil if the server has none.
func (s *Session) openSide(ctx context.Context) io.ReadCloser {
	select {
	case s.side.turn <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	release := func() { cancel(); <-s.side.turn }
	// The server answers 409 until it has noticed that the last stream is closed.
	pause := backoff.Backoff{First: 20 * time.Millisecond, Max: time.Second}
	for range maxSideTries {
		resp, err := s.endpoint.Fetch(ctx, s.streamRequest())
		if err != nil {
			break
		}
		if resp.StatusCode == http.StatusOK && mediaType(resp) == "text/event-stream" {
			return &sideBody{resp.Body, release}
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusConflict || !pause.Wait(ctx) {
			break
		}
	}
	release()
	return nil
}

type sideBody struct {
	io.ReadCloser
	release func()
}

// Close cancels first, which ends the connection without waiting for the stream.
func (b *sideBody) Close() error {
	b.release()
	return b.ReadCloser.Close()
}

func (s *Session) streamRequest() *http.Request {
	req := s.newRequest(http.MethodGet, nil)
	req.Header.Set("Accept", "text/event-stream")
	return req
}
