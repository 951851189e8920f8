package httpapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
)

// Exchange is one request and its answer.
type Exchange struct {
	// Link holds a connection that nothing replays on.
	Link *upstream.Link
	// Timeout is the tool's own, if it has one.
	Timeout time.Duration
	// Clean, if set, edits all that is kept of the answer.
	Clean func([]byte) []byte
	// Unauthorized, if set, explains a 401.
	Unauthorized func() *fault.Error
}

// Send sends req once.
func (e Exchange) Send(ctx context.Context, req *http.Request) dispatch.Outcome {
	resp, err := e.Link.Do(upstream.AllowSilence(ctx, e.Timeout), req)
	if err != nil {
		return upstream.Unanswered(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized && e.Unauthorized != nil {
		return dispatch.Failed(e.Unauthorized())
	}
	if outcome, ok := withoutResult(e.Link.Host(), req.Method, resp); ok {
		return outcome
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return upstream.Unanswered(err)
	}
	contentType := []byte(resp.Header.Get("Content-Type"))
	if e.Clean != nil {
		contentType, body = e.Clean(contentType), e.Clean(body)
	}
	return answered(e.Link.Host(), resp.StatusCode, string(contentType), body)
}
