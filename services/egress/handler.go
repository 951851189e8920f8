package egress

import (
	"context"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	"github.com/lumen/lumen/services/egress/internal/discovery"
)

type handler struct {
	dispatcher *dispatch.Dispatcher
	discovery  *discovery.Service
}

func (h *handler) CallTool(ctx context.Context, req *egressv1.CallToolRequest) (*egressv1.CallToolResponse, error) {
	operation, err := h.dispatcher.Call(ctx, req.GetCall())
	if err != nil {
		return nil, err
	}
	return &egressv1.CallToolResponse{Operation: operation}, nil
}

func (h *handler) DiscoverTools(ctx context.Context, req *egressv1.DiscoverToolsRequest) (*egressv1.DiscoverToolsResponse, error) {
	return h.discovery.Discover(ctx, access.CallerOf(ctx).ID, req)
}

// adapters hands a call to the adapter for its kind of tool.
type adapters map[tool.Kind]dispatch.Adapter

func (a adapters) Prepare(call *dispatch.Call) (dispatch.Request, error) {
	if call.Definition.NeedsCredential {
		return nil, fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED, "the tool needs a credential, and egress holds none")
	}
	adapter, ok := a[call.Definition.Kind]
	if !ok {
		return nil, fault.Invalid("egress does not call %s tools; send the call to their own service", call.Definition.Kind)
	}
	return adapter.Prepare(call)
}
