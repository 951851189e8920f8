// Package httpapi sends the calls of OpenAPI tools. A request is built from
// the frozen definition and the arguments alone.
package httpapi

import (
	"context"
	"io"
	"net/url"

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
	if call.Definition.NeedsCredential {
		return nil, fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED, "%s needs a credential, and Lumen sends none", call.ToolID)
	}
	built, err := build(call)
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
	return &request{Link: link, built: built}, nil
}

func build(call *dispatch.Call) (*binding.Request, error) {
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

// request is one call. Its Link holds a connection that nothing replays on.
type request struct {
	*upstream.Link
	built *binding.Request
}

func (r *request) Send(ctx context.Context, _ dispatch.Grant) dispatch.Outcome {
	req, err := r.built.HTTP(ctx)
	if err != nil {
		return dispatch.NotSent("the request's URL is not valid")
	}
	resp, err := r.Do(ctx, req)
	if err != nil {
		return upstream.Unanswered(err)
	}
	defer resp.Body.Close()
	if outcome, ok := withoutResult(r.Host(), req.Method, resp); ok {
		return outcome
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return upstream.Unanswered(err)
	}
	return answered(r.Host(), resp, body)
}
