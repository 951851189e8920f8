// Package binding turns the arguments of an OpenAPI operation into an HTTP
// request. It needs no document, only the operation's Binding, which is part
// of a tool's frozen definition.
package binding

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
)

// The buckets of a call's arguments.
const (
	Path    = "path"
	Query   = "query"
	Headers = "headers"
	Body    = "body"
)

// Style is how a value is written. All but JSON and TabDelimited, which is
// Swagger's tsv, are named as in OpenAPI 3.
type Style string

// The styles.
const (
	Simple         Style = "simple"
	Label          Style = "label"
	Matrix         Style = "matrix"
	Form           Style = "form"
	SpaceDelimited Style = "spaceDelimited"
	PipeDelimited  Style = "pipeDelimited"
	TabDelimited   Style = "tabDelimited"
	DeepObject     Style = "deepObject"
	JSON           Style = "json"
)

// FormMediaType is the one body that is not written as JSON.
const FormMediaType = "application/x-www-form-urlencoded"

// Binding is an operation's method, path and serialisation. Definition digests
// cover its JSON form, so a new field must be omitted when it is zero.
type Binding struct {
	Method string `json:"method"`
	// Path is percent-encoded, but for its {variables}.
	Path string `json:"path"`
	// FixedQuery holds the encoded pairs that every request carries.
	FixedQuery []string    `json:"fixed_query,omitempty"`
	Parameters []Parameter `json:"parameters,omitempty"`
	// ContentType is empty when the operation takes no body.
	ContentType string `json:"content_type,omitzero"`
	// Fields are the members of a form body that have a style of their own.
	Fields []Parameter `json:"fields,omitempty"`
}

// Parameter says where and how one argument is written.
type Parameter struct {
	Bucket        string `json:"bucket"`
	Name          string `json:"name"`
	Style         Style  `json:"style"`
	Explode       bool   `json:"explode,omitzero"`
	AllowReserved bool   `json:"allow_reserved,omitzero"`
}

// Parse reads a Binding. A field that this build does not know is an error,
// since to ignore it would send another request than the one reviewed.
func Parse(text []byte) (*Binding, error) {
	var b Binding
	if err := json.Unmarshal(text, &b, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("read the operation's binding: %w", err)
	}
	return &b, nil
}

// Request is a request, ready to send.
type Request struct {
	Method string
	URL    string
	// Header holds each name as the document spells it.
	Header map[string]string
	Body   []byte
}

// accept prefers JSON, and takes whatever else an operation gives. A Swagger
// document's own Accept parameter replaces it.
const accept = "application/json, */*;q=0.8"

// HTTP returns r as a request whose body cannot be read a second time.
func (r *Request) HTTP(ctx context.Context) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	req.GetBody = nil
	req.Header.Set("Accept", accept)
	for name, value := range r.Header {
		req.Header.Set(name, value)
	}
	return req, nil
}
