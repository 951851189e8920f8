// Package connection holds the operator's connections: each entry of the file,
// with the secret that it names, as they are on disk now.
package connection

import (
	"context"
	"net/url"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/hidden"
	"github.com/lumen/lumen/internal/call/upstream"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	"github.com/lumen/lumen/services/apis/internal/connfile"
)

// Connection never changes. A change to its entry or its files makes another,
// so nothing that was made from an old secret is used again.
type Connection struct {
	connfile.Entry
	// Hidden are the parameters that no argument may set.
	Hidden hidden.Parameters
	// Endpoint is the entry's URL, under the entry's guard. It is nil if there is a Problem.
	Endpoint *upstream.Endpoint

	fixed  *Credential
	tokens *tokens
}

// Base returns the URL under which every request must stay.
func (c *Connection) Base() *url.URL { return c.Endpoint.URL() }

// Ready returns the credential to send, or nil if one must be fetched first.
func (c *Connection) Ready() *Credential {
	if c.tokens != nil {
		return c.tokens.ready()
	}
	return c.fixed
}

// Credential returns the credential to send, and fetches one if need be.
func (c *Connection) Credential(ctx context.Context) (*Credential, error) {
	if ready := c.Ready(); ready != nil {
		return ready, nil
	}
	return c.tokens.fetch(ctx)
}

// Discard drops a token that the API refused, and reports whether the next call gets another.
func (c *Connection) Discard(refused *Credential) bool {
	if c.tokens != nil {
		c.tokens.discard(refused)
	}
	return c.tokens != nil
}

func hiddenBy(e connfile.Entry) (ps hidden.Parameters) {
	add := func(name string, buckets ...string) {
		for _, bucket := range buckets {
			if name != "" {
				ps = append(ps, &apisv1.Parameter{Bucket: bucket, Name: name})
			}
		}
	}
	switch e.Auth.Kind {
	case connfile.Header:
		add(e.Auth.Name, binding.Headers)
	case connfile.Query:
		add(e.Auth.Name, binding.Query)
	case connfile.Bearer, connfile.ClientCredentials:
		add("access_token", binding.Query) // RFC 6750's other place for the token
	case connfile.Basic, connfile.None: // no argument can set Authorization
	}
	for _, name := range e.Hide {
		add(name, binding.Headers, binding.Query, binding.Body)
	}
	return ps
}
