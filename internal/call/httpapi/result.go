package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// maxEmbeddedDepth is the deepest JSON body that a result holds as JSON. A
// deeper one is held as text, so that no reader of results has to descend it.
const maxEmbeddedDepth = 128

// withoutResult settles the statuses that are not the API's answer to the call.
func withoutResult(host, method string, resp *http.Response) (dispatch.Outcome, bool) {
	status := resp.StatusCode
	safe := method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
	switch {
	case !safe && (status == http.StatusFound || status == http.StatusSeeOther), // how a server says "done, look there"
		!safe && (status == http.StatusBadGateway || status == http.StatusGatewayTimeout || status >= 520), // a gateway lost the answer
		status < 200:
		return upstream.Unanswered(upstream.StatusFault(host, resp)), true
	case status/100 == 3 && status != http.StatusNotModified, status == http.StatusUnauthorized:
		return dispatch.Failed(upstream.StatusFault(host, resp)), true
	case status == http.StatusTooManyRequests:
		return dispatch.Failed(upstream.StatusFault(host, resp)).RetryAfter(upstream.RetryAfter(resp.Header)), true
	}
	return dispatch.Outcome{}, false
}

// result is what a caller gets.
type result[Body jsontext.Value | string | []byte] struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	// Encoding says how Body holds the bytes: json, text or base64.
	Encoding string `json:"body_encoding"`
	Body     Body   `json:"body"`
}

func answered(host string, status int, contentType string, body []byte) dispatch.Outcome {
	contentType = strings.ToValidUTF8(contentType, "\uFFFD")
	media, _, _ := mime.ParseMediaType(contentType)
	var text []byte
	var err error
	switch {
	case (media == "application/json" || strings.HasSuffix(media, "+json")) && embeddable(body):
		text, err = json.Marshal(result[jsontext.Value]{status, contentType, "json", body})
	case utf8.Valid(body) && bytes.IndexByte(body, 0) < 0:
		text, err = json.Marshal(result[string]{status, contentType, "text", string(body)})
	default:
		text, err = json.Marshal(result[[]byte]{status, contentType, "base64", body})
	}
	if err == nil && len(text) > tool.MaxResultBytes {
		err = fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "%s answered HTTP %d with a body that takes more than %d bytes to record", host, status, tool.MaxResultBytes)
	}
	if err != nil {
		return upstream.Unanswered(err)
	}
	return dispatch.Succeeded(string(text), status >= 400)
}

// embeddable reports whether body is one JSON value that is not too deep.
func embeddable(body []byte) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		if _, err := dec.ReadToken(); err != nil || dec.StackDepth() > maxEmbeddedDepth {
			return false
		}
		if dec.StackDepth() == 0 {
			_, err := dec.ReadToken()
			return errors.Is(err, io.EOF)
		}
	}
}
