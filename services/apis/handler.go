package apis

import (
	"context"
	"slices"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/platform/access"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	"github.com/lumen/lumen/services/apis/internal/connection"
)

type handler struct {
	dispatcher  *dispatch.Dispatcher
	connections *connection.Set
}

func (h *handler) CallTool(ctx context.Context, req *apisv1.CallToolRequest) (*apisv1.CallToolResponse, error) {
	operation, err := h.dispatcher.Call(ctx, req.GetCall())
	if err != nil {
		return nil, err
	}
	return &apisv1.CallToolResponse{Operation: operation}, nil
}

func (h *handler) ListConnections(
	ctx context.Context, req *apisv1.ListConnectionsRequest,
) (*apisv1.ListConnectionsResponse, error) {
	scope, err := access.CallerOf(ctx).Scope(req.GetWorkspace())
	if err != nil {
		return nil, err
	}
	response := &apisv1.ListConnectionsResponse{}
	for _, c := range h.connections.All() {
		workspaces := slices.DeleteFunc(slices.Clone(c.Workspaces), func(name string) bool { return !scope.Has(name) })
		if len(workspaces) == 0 && !scope.All {
			continue
		}
		listed := &apisv1.Connection{
			Name: c.Name, Url: c.URL, Kind: string(c.Auth.Kind), Workspaces: workspaces,
			HiddenParameters: c.Hidden, Problem: c.Problem,
		}
		for _, network := range c.Networks {
			listed.Networks = append(listed.Networks, network.String())
		}
		response.Connections = append(response.Connections, listed)
	}
	return response, nil
}

func (h *handler) ListHiddenParameters(
	ctx context.Context, req *apisv1.ListHiddenParametersRequest,
) (*apisv1.ListHiddenParametersResponse, error) {
	if _, err := access.CallerOf(ctx).Workspace(req.GetWorkspace()); err != nil {
		return nil, err
	}
	response := &apisv1.ListHiddenParametersResponse{Hidden: map[string]*apisv1.Parameters{}}
	for _, name := range req.GetConnections() {
		if c := h.connections.Serving(req.GetWorkspace(), name); c != nil {
			response.Hidden[name] = &apisv1.Parameters{Parameters: c.Hidden}
		}
	}
	return response, nil
}
