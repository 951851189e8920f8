package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Effect is what a failed request may have done.
type Effect int

// The effects.
const (
	// Unknown means that GitHub may have acted.
	Unknown Effect = iota
	// Refused means that GitHub answered that it did not act.
	Refused
	// Unsent means that no byte of the request left.
	Unsent
)

// Error is a failed request. Nothing in it holds the request's secret.
type Error struct {
	Why    *fault.Error
	Effect Effect
	// wrongVersion says that GitHub refused the API version, and not what was asked.
	wrongVersion bool
}

func (e *Error) Error() string { return e.Why.Error() }

// Unwrap returns the reason.
func (e *Error) Unwrap() error { return e.Why }

// EffectOf returns what the request that failed with err may have done.
func EffectOf(err error) Effect {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Effect
	}
	return Unknown
}

func malformed() *Error {
	return &Error{Why: fault.New(corev1.Reason_REASON_UPSTREAM_MALFORMED, "the answer is not what GitHub's API sends; check the connector's --base-url"), Effect: Unknown}
}

func interrupted(ctx context.Context, r request, err error) *fault.Error {
	switch {
	case fault.Is(context.Cause(ctx)):
		return fault.From(context.Cause(ctx))
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT, "GitHub did not answer in time")
	case ctx.Err() != nil:
		return fault.New(corev1.Reason_REASON_CANCELLED, "the call was cancelled before GitHub answered")
	}
	// net/http quotes a response that it cannot parse.
	return fault.New(corev1.Reason_REASON_RESPONSE_LOST, "the connection ended before GitHub's answer").Because(errors.New(r.secret.Redact(err.Error())))
}

// problem is GitHub's error object.
type problem struct {
	Message string `json:"message"`
	// Errors says what a 422 found invalid, in a shape that varies.
	Errors jsontext.Value `json:"errors"`
}

func (l *Line) refusal(r request, response *http.Response, body []byte) *Error {
	var p problem
	decode(body, r.secret, &p) // Without a message, the status speaks alone.
	reason, effect := classify(response.StatusCode, response.Header, p.Message)
	said := fmt.Sprintf("GitHub answered %d", response.StatusCode)
	if p.Message != "" {
		said += fmt.Sprintf(" %+.200q", p.Message)
	}
	if p.Errors != nil {
		said += fmt.Sprintf(" with %+.200q", string(p.Errors))
	}
	if id := response.Header.Get("X-Github-Request-Id"); id != "" {
		said += fmt.Sprintf(" to request %+.64q", r.secret.Redact(id))
	}
	if refusesVersion(response.StatusCode, p) {
		return &Error{Effect: Refused, wrongVersion: true, Why: fault.New(corev1.Reason_REASON_UPSTREAM_ERROR,
			"%s: it seems not to serve version %s of its API; an operator must set the connector's --api-version",
			said, l.client.APIVersion)}
	}
	if reason == corev1.Reason_REASON_RATE_LIMITED {
		return &Error{Why: rateLimited(said, l.client.throttle.refused(l.account, response.Header)), Effect: effect}
	}
	return &Error{Why: Explain(reason, said), Effect: effect}
}

// refusesVersion knows an unknown version by its words. A retired one gets 410, in
// words that GitHub does not document, so that is any 410 which is not about the issue.
func refusesVersion(status int, p problem) bool {
	said := strings.ToLower(p.Message + " " + string(p.Errors))
	if status == http.StatusGone {
		return strings.Contains(said, "version") || !strings.Contains(said, "deleted") && !strings.Contains(said, "disabled")
	}
	return status == http.StatusBadRequest && strings.Contains(said, "version")
}

// classify judges an answer that is not the call's success. Only a status that
// GitHub documents as a refusal proves that nothing was stored.
func classify(status int, header http.Header, message string) (corev1.Reason, Effect) {
	message = strings.ToLower(message)
	switch status {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return corev1.Reason_REASON_TARGET_MOVED, Refused
	case http.StatusFound, http.StatusSeeOther:
		return corev1.Reason_REASON_UPSTREAM_REDIRECT, Unknown
	case http.StatusUnauthorized:
		return corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED, Refused
	case http.StatusTooManyRequests:
		return corev1.Reason_REASON_RATE_LIMITED, Refused
	case http.StatusForbidden:
		switch {
		case header.Get("Retry-After") != "" || exhausted(header) || strings.Contains(message, "rate limit"):
			return corev1.Reason_REASON_RATE_LIMITED, Refused
		case strings.Contains(message, " locked"):
			return corev1.Reason_REASON_ISSUE_LOCKED, Refused
		}
		return corev1.Reason_REASON_GITHUB_FORBIDDEN, Refused
	case http.StatusNotFound, http.StatusGone:
		return corev1.Reason_REASON_ISSUE_NOT_FOUND, Refused
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return corev1.Reason_REASON_UPSTREAM_ERROR, Refused
	}
	return corev1.Reason_REASON_UPSTREAM_ERROR, Unknown
}

// Explain adds the next step to what was observed.
func Explain(reason corev1.Reason, observed string) *fault.Error {
	var advice string
	switch reason {
	case corev1.Reason_REASON_TARGET_MOVED:
		advice = "the repository was renamed or the issue transferred, which is never followed; have the new name allowlisted and call with it"
	case corev1.Reason_REASON_UPSTREAM_REDIRECT:
		advice = "a redirect is never followed; check the connector's --base-url"
	case corev1.Reason_REASON_GITHUB_CREDENTIAL_REJECTED:
		advice = "the connector's credential is revoked, expired or wrong; an operator must replace its credential file"
	case corev1.Reason_REASON_GITHUB_FORBIDDEN:
		advice = "check that the app is installed on the repository with read and write access to issues"
	case corev1.Reason_REASON_ISSUE_LOCKED:
		advice = "a maintainer must unlock the issue before it takes a comment"
	case corev1.Reason_REASON_ISSUE_NOT_FOUND:
		advice = "the issue does not exist, was deleted or is hidden from the app; check the repository and the number"
	case corev1.Reason_REASON_IS_PULL_REQUEST:
		advice = "the GitHub tools work on issues only"
	default:
		return fault.New(reason, "%s", observed)
	}
	return fault.New(reason, "%s: %s", observed, advice)
}

func rateLimited(observed string, wait time.Duration) *fault.Error {
	wait = (wait + time.Second - 1).Truncate(time.Second)
	return fault.New(corev1.Reason_REASON_RATE_LIMITED, "%s: try again in %s", observed, wait).With(fault.RetryAfter, wait.String())
}
