package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/egress/internal/sse"
)

const (
	// maxServerRequests bounds the replies that one wait can be made to send, besides one for each second that it lasts.
	maxServerRequests = 128
	// maxEchoBytes bounds a request ID or event ID that is sent back.
	maxEchoBytes = 1024
	// The pause before a stream is resumed, if the server asks for none, and at the least.
	defaultRetry = 250 * time.Millisecond
	leastRetry   = 50 * time.Millisecond
)

// wait is the search for one request's response among a server's messages.
type wait struct {
	session  *Session
	id       uint64
	method   string
	started  time.Time
	side     io.ReadCloser // the GET stream, if it is open
	position sse.Position
	events   int
	replies  int
	// unreadable is why an event was skipped, in case it was the answer.
	unreadable error
}

func (w *wait) inBody(ctx context.Context, resp *http.Response) (*message, error) {
	messages, err := w.session.readBody(resp)
	if err != nil {
		return nil, err
	}
	m, err := w.among(ctx, messages)
	if m == nil && err == nil {
		err = w.session.malformed("it holds no response with the request's ID")
	}
	return m, err
}

// inStream reads a stream, and those that continue it. Resuming asks for what
// the server has already produced, so it runs nothing again. A server may be
// polled for as long as each stream brings a new event.
func (w *wait) inStream(ctx context.Context, stream io.Reader) (*message, error) {
	m, err := w.scan(ctx, stream)
	for fruitless := 0; fruitless < w.session.client.limits.Resumes && w.resumable(err); {
		from := w.position.LastID
		m, err = w.resume(ctx)
		if fruitless++; w.position.LastID != from {
			fruitless = 0
		}
	}
	if w.unreadable != nil && fault.ReasonOf(err) == corev1.Reason_REASON_RESPONSE_LOST {
		return nil, w.unreadable
	}
	return m, err
}

func (w *wait) resumable(err error) bool {
	id := w.position.LastID
	return fault.ReasonOf(err) == corev1.Reason_REASON_RESPONSE_LOST && w.session.revision != stateless &&
		id != "" && len(id) <= maxEchoBytes && httpguts.ValidHeaderFieldValue(id)
}

func (w *wait) resume(ctx context.Context) (*message, error) {
	s := w.session
	if !backoff.Sleep(ctx, max(cmp.Or(w.position.Retry, defaultRetry), leastRetry)) {
		return nil, guard.Interrupted(ctx, "waiting to resume the stream of "+s.endpoint.Host())
	}
	req := s.streamRequest()
	req.Header.Set("Last-Event-ID", w.position.LastID)
	resp, err := s.endpoint.Fetch(ctx, req)
	if err != nil {
		// Whatever became of this request, the one that is waited for did leave.
		if ctx.Err() != nil {
			return nil, guard.Interrupted(ctx, "resuming the stream of "+s.endpoint.Host())
		}
		return nil, w.lost(", and could not be resumed")
	}
	defer resp.Body.Close()
	if status := resp.StatusCode; status/100 != 2 {
		if status < http.StatusInternalServerError && status != http.StatusConflict && status != http.StatusTooManyRequests {
			w.position.LastID = "" // asking again would not change its mind
		}
		return nil, w.lost(", and the server would not resume it")
	}
	return w.scan(ctx, resp.Body)
}

func (w *wait) lost(sequel string) error {
	return fault.New(corev1.Reason_REASON_RESPONSE_LOST, "the stream of %s ended before its answer%s", w.session.endpoint.Host(), sequel)
}

func (w *wait) scan(ctx context.Context, stream io.Reader) (*message, error) {
	s, limits := w.session, w.session.client.limits
	events := sse.NewReader(stream, limits.MessageBytes, w.position)
	for {
		event, err := events.Next()
		w.position = events.Position
		switch {
		case errors.Is(err, io.EOF):
			return nil, w.lost("")
		case errors.Is(err, sse.ErrTooLarge):
			return nil, s.tooLarge()
		case err != nil:
			return nil, err
		}
		messages, err := w.messagesOf(event)
		if err != nil {
			return nil, err
		}
		if m, err := w.among(ctx, messages); m != nil || err != nil {
			return m, err
		}
	}
}

// messagesOf counts an event and reads it. Like other clients, it skips one that is no message, such as "ping".
func (w *wait) messagesOf(event sse.Event) (messages []message, err error) {
	s := w.session
	if len(event.Data) > 0 && (event.Name == "" || event.Name == "message") {
		if messages, err = s.parse(event.Data); fault.ReasonOf(err) == corev1.Reason_REASON_UPSTREAM_MALFORMED {
			w.unreadable, err = err, nil
		}
	}
	// Progress that was asked for is bounded by the call's time and the response's size.
	if len(messages) == 1 && messages[0].isProgressOf(w.id) {
		return messages, nil
	}
	if w.events++; w.events > s.client.limits.Events {
		return nil, fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE,
			"%s sent more than %d events without an answer (--max-events)", s.endpoint.Host(), s.client.limits.Events)
	}
	return messages, err
}

// among returns the response if it is one of messages, and serves those before it.
func (w *wait) among(ctx context.Context, messages []message) (*message, error) {
	for i := range messages {
		switch m := &messages[i]; {
		case m.answers(w.id):
			return m, nil
		case m.Method == nil:
			// A response to something else is no answer.
		case len(m.ID) > 0 && m.ID.Kind() != 'n':
			if err := w.reply(ctx, m); err != nil {
				return nil, err
			}
		case *m.Method == "notifications/tools/list_changed":
			w.session.changes.Add(1)
		}
	}
	return nil, nil
}

// reply answers a ping, and tells the server that Lumen has no other method.
func (w *wait) reply(ctx context.Context, request *message) error {
	s := w.session
	switch w.replies++; {
	case s.revision == stateless:
		return s.malformed("under " + stateless + " a server sends no requests")
	case len(request.ID) > maxEchoBytes || request.ID.Kind() != '"' && request.ID.Kind() != '0':
		return s.malformed("the ID of its request is not a short string or a number")
	case w.replies > maxServerRequests+int(time.Since(w.started).Seconds()):
		return fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "%s sent more than %d requests of its own without an answer", s.endpoint.Host(), maxServerRequests)
	}
	body := `"error":{"code":-32601,"message":"Lumen offers no client capability"}`
	if *request.Method == "ping" {
		body = `"result":{}`
	}
	// A server that takes no reply may still answer.
	ctx, cancel := context.WithTimeout(ctx, courtesyTime)
	defer cancel()
	_ = s.tell(ctx, []byte(`{"jsonrpc":"2.0","id":`+string(request.ID)+`,`+body+`}`))
	return nil
}
