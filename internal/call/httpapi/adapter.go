// Package httpapi sends the calls of OpenAPI tools. A request is built from
// the frozen definition and the arguments alone.
package httpapi

import (
	"context"
	"net/url"
	"time"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/allowlist"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Adapter is the dispatch.Adapter of OpenAPI tools.
type Adapter struct {
	network *upstream.Network
	allowed allowlist.List
}

// New returns an Adapter that reaches the hosts that both network and allowed permit.
func New(network *upstream.Network, allowed allowlist.List) *Adapter {
	return &Adapter{network: network, allowed: allowed}
}

// Prepare builds the request, and only then judges its host.
func (a *Adapter) Prepare(call *dispatch.Call) (dispatch.Request, error) {
	if call.Definition.NeedsCredential || call.Connection != "" {
		return nil, fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED,
			"%s needs a credential, and egress sends none; call it through the apis service", call.ToolID)
	}
	built, err := Build(call)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(call.Definition.Endpoint)
	if err != nil {
		return nil, err
	}
	if !a.allowed.AllowsURL(server) {
		return nil, fault.New(corev1.Reason_REASON_EGRESS_DENIED,
			"OpenAPI tools may not reach %s; ask an operator to add it to protocol_adapters.allowed_hosts", server.Host)
	}
	link, err := a.network.Link(call.Workspace, server)
	if err != nil {
		return nil, err
	}
	return &request{Link: link, built: built, timeout: call.Timeout}, nil
}

// Build writes the request of a call.
func Build(call *dispatch.Call) (*binding.Request, error) {
	b, err := binding.Parse(call.Definition.Binding)
	if err != nil {
		return nil, err
	}
	arguments, err := schema.Parse([]byte(call.Arguments))
	var built *binding.Request
	if err == nil {
		built, err = b.Build(call.Definition.Endpoint, arguments)
	}
	if err != nil {
		return nil, fault.New(corev1.Reason_REASON_INVALID_ARGUMENTS, "the arguments cannot be sent: %v", err)
	}
	return built, nil
}

// request is one call.
type request struct {
	*upstream.Link
	built   *binding.Request
	timeout time.Duration
}

func (r *request) Send(ctx context.Context, _ dispatch.Grant) dispatch.Outcome {
	req, err := r.built.HTTP(ctx)
	if err != nil {
		return dispatch.NotSent("the request's URL is not valid")
	}
	return Exchange{Link: r.Link, Timeout: r.timeout}.Send(ctx, req)
}
