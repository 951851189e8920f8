package upstream

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// unsent marks the failure of a request of which no byte was written.
type unsent struct{ why *fault.Error }

func (e unsent) Error() string { return e.why.Error() }
func (e unsent) Unwrap() error { return e.why }

// Unsent reports whether a failed request provably never left.
func Unsent(err error) bool {
	_, ok := errors.AsType[unsent](err)
	return ok
}

// Unanswered returns the outcome of a call that got no usable answer.
func Unanswered(err error) dispatch.Outcome {
	why := fault.From(err)
	if Unsent(err) {
		return dispatch.NotSent(why.Message)
	}
	return dispatch.Ambiguous(why)
}

// StatusFault explains a status other than success. No header is quoted: a
// Location or a challenge is the server's attempt to send someone elsewhere.
func StatusFault(host string, resp *http.Response) *fault.Error {
	switch status := resp.StatusCode; {
	case status/100 == 3:
		return fault.New(corev1.Reason_REASON_UPSTREAM_REDIRECT,
			"%s answered with a redirect (HTTP %d), which Lumen never follows; import the final URL, minding any slash at its end", host, status)
	case status == http.StatusUnauthorized:
		return fault.New(corev1.Reason_REASON_UPSTREAM_NEEDS_LOGIN,
			"%s needs a login (HTTP 401), and egress sends no credential; an OpenAPI tool can be bound to a connection", host)
	case status == http.StatusTooManyRequests:
		return fault.New(corev1.Reason_REASON_RATE_LIMITED, "%s is throttling requests (HTTP 429); try again later", host)
	default:
		return fault.New(corev1.Reason_REASON_UPSTREAM_ERROR, "%s answered HTTP %d", host, status)
	}
}

// RetryAfter returns the wait that a response asks for, from zero to a day.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	var wait time.Duration
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), 24*time.Hour)
}
