// Package adapter sends the calls of tools that are bound to a connection.
package adapter

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/httpapi"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/cache"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/apis/internal/connection"
	"github.com/lumen/lumen/services/apis/internal/connfile"
)

// maxSchemaCacheBytes bounds the schemas that are kept without their hidden parameters.
const maxSchemaCacheBytes = 32 << 20

// Adapter is a dispatch.Adapter and a dispatch.Narrower.
type Adapter struct {
	connections *connection.Set
	// narrowed holds nil for a schema that names no hidden parameter.
	narrowed *cache.Cache[narrowing, *schema.Schema]
}

type narrowing struct{ definitionDigest, hidden string }

// New returns an Adapter over the connections as they are at each call.
func New(connections *connection.Set) *Adapter {
	return &Adapter{connections, cache.New[narrowing, *schema.Schema](maxSchemaCacheBytes)}
}

func (a *Adapter) connectionOf(call *dispatch.Call) (*connection.Connection, error) {
	if call.Definition.Kind != tool.OpenAPI || call.Connection == "" {
		return nil, fault.Invalid("%.200q is not bound to a connection; send the call to the tool's own service", call.ToolID)
	}
	return a.connections.Usable(call.Workspace, call.Connection)
}

// Narrow returns the tool's schema without the parameters that its connection hides.
func (a *Adapter) Narrow(call *dispatch.Call, frozen *schema.Schema) (*schema.Schema, error) {
	c, err := a.connectionOf(call)
	if err != nil {
		return nil, err
	}
	key := narrowing{call.DefinitionDigest, fmt.Sprintf("%s %q %q", c.Auth.Kind, c.Auth.Name, c.Hide)}
	narrowed, known := a.narrowed.Get(key)
	if !known {
		weight := int64(256 + len(key.hidden))
		if text := c.Hidden.From(call.Definition.InputSchema); text != nil {
			if narrowed, err = schema.Compile(text); err != nil {
				return nil, err
			}
			weight += int64(narrowed.Weight())
		}
		a.narrowed.Add(key, narrowed, weight)
	}
	if narrowed == nil {
		return frozen, nil
	}
	return narrowed, nil
}

// Prepare builds the request, and holds it to the connection's own file. It
// trusts nothing in the definition, which comes from policy.
func (a *Adapter) Prepare(call *dispatch.Call) (dispatch.Request, error) {
	c, err := a.connectionOf(call)
	if err != nil {
		return nil, err
	}
	built, err := httpapi.Build(call)
	if err != nil {
		return nil, err
	}
	req, err := confine(c, built)
	if err != nil {
		return nil, err
	}
	return &request{Link: c.Endpoint.Link(call.Workspace), adapter: a, call: call, connection: c, http: req}, nil
}

// request is one call. Its credential is chosen before Begin, and added only in Send.
type request struct {
	*upstream.Link
	adapter    *Adapter
	call       *dispatch.Call
	connection *connection.Connection
	credential *connection.Credential
	http       *http.Request
}

func (r *request) Warm() bool {
	r.credential = r.connection.Ready()
	return r.credential != nil && r.Link.Warm()
}

// Connect takes the token last, so that it is as fresh as can be at Begin.
func (r *request) Connect(ctx context.Context) (err error) {
	if err = r.Link.Connect(ctx); err != nil {
		return err
	}
	if r.credential, err = r.connection.Credential(ctx); err != nil {
		return err
	}
	now, err := r.adapter.connectionOf(r.call)
	if err == nil && now != r.connection {
		return budget.Busy(100*time.Millisecond, "connection %s changed while the call was being prepared", now.Name)
	}
	return err
}

func (r *request) Send(ctx context.Context, _ dispatch.Grant) dispatch.Outcome {
	r.credential.Add(r.http)
	exchange := httpapi.Exchange{Link: r.Link, Timeout: r.call.Timeout, Clean: r.credential.Clean, Unauthorized: r.rejected}
	return exchange.Send(ctx, r.http)
}

func (r *request) rejected() *fault.Error {
	next := "an operator must check its secret"
	if r.connection.Discard(r.credential) {
		next = "the token was discarded, so a call with a new key gets a fresh one"
	} else if r.connection.Auth.Kind == connfile.None {
		next = "it has none, so an operator must give it an auth"
	}
	return fault.New(corev1.Reason_REASON_CREDENTIAL_REJECTED,
		"%s refused the credential of connection %s (HTTP 401); %s", r.Host(), r.connection.Name, next)
}
